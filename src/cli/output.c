#include "cli/output.h"

#include <errno.h>
#include <float.h>
#include <math.h>
#include <stdarg.h>

#include "base/utf8.h"
#include "cli/system.h"

const cli_option cli_json_option = {"json", NULL, "Print the result as one JSON object", CLI_FLAG};
const cli_option cli_quiet_option = {"quiet", NULL, "Print only errors on stderr", CLI_FLAG,
                                     .letter = 'q'};

void cli_print_aside(const char *format, ...) {
    /* On Windows both streams are buffered, and a terminal shows them in the order of flushing. */
    if (cli_is_terminal(stdout))
        fflush(stdout);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fflush(stderr);
}

void cli_note(const char *format, ...) {
    takt_error line;
    va_list arguments;
    va_start(arguments, format);
    /* Notes quote paths, and this makes them as safe to print as errors are. */
    takt_error_vset(&line, TAKT_OK, format, arguments);
    va_end(arguments);
    cli_print_aside("takt: %s\n", line.message);
}

takt_status cli_flush(takt_error *error) {
    if (fflush(stdout) != 0)
        return takt_fail(error, TAKT_ERR_IO, "cannot write to stdout: %s", strerror(errno));
    if (ferror(stdout))
        return takt_fail(error, TAKT_ERR_IO, "cannot write to stdout");
    return TAKT_OK;
}

/* `print_special` may print a character its own way, and says whether it did. */
static void print_characters(takt_text text, bool (*print_special)(int32_t character)) {
    for (size_t at = 0; at < text.size;) {
        int32_t character = 0;
        const size_t size = takt_utf8_read(text, at, &character);
        if (size == 0) {
            printf("<0x%02X>", (uint8_t)text.bytes[at++]);
            continue;
        }
        if (!print_special(character))
            fwrite(text.bytes + at, 1, size, stdout);
        at += size;
    }
}

static bool is_control(int32_t character) {
    return utf8proc_category(character) == UTF8PROC_CATEGORY_CC;
}

static bool print_for_terminal(int32_t character) {
    if (!is_control(character) || character == '\n' || character == '\t')
        return false;
    printf("\\x%02x", (unsigned)character);
    return true;
}

static bool print_for_json(int32_t character) {
    if (character == '"' || character == '\\')
        printf("\\%c", character);
    else if (character == '\n')
        fputs("\\n", stdout);
    else if (is_control(character))
        printf("\\u%04x", (unsigned)character);
    else
        return false;
    return true;
}

void cli_print_text(takt_text text) {
    if (cli_is_terminal(stdout))
        print_characters(text, print_for_terminal);
    else if (text.size > 0)
        fwrite(text.bytes, 1, text.size, stdout);
}

void cli_print_escaped(takt_text text) {
    print_characters(text, print_for_json);
}

void cli_print_json_string(takt_text text) {
    putchar('"');
    cli_print_escaped(text);
    putchar('"');
}

void cli_print_json_float(float value) {
    if (isfinite(value))
        printf("%.*g", FLT_DECIMAL_DIG, (double)value);
    else
        fputs("null", stdout);
}

void cli_print_json_tokens(const takt_token *tokens, size_t count) {
    putchar('[');
    for (size_t i = 0; i < count; i++)
        printf("%s%d", i > 0 ? ", " : "", tokens[i]);
    putchar(']');
}
