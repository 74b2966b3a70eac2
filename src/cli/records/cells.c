#include "cli/records/cells.h"

#include <csv.h>

#include "cli/records/row.h"

/* The ways to read quotes, in the order tried. Only the first may take more than one line: a
 * lenient reading would run on from a stray quote to any later one. */
typedef enum quoting {
    AS_STANDARD, /* RFC 4180. */
    AS_TYPED,    /* 6" pipe, "a space before the quote" */
    AS_TEXT      /* "Leak" was shown */
} quoting;

static void take_cell(void *bytes, size_t size, void *user) {
    cli_cells *cells = user;
    cli_buffer *buffer = &cells->bytes;
    if (cells->count == TAKT_MAX_COLUMNS || size > buffer->capacity - buffer->size) {
        cells->is_too_large = true;
        return;
    }
    const takt_text cell = {buffer->bytes + buffer->size, size};
    if (size > 0)
        memcpy(buffer->bytes + buffer->size, bytes, size);
    buffer->size += size;
    cells->items[cells->count++] = cell;
    if (cli_trim(cell).size > 0)
        cells->filled_count = cells->count;
}

static void end_row(int ending, void *user) {
    (void)ending;
    cli_cells *cells = user;
    cells->is_whole = true;
}

static int is_never_space(unsigned char byte) {
    (void)byte;
    return 0;
}

static bool feed_line(struct csv_parser *parser, takt_text text, cli_cells *cells) {
    return csv_parse(parser, text.bytes, text.size, take_cell, end_row, cells) == text.size &&
           csv_parse(parser, "\n", 1, take_cell, end_row, cells) == 1;
}

/* Returns the first fault among the lines that it took. */
static cli_line_fault parse(cli_cells *cells, cli_lines *lines, cli_text_line line, char delimiter,
                            quoting way) {
    cells->count = cells->filled_count = cells->bytes.size = 0;
    cells->is_whole = cells->is_too_large = false;

    struct csv_parser parser;
    csv_init(&parser, way == AS_STANDARD ? CSV_REPALL_NL | CSV_STRICT : CSV_REPALL_NL);
    csv_set_delim(&parser, (unsigned char)delimiter);
    if (way == AS_STANDARD)
        csv_set_space_func(&parser, is_never_space);
    if (way == AS_TEXT)
        csv_set_quote(&parser, '\r');

    cli_line_fault fault = line.fault;
    while (feed_line(&parser, line.text, cells) && !cells->is_whole && way == AS_STANDARD &&
           cli_lines_next(lines, &line))
        fault = fault != CLI_LINE_SOUND ? fault : line.fault;
    csv_free(&parser);
    return fault;
}

bool cli_has_paired_quotes(takt_text text) {
    bool is_paired = true;
    for (size_t i = 0; i < text.size; i++)
        is_paired ^= text.bytes[i] == '"';
    return is_paired;
}

static size_t skip_spaces(takt_text text, size_t at) {
    while (at < text.size && text.bytes[at] == ' ')
        at++;
    return at;
}

/* The place after the quote that closes the one at `at`, or past the end if none does. */
static size_t skip_quoted(takt_text text, size_t at) {
    while (at < text.size && text.bytes[at] == '"') {
        const char *closing = memchr(text.bytes + at + 1, '"', text.size - at - 1);
        at = closing ? (size_t)(closing - text.bytes) + 1 : text.size + 1;
    }
    return at;
}

/* True if some cell only begins with a quotation, whose quotes are then part of its text. */
static bool begins_with_quotation(takt_text text, char delimiter) {
    for (size_t at = 0; at < text.size; at++) {
        const size_t start = skip_spaces(text, at);
        at = skip_spaces(text, skip_quoted(text, start));
        if (at > start && at < text.size && text.bytes[at] != delimiter)
            return true;
        while (at < text.size && text.bytes[at] != delimiter)
            at++;
    }
    return false;
}

takt_status cli_cells_split(cli_cells *cells, cli_lines *lines, const cli_text_line *first,
                            char delimiter, takt_error *error) {
    const cli_lines_place after_first = lines->place;
    cli_line_fault fault = parse(cells, lines, *first, delimiter, AS_STANDARD);
    if (!cells->is_whole) {
        lines->place = after_first;
        const quoting way = begins_with_quotation(first->text, delimiter) ? AS_TEXT : AS_TYPED;
        fault = parse(cells, lines, *first, delimiter, way);
    }
    if (!cells->is_whole && cli_has_paired_quotes(first->text))
        fault = parse(cells, lines, *first, delimiter, AS_TEXT);

    TAKT_TRY(cli_lines_judge(lines, fault, error));
    if (!cells->is_whole)
        return takt_fail(error, TAKT_ERR_FORMAT, "has a quote that is not closed");
    if (cells->is_too_large)
        return takt_fail(error, TAKT_ERR_LIMIT, "has more than %d cells or %d bytes",
                         TAKT_MAX_COLUMNS, TAKT_MAX_ROW_BYTES);
    return TAKT_OK;
}
