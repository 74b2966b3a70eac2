#include "cli/records/lines.h"

#include <errno.h>
#include <strings.h>
#include <sys/stat.h>

#include "cli/interrupt.h"
#include "cli/system.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

enum { MARK_BYTES = 3, SWAPPED_MARK = 0xFFFE, HALF_A_UNIT = 0x10000 };

/* A held line is one of these, and then its text. */
typedef struct heading {
    uint32_t size;
    cli_line_fault fault;
} heading;

static const cli_encoding encodings[] = {
    {"utf-8", CLI_CODE_PAGE_UTF8},
    {"utf-16", CLI_CODE_PAGE_UTF16},
    {"gb18030", 54936},
    {"windows-1252", 1252},
};

static bool starts_with(takt_text text, const char *prefix) {
    return text.size >= strlen(prefix) && memcmp(text.bytes, prefix, strlen(prefix)) == 0;
}

/* ---- Reading ---- */

static int read_byte(cli_lines *lines) {
    const int byte = lines->has_ended ? EOF : cli_read_byte(lines->stream);
    if (byte == EOF && !lines->has_ended && ferror(lines->stream))
        lines->read_errno = errno;
    lines->has_ended = byte == EOF;
    lines->read_bytes += byte != EOF;
    return byte;
}

/* A byte, or UTF-16's two. In none of the encodings is a line ending part of a character. */
static int read_unit(cli_lines *lines) {
    const int first = read_byte(lines);
    if (first == EOF || lines->encoding->code_page != CLI_CODE_PAGE_UTF16)
        return first;
    const int second = read_byte(lines);
    if (second == EOF)
        return HALF_A_UNIT;
    if (lines->read_bytes == 2 && (second << 8 | first) == SWAPPED_MARK)
        lines->is_big_endian = true;
    return lines->is_big_endian ? first << 8 | second : second << 8 | first;
}

/* The size goes on counting what there is no room for. */
static void keep_byte(cli_buffer *raw, int byte) {
    if (raw->size < raw->capacity)
        raw->bytes[raw->size] = (char)byte;
    raw->size++;
}

/* It never reads past the line's ending, which on a pipe could mean waiting. */
static bool read_raw_line(cli_lines *lines) {
    lines->raw.size = 0;
    int unit = read_unit(lines);
    if (unit == '\n' && lines->after_return)
        unit = read_unit(lines);
    for (; unit != EOF && unit != '\n' && unit != '\r'; unit = read_unit(lines)) {
        keep_byte(&lines->raw, unit);
        if (lines->encoding->code_page == CLI_CODE_PAGE_UTF16 && unit != HALF_A_UNIT)
            keep_byte(&lines->raw, unit >> 8);
    }
    lines->after_return = unit == '\r';
    return unit != EOF || (lines->raw.size > 0 && lines->read_errno == 0);
}

static cli_line_fault decode_line(cli_lines *lines, cli_buffer *text) {
    const takt_text raw = cli_buffer_text(&lines->raw);
    if (raw.size > lines->raw.capacity)
        return CLI_LINE_OVERLONG;
    const takt_status status = lines->decoder ? cli_decode(lines->decoder, raw, text) : TAKT_OK;
    if (status == TAKT_ERR_LIMIT)
        return CLI_LINE_OVERLONG;

    /* A spoilt line keeps its bytes, whose quotes still tell where its row ends. */
    if (!lines->decoder || status != TAKT_OK) {
        memcpy(text->bytes, raw.bytes, raw.size);
        text->size = raw.size;
    }
    if (status != TAKT_OK || !cli_is_utf8(cli_buffer_text(text)))
        return CLI_LINE_UNDECODABLE;
    return memchr(text->bytes, '\0', text->size) ? CLI_LINE_HAS_NUL : CLI_LINE_SOUND;
}

static bool hold_another(cli_lines *lines) {
    if (!read_raw_line(lines))
        return false;
    char *start = lines->held.bytes + lines->held.size;
    cli_buffer text = {.bytes = start + sizeof(heading), .capacity = TAKT_MAX_ROW_BYTES};
    const cli_line_fault fault = decode_line(lines, &text);
    const heading head = {.size = (uint32_t)text.size, .fault = fault};
    memcpy(start, &head, sizeof head);
    lines->held.size += sizeof head + text.size;
    return true;
}

bool cli_lines_next(cli_lines *lines, cli_text_line *line) {
    cli_lines_place *place = &lines->place;
    if (place->offset - lines->kept_from > TAKT_MAX_ROW_BYTES)
        return false;
    if (place->offset == lines->held.size && !hold_another(lines))
        return false;

    heading head;
    memcpy(&head, lines->held.bytes + place->offset, sizeof head);
    takt_text text = {lines->held.bytes + place->offset + sizeof head, head.size};
    /* On any line, since files get joined end to end. */
    if (starts_with(text, BYTE_ORDER_MARK))
        text = (takt_text){text.bytes + MARK_BYTES, text.size - MARK_BYTES};
    place->offset += sizeof head + head.size;
    *line = (cli_text_line){.text = text, .number = ++place->lines_before, .fault = head.fault};
    return true;
}

