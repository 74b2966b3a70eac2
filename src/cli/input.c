#include "cli/input.h"

#include <errno.h>

#include "base/utf8.h"
#include "cli/system.h"

takt_status cli_buffer_reserve(cli_buffer *buffer, size_t capacity, takt_error *error) {
    *buffer = (cli_buffer){.bytes = takt_os_pages_take(capacity), .capacity = capacity};
    if (!buffer->bytes)
        return takt_fail(error, TAKT_ERR_SYSTEM, "the system refused %zu bytes of memory",
                         capacity);
    return TAKT_OK;
}

void cli_buffer_free(cli_buffer *buffer) {
    if (buffer->bytes)
        takt_os_pages_free(buffer->bytes, buffer->capacity);
    *buffer = (cli_buffer){0};
}

static bool is_stdin(const char *path) {
    return strcmp(path, "-") == 0;
}

static const char *name_of(const char *path) {
    return is_stdin(path) ? "stdin" : path;
}

static takt_status read_all(cli_buffer *buffer, FILE *file, const char *name, takt_error *error) {
    buffer->size = 0;
    for (int byte = cli_read_byte(file); byte != EOF; byte = cli_read_byte(file)) {
        if (buffer->size == buffer->capacity)
            return takt_fail(error, TAKT_ERR_LIMIT, "%s has more than %zu bytes", name,
                             buffer->capacity);
        buffer->bytes[buffer->size++] = (char)byte;
    }
    if (ferror(file))
        return takt_fail(error, TAKT_ERR_IO, "cannot read %s: %s", name, strerror(errno));
    return TAKT_OK;
}

bool cli_is_utf8(takt_text text) {
    return takt_utf8_valid_bytes(text) == text.size;
}

static takt_status check_utf8(takt_text text, const char *name, takt_error *error) {
    const size_t valid = takt_utf8_valid_bytes(text);
    if (valid == text.size)
        return TAKT_OK;
    size_t line = 1;
    for (size_t at = 0; at < valid; at++)
        line += text.bytes[at] == '\n';
    return takt_fail(error, TAKT_ERR_FORMAT,
                     "%s is not valid UTF-8 at byte %zu (0x%02X, line %zu); save it as UTF-8", name,
                     valid, (uint8_t)text.bytes[valid], line);
}

takt_status cli_read_text(cli_buffer *buffer, const char *path, takt_error *error) {
    if (is_stdin(path)) {
        TAKT_TRY(read_all(buffer, stdin, name_of(path), error));
    } else {
        FILE *file = takt_stream_open(path, "rb");
        if (!file)
            return takt_fail(error, TAKT_ERR_IO, "cannot open %s: %s", path, strerror(errno));
        const takt_status status = read_all(buffer, file, path, error);
        fclose(file);
        TAKT_TRY(status);
    }
    return check_utf8(cli_buffer_text(buffer), name_of(path), error);
}

cli_line cli_read_line(FILE *stream, cli_buffer *line) {
    line->size = 0;
    size_t size = 0;
    for (int byte = cli_read_byte(stream); byte != EOF; byte = cli_read_byte(stream)) {
        if (size < line->capacity)
            line->bytes[size] = (char)byte;
        size++;
        if (byte == '\n')
            break;
    }
    if (size > line->capacity)
        return CLI_LINE_TOO_LONG;
    line->size = size;
    return size > 0 ? CLI_LINE_READ : CLI_LINE_NONE;
}

takt_status cli_tidy_text(cli_buffer *buffer, const char *path, takt_error *error) {
    char *bytes = buffer->bytes;
    if (memchr(bytes, '\0', buffer->size))
        return takt_fail(error, TAKT_ERR_FORMAT,
                         "%s has NUL bytes, as UTF-16 does; save it as UTF-8", name_of(path));

    const bool marked = buffer->size >= 3 && memcmp(bytes, "\xEF\xBB\xBF", 3) == 0;
    size_t kept = 0;
    bool after_return = false;
    for (size_t at = marked ? 3 : 0; at < buffer->size; at++) {
        const char byte = bytes[at];
        if (byte == '\r')
            bytes[kept++] = '\n';
        else if (byte != '\n' || !after_return)
            bytes[kept++] = byte;
        after_return = byte == '\r';
    }
    if (kept > 0 && bytes[kept - 1] == '\n')
        kept--;
    buffer->size = kept;
    return TAKT_OK;
}
