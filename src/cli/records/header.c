#include "cli/records/header.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

static const char usual_delimiters[] = "\t,;";

typedef struct search {
    cli_header *header;
    cli_lines *lines;
    cli_lines_place start;
    size_t most_lines;
    char delimiters[sizeof usual_delimiters]; /* Those that it may have. */
    bool has_given_up;                        /* It tried as many lines as a title can have. */
} search;

size_t cli_column_number(const cli_column *column) {
    if (!column->name || column->name[strspn(column->name, "0123456789")] != '\0')
        return CLI_NO_COLUMN;
    const size_t number = (size_t)strtoull(column->name, NULL, 10);
    return number > 0 ? number - 1 : CLI_NO_COLUMN;
}

static bool next_filled_line(cli_lines *lines, cli_text_line *line) {
    while (cli_lines_next(lines, line))
        if (line->fault != CLI_LINE_SOUND || cli_trim(line->text).size > 0)
            return true;
    return false;
}

/* Splits a line that was just read into the header's names, and stays after that line. */
static bool try_split(search *s, const cli_text_line *line, char delimiter) {
    const cli_lines_place place = s->lines->place;
    const takt_status status = cli_cells_split(&s->header->names, s->lines, line, delimiter, NULL);
    s->lines->place = place;
    return status == TAKT_OK;
}

static void take_separator_line(search *s) {
    cli_text_line line;
    const bool is_separator = next_filled_line(s->lines, &line) && line.text.size == 5 &&
                              strncasecmp(line.text.bytes, "sep=", 4) == 0;
    if (is_separator)
        s->start = s->lines->place;
    if (is_separator && s->header->delimiter == CLI_NO_DELIMITER)
        s->header->delimiter = line.text.bytes[4];
    s->header->has_separator = is_separator;
}

/* ---- With no name to look for, the delimiter is the one that splits most lines alike ---- */

typedef struct shape {
    size_t cell_count;   /* 0 stands for any. */
    size_t filled_count; /* The most of those, leaving out empty ones at the end. */
    size_t line_count;
} shape;

static shape commonest_shape(search *s, char delimiter) {
    uint8_t lines_with[TAKT_MAX_COLUMNS + 1] = {0};
    uint16_t most_filled[TAKT_MAX_COLUMNS + 1] = {0};
    shape best = {.cell_count = 1, .filled_count = 1};
    cli_text_line line;
    s->lines->place = s->start;
    for (size_t i = 0; i < s->most_lines && next_filled_line(s->lines, &line); i++) {
        if (cli_cells_split(&s->header->names, s->lines, &line, delimiter, NULL) != TAKT_OK)
            continue;
        const size_t count = s->header->names.count;
        most_filled[count] = (uint16_t)takt_max(most_filled[count], s->header->names.filled_count);
        if (++lines_with[count] > best.line_count)
            best = (shape){count, most_filled[count], lines_with[count]};
    }
    return best;
}

static takt_status find_shape(search *s, shape *rows, takt_error *error) {
    shape best = {.cell_count = 1, .filled_count = 1};
    for (const char *delimiter = s->delimiters; *delimiter; delimiter++) {
        const shape found = commonest_shape(s, *delimiter);
        if (found.cell_count == 1)
            continue;
        /* Prose has commas and semicolons, but no tabs. */
        if (found.line_count == best.line_count && s->header->delimiter != '\t')
            return takt_fail(error, TAKT_ERR_FORMAT,
                             "%s splits at commas and at semicolons alike; give --delimiter",
                             s->lines->name);
        if (found.line_count > best.line_count) {
            best = found;
            s->header->delimiter = *delimiter;
        }
    }
    *rows = best;
    return TAKT_OK;
}

static void number_columns(cli_cells *names, size_t count) {
    names->bytes.size = 0;
    for (size_t i = 0; i < count; i++) {
        char *name = names->bytes.bytes + names->bytes.size;
        const size_t size = (size_t)snprintf(name, sizeof "1024", "%zu", i + 1);
        names->items[i] = (takt_text){name, size};
        names->bytes.size += size;
    }
    names->count = names->filled_count = count;
}

/* ---- The header ---- */

static size_t find_column(const cli_column *column, const cli_cells *names) {
    const size_t index = cli_column_number(column);
    if (index != CLI_NO_COLUMN)
        return index < names->filled_count ? index : CLI_NO_COLUMN;
    if (!column->name)
        return CLI_NO_COLUMN;
    return cli_find_name(names->items, names->count, takt_text_of(column->name));
}

static takt_status fail_missing(const search *s, const cli_column *column, takt_error *error) {
    const cli_cells *names = &s->header->names;
    char list[200] = "";
    for (size_t i = 0; i < names->filled_count; i++) {
        char name[64];
        snprintf(name, sizeof name, "'%.*s'", (int)takt_min(names->items[i].size, 40),
                 names->items[i].bytes);
        takt_append_name(list, sizeof list, name);
    }
    char reach[64] = "";
    if (s->has_given_up)
        snprintf(reach, sizeof reach, "; a title can have at most %d lines", TAKT_MAX_TITLE_LINES);
    return takt_fail(error, TAKT_ERR_FORMAT, "%s has no column '%s' among %s; see --%s%s%s",
                     s->lines->name, column->name, list, column->option,
                     s->header->is_absent ? " and --delimiter" : " and --no-header", reach);
}