void cli_lines_forget(cli_lines *lines) {
    const size_t offset = lines->place.offset;
    if (offset == lines->held.size || offset > TAKT_MAX_ROW_BYTES) {
        lines->held.size -= offset;
        memmove(lines->held.bytes, lines->held.bytes + offset, lines->held.size);
        lines->place.offset = 0;
    }
    lines->kept_from = lines->place.offset;
}

takt_status cli_lines_check(const cli_lines *lines, takt_error *error) {
    if (cli_interrupted())
        return cli_fail_interrupted(error);
    if (lines->read_errno != 0)
        return takt_fail(error, TAKT_ERR_IO, "cannot read %s: %s", lines->name,
                         strerror(lines->read_errno));
    return TAKT_OK;
}

takt_status cli_lines_judge(const cli_lines *lines, cli_line_fault fault, takt_error *error) {
    if (fault == CLI_LINE_OVERLONG)
        return takt_fail(error, TAKT_ERR_LIMIT, "is longer than %d bytes", TAKT_MAX_ROW_BYTES);
    if (fault == CLI_LINE_UNDECODABLE)
        return takt_fail(error, TAKT_ERR_FORMAT, "is not valid %s; see --encoding",
                         lines->encoding->name);
    if (fault == CLI_LINE_HAS_NUL)
        return takt_fail(error, TAKT_ERR_FORMAT, "has a NUL character");
    return TAKT_OK;
}

/* ---- Opening ---- */

static takt_status choose_encoding(cli_lines *lines, const char *name, takt_error *error) {
    char names[128] = "";
    for (size_t i = 0; i < TAKT_COUNT(encodings); i++) {
        if (strcasecmp(name, encodings[i].name) == 0)
            lines->encoding = &encodings[i];
        takt_append_name(names, sizeof names, encodings[i].name);
    }
    if (!lines->encoding)
        return takt_fail(error, TAKT_ERR_ARGUMENT, "--encoding takes one of %s, not '%s'", names,
                         name);
    if (lines->encoding->code_page == CLI_CODE_PAGE_UTF8)
        return TAKT_OK;
    return cli_decoder_open(&lines->decoder, lines->encoding, error);
}

static takt_status open_stream(cli_lines *lines, const char *path, takt_error *error) {
    const bool is_stdin = strcmp(path, "-") == 0;
    lines->name = is_stdin ? "stdin" : path;
    lines->stream = is_stdin ? stdin : takt_stream_open(path, "rb");
    if (!lines->stream)
        return takt_fail(error, TAKT_ERR_IO, "cannot open %s: %s", path, strerror(errno));
    struct stat facts;
    lines->is_live = fstat(fileno(lines->stream), &facts) != 0 || !S_ISREG(facts.st_mode);
    lines->total_bytes = lines->is_live ? 0 : (uint64_t)facts.st_size;
    return TAKT_OK;
}

/* One message for a file whose every line would be refused, or misread. */
static takt_status check_first_line(cli_lines *lines, takt_error *error) {
    if (!hold_another(lines))
        return cli_lines_check(lines, error);
    const takt_text raw = {lines->raw.bytes, takt_min(lines->raw.size, lines->raw.capacity)};
    lines->has_mark = starts_with(raw, BYTE_ORDER_MARK);
    if (lines->decoder && lines->has_mark)
        return takt_fail(error, TAKT_ERR_FORMAT,
                         "%s starts with UTF-8's byte order mark, so it is not %s; see --encoding",
                         lines->name, lines->encoding->name);
    if (lines->encoding->code_page == CLI_CODE_PAGE_UTF16)
        return TAKT_OK;
    if (starts_with(raw, "\xFF\xFE") || starts_with(raw, "\xFE\xFF") ||
        memchr(raw.bytes, '\0', raw.size))
        return takt_fail(error, TAKT_ERR_FORMAT,
                         "%s is not %s text; for UTF-16 give --encoding utf-16, and save a "
                         "workbook as CSV",
                         lines->name, lines->encoding->name);
    return TAKT_OK;
}

takt_status cli_lines_open(cli_lines *lines, const char *path, const char *encoding,
                           takt_error *error) {
    *lines = (cli_lines){0};
    TAKT_TRY(choose_encoding(lines, encoding, error));
    TAKT_TRY(open_stream(lines, path, error));
    TAKT_TRY(cli_buffer_reserve(&lines->raw, TAKT_MAX_ROW_BYTES, error));
    /* What is forgotten but not yet moved away, what is held, and one line more. */
    TAKT_TRY(cli_buffer_reserve(&lines->held, 3 * TAKT_MAX_ROW_BYTES + sizeof(heading), error));
    return check_first_line(lines, error);
}

void cli_lines_close(cli_lines *lines) {
    if (lines->stream && lines->stream != stdin)
        fclose(lines->stream);
    cli_decoder_close(lines->decoder);
    cli_buffer_free(&lines->raw);
    cli_buffer_free(&lines->held);
    *lines = (cli_lines){0};
}
