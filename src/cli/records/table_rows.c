/* Reading a table's rows. In every form, a blank one is left with no cells. */
#include <inttypes.h>
#include <stdarg.h>

#include "cli/interrupt.h"
#include "cli/output.h"
#include "cli/records/table_state.h"

static bool repeats_header(const cli_table *table) {
    const cli_cells *names = &table->header.names;
    if (table->header.is_absent || names->count == 1)
        return false;
    for (size_t i = 0; i < names->filled_count; i++)
        if (!takt_text_equal(table->cells.items[i], names->items[i]))
            return false;
    return true;
}

/* A row of several lines that does not fit the table most likely began with a stray quote, so
 * reading goes on at its second line. */
static takt_status split_csv_row(cli_table *table, const cli_text_line *line, takt_error *error) {
    const cli_cells *names = &table->header.names;
    cli_cells *cells = &table->cells;
    const cli_lines_place after_first = table->lines.place;
    const takt_status status =
        cli_cells_split(cells, &table->lines, line, table->header.delimiter, error);
    const uint64_t last_line = table->lines.place.lines_before;
    const bool runs_on = last_line > line->number;

    /* Empty cells at the end of a row or of the header make no difference. */
    const bool is_ragged = cells->filled_count > names->count ||
                           (cells->filled_count > 0 && cells->count < names->filled_count);
    if (runs_on && is_ragged) {
        table->lines.place = after_first;
        return takt_fail(error, TAKT_ERR_FORMAT,
                         "has a quote that runs on to line %" PRIu64
                         ", giving %zu cells for %zu columns",
                         last_line, cells->count, names->count);
    }
    if (runs_on && status != TAKT_OK)
        return takt_fail(error, status, "starts a row that ends on line %" PRIu64 " and %s",
                         last_line, error->message);
    if (is_ragged && status == TAKT_OK)
        return takt_fail(error, TAKT_ERR_FORMAT, "has %zu cell%s, and the table has %zu columns",
                         cells->count, cells->count == 1 ? "" : "s", names->count);
    return status;
}

static takt_status read_csv_row(cli_table *table, const cli_text_line *line, takt_error *error) {
    const cli_header *header = &table->header;
    cli_cells *cells = &table->cells;
    TAKT_TRY(split_csv_row(table, line, error));
    if (cells->filled_count == 0)
        return TAKT_OK;
    while (cells->count < header->names.count)
        cells->items[cells->count++] = takt_text_of("");
    for (size_t i = 0; i < cells->count && header->is_padded; i++)
        cells->items[i] = cli_trim(cells->items[i]);
    if (repeats_header(table))
        return TAKT_OK;

    cli_row *row = &table->row;
    row->cell_count = header->names.count;
    row->text = cli_trim(cells->items[header->text.index]);
    if (header->label.index != CLI_NO_COLUMN)
        row->label = cli_trim(cells->items[header->label.index]);
    return TAKT_OK;
}

static takt_status read_member(const cli_members *members, const cli_column *column,
                               takt_text *text, takt_error *error) {
    if (!column->name)
        return TAKT_OK;
    const size_t index = cli_find_name(members->names, members->count, takt_text_of(column->name));
    if (index == CLI_NO_COLUMN && column->is_required)
        return takt_fail(error, TAKT_ERR_FORMAT, "has no member '%s'; see --%s", column->name,
                         column->option);
    if (index == CLI_NO_COLUMN)
        return TAKT_OK;
    if (strchr("{[", *members->values[index].bytes))
        return takt_fail(error, TAKT_ERR_FORMAT, "has a '%s' that is not a text", column->name);
    *text = cli_trim(cli_members_text(members, index));
    return TAKT_OK;
}

static takt_status read_json_row(cli_table *table, const cli_text_line *line, takt_error *error) {
    cli_members *members = &table->members;
    cli_row *row = &table->row;
    TAKT_TRY(cli_members_split(members, line->text, error));
    TAKT_TRY(read_member(members, &table->header.text, &row->text, error));
    TAKT_TRY(read_member(members, &table->header.label, &row->label, error));
    row->cell_count = members->count;
    row->names = members->names;
    row->cells = members->values;
    row->has_json_cells = true;
    return TAKT_OK;
}

static takt_status read_row(cli_table *table, const cli_text_line *line, takt_error *error) {
    cli_row *row = &table->row;
    *row = (cli_row){.line = line->number,
                     .label = takt_text_of(""),
                     .names = table->info.names,
                     .cells = table->cells.items};
    if (table->info.form == CLI_FORM_CSV)
        return read_csv_row(table, line, error);

    TAKT_TRY(cli_lines_judge(&table->lines, line->fault, error));
    row->text = cli_trim(line->text);
    if (row->text.size == 0)
        return TAKT_OK;
    if (table->info.form == CLI_FORM_JSON_LINES)
        return read_json_row(table, line, error);
    if (table->may_have_title && line->number <= 2 * TAKT_MAX_TITLE_LINES &&
        cli_header_would_be(&table->header, &table->lines, line))
        return takt_fail(error, TAKT_ERR_FORMAT,
                         "looks like a header below a title; give --format csv or --format lines");
    table->cells.items[row->cell_count++] = line->text;
    return TAKT_OK;
}

void cli_table_show_progress(cli_table *table, const char *label) {
    table->progress = (cli_progress){.label = label, .hidden = table->is_quiet};
}

static const cli_row *take_only_text(cli_table *table) {
    const cli_text_line line = {.text = takt_text_of(table->only_text), .number = 1};
    table->only_text = NULL;
    read_row(table, &line, NULL);
    return table->row.cell_count > 0 ? &table->row : NULL;
}

const cli_row *cli_table_next(cli_table *table) {
    if (table->only_text)
        return take_only_text(table);
    cli_lines *lines = &table->lines;
    while (lines->stream && !cli_interrupted()) {
        if (table->progress.label && !lines->is_live)
            cli_progress_report(&table->progress, lines->read_bytes, lines->total_bytes);
        cli_text_line line;
        cli_lines_forget(lines);
        if (!cli_lines_next(lines, &line))
            break;
        takt_error fault;
        if (read_row(table, &line, &fault) != TAKT_OK)
            cli_table_reject(table, line.number, "%s", fault.message);
        else if (table->row.cell_count > 0)
            return &table->row;
    }
    return NULL;
}

void cli_table_reject(cli_table *table, uint64_t line, const char *format, ...) {
    takt_error fault;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fault.message, sizeof fault.message, format, arguments);
    va_end(arguments);
    cli_progress_clear(&table->progress);
    cli_note("%s: line %" PRIu64 " %s", table->info.name, line, fault.message);
    table->info.bad_rows++;
}

takt_status cli_table_end(cli_table *table, takt_error *error) {
    cli_progress_clear(&table->progress);
    return cli_lines_check(&table->lines, error);
}