static takt_status place_column(const search *s, cli_column *column, takt_error *error) {
    const cli_cells *names = &s->header->names;
    column->index = find_column(column, names);
    if (column->index == CLI_NO_COLUMN)
        return column->is_required ? fail_missing(s, column, error) : TAKT_OK;
    if (cli_column_number(column) != CLI_NO_COLUMN)
        return TAKT_OK;
    for (size_t i = column->index + 1; i < names->count; i++)
        if (takt_text_equal(names->items[i], names->items[column->index]))
            return takt_fail(error, TAKT_ERR_FORMAT,
                             "columns %zu and %zu of %s are both '%s'; give --%s a number",
                             column->index + 1, i + 1, s->lines->name, column->name,
                             column->option);
    return TAKT_OK;
}

/* How much the names that were just split look like the header. Above all they have the text's
 * column; of those that lack it, the widest is the best to quote in a message. */
static size_t likeness(const search *s, shape rows) {
    const cli_cells *names = &s->header->names;
    const bool fits =
        rows.cell_count == 0 ||
        (names->count >= rows.filled_count && names->filled_count <= rows.cell_count &&
         names->filled_count >= takt_min(rows.filled_count, 2));
    const bool has_text = fits && find_column(&s->header->text, names) != CLI_NO_COLUMN;
    return names->filled_count + (has_text ? TAKT_MAX_COLUMNS : 0);
}

static void trim_names(cli_header *header) {
    for (size_t i = 0; i < header->names.count; i++) {
        const takt_text name = cli_trim(header->names.items[i]);
        header->is_padded |= name.size != header->names.items[i].size;
        header->names.items[i] = name;
    }
}

/* A line that is straight below one of its own shape is a row, even if a cell of it says "text". */
static bool continues_table(search *s, const cli_text_line *above, const cli_text_line *line,
                            char delimiter) {
    if (above->number == 0 || above->number + 1 != line->number || !try_split(s, above, delimiter))
        return false;
    const size_t filled_above = s->header->names.filled_count;
    return filled_above > 1 && try_split(s, line, delimiter) &&
           s->header->names.filled_count == filled_above;
}

static takt_status find_names(search *s, shape rows, takt_error *error) {
    cli_header *header = s->header;
    cli_text_line line = {0};
    cli_text_line best_line = {0};
    cli_text_line spoilt_line = {0};
    cli_lines_place best_place = s->start;
    size_t best = 0;
    s->lines->place = s->start;
    for (size_t i = 0; i < s->most_lines && best <= TAKT_MAX_COLUMNS; i++) {
        const cli_text_line above = line;
        if (!next_filled_line(s->lines, &line))
            break;
        if (spoilt_line.fault == CLI_LINE_SOUND)
            spoilt_line = line;
        s->has_given_up = i == TAKT_MAX_TITLE_LINES;
        for (const char *delimiter = s->delimiters; *delimiter; delimiter++) {
            if (rows.cell_count == 0 && continues_table(s, &above, &line, *delimiter))
                continue;
            if (!try_split(s, &line, *delimiter) || likeness(s, rows) <= best)
                continue;
            best = likeness(s, rows);
            best_line = line;
            best_place = s->lines->place;
            header->delimiter = *delimiter;
            header->title_lines = i;
        }
    }

    takt_error fault;
    if (best <= TAKT_MAX_COLUMNS && cli_lines_judge(s->lines, spoilt_line.fault, &fault) != TAKT_OK)
        return takt_fail(error, fault.status, "%s has no column '%s', and line %" PRIu64 " %s",
                         s->lines->name, header->text.name, spoilt_line.number, fault.message);
    if (best == 0)
        return takt_fail(error, TAKT_ERR_FORMAT, "%s has no header that can be read",
                         s->lines->name);
    s->lines->place = best_place;
    header->line = best_line.number;
    return cli_cells_split(&header->names, s->lines, &best_line, header->delimiter, error);
}

static takt_status find_columns(search *s, takt_error *error) {
    cli_header *header = s->header;
    take_separator_line(s);
    const bool knows_delimiter = header->delimiter != CLI_NO_DELIMITER;
    if (knows_delimiter)
        s->delimiters[0] = header->delimiter;
    else
        memcpy(s->delimiters, usual_delimiters, sizeof usual_delimiters);

    shape rows = {0};
    if (header->is_absent || cli_column_number(&header->text) != CLI_NO_COLUMN)
        TAKT_TRY(find_shape(s, &rows, error));
    if (header->is_absent) {
        number_columns(&header->names, rows.cell_count);
        s->lines->place = s->start;
    } else {
        TAKT_TRY(find_names(s, rows, error));
        trim_names(header);
    }
    if (header->names.count == 1 && !knows_delimiter)
        header->delimiter = CLI_NO_DELIMITER;
    TAKT_TRY(place_column(s, &header->text, error));
    return place_column(s, &header->label, error);
}

takt_status cli_header_find(cli_header *header, cli_lines *lines, size_t most_lines,
                            takt_error *error) {
    const cli_lines_place start = lines->place;
    search s = {.header = header, .lines = lines, .start = start, .most_lines = most_lines};
    const takt_status status = find_columns(&s, error);
    if (status != TAKT_OK)
        lines->place = start;
    return status;
}

bool cli_header_would_be(cli_header *header, cli_lines *lines, const cli_text_line *line) {
    /* A quote that runs on would wait for the next line. */
    if (!cli_has_paired_quotes(line->text))
        return false;
    search s = {.header = header, .lines = lines};
    for (const char *delimiter = usual_delimiters; *delimiter; delimiter++)
        if (try_split(&s, line, *delimiter) && likeness(&s, (shape){0}) > TAKT_MAX_COLUMNS + 1)
            return true;
    return false;
}
