/* Opening a table: its options, and its form. */
#include <inttypes.h>

#include "cli/output.h"
#include "cli/records/table_state.h"

const cli_option cli_table_format_option = {
    "format", "FORM", "The input's form: csv, jsonl or lines (default: by its name or start)",
    CLI_STRING};
const cli_option cli_encoding_option = {
    "encoding", "NAME", "utf-8 (default), utf-16, gb18030 or windows-1252", CLI_STRING};
const cli_option cli_delimiter_option = {
    "delimiter", "SIGN", "Between cells: a sign, or tab (default: comma, semicolon or tab)",
    CLI_STRING};
const cli_option cli_no_header_option = {
    "no-header", NULL, "The first row is data, and columns go by number", CLI_FLAG};
const cli_option cli_text_column_option = {
    "text-column", "NAME", "The texts' column, or its number (default: text)", CLI_STRING};
const cli_option cli_label_column_option = {
    "label-column", "NAME", "The true labels' column, or its number (default: label)", CLI_STRING};

static const struct {
    const char *name;
    cli_form form;
} form_names[] = {{"csv", CLI_FORM_CSV},          {"tsv", CLI_FORM_CSV},
                  {"jsonl", CLI_FORM_JSON_LINES}, {"ndjson", CLI_FORM_JSON_LINES},
                  {"json", CLI_FORM_JSON_LINES},  {"lines", CLI_FORM_LINES}};

static bool find_form(const char *name, cli_form *form) {
    for (size_t i = 0; i < TAKT_COUNT(form_names); i++) {
        *form = form_names[i].form;
        if (cli_names_match(takt_text_of(name), takt_text_of(form_names[i].name)))
            return true;
    }
    return false;
}

static cli_column column_of(const cli_arguments *arguments, const cli_option *option,
                            const char *usual_name, bool is_required) {
    return (cli_column){.name = cli_string(arguments, option, usual_name),
                        .option = option->name,
                        .is_required = is_required || cli_given(arguments, option),
                        .index = CLI_NO_COLUMN};
}

static takt_status read_options(cli_header *header, const cli_arguments *arguments,
                                cli_labels labels, takt_error *error) {
    const bool needs_labels = labels == CLI_LABELS_REQUIRED;
    header->is_absent = cli_given(arguments, &cli_no_header_option);
    const char *label = labels == CLI_LABELS_IGNORED ? NULL : "label";
    if (header->is_absent)
        label = needs_labels ? "2" : NULL;
    header->text =
        column_of(arguments, &cli_text_column_option, header->is_absent ? "1" : "text", true);
    header->label = column_of(arguments, &cli_label_column_option, label, needs_labels);

    const char *delimiter = cli_string(arguments, &cli_delimiter_option, "");
    if (strcmp(delimiter, "tab") == 0 || strcmp(delimiter, "\\t") == 0)
        delimiter = "\t";
    if (strlen(delimiter) > 1 || strpbrk(delimiter, "\"\r\n"))
        return cli_fail_usage(error, "--delimiter takes one sign, or tab, not '%s'", delimiter);
    header->delimiter = *delimiter;
    return TAKT_OK;
}

/* Empty if there is none. Blank lines before it are dropped. */
static takt_text peek_first_line(cli_lines *lines) {
    cli_text_line line;
    for (cli_lines_place place = lines->place; cli_lines_next(lines, &line); place = lines->place) {
        if (line.fault != CLI_LINE_SOUND || cli_trim(line.text).size > 0) {
            lines->place = place;
            return line.text.size > 0 ? cli_trim(line.text) : takt_text_of("?");
        }
        cli_lines_forget(lines);
    }
    return takt_text_of("");
}

static takt_status open_csv(cli_table *table, size_t most_lines, takt_error *error) {
    cli_header *header = &table->header;
    if (table->lines.is_live && header->is_absent && header->delimiter != CLI_NO_DELIMITER)
        most_lines = 1;
    TAKT_TRY(cli_header_find(header, &table->lines, most_lines, error));
    cli_table_info *info = &table->info;
    info->form = CLI_FORM_CSV;
    info->names = header->names.items;
    info->column_count = header->names.count;
    info->has_header = !header->is_absent;
    info->delimiter = header->delimiter;
    info->has_separator = header->has_separator;
    return TAKT_OK;
}

static takt_status open_plain_lines(cli_table *table, takt_error *error) {
    static const takt_text name = {"text", 4};
    if (table->header.label.is_required)
        return cli_fail_usage(error, "plain lines have no labels");
    table->info.form = CLI_FORM_LINES;
    table->info.names = &name;
    table->info.column_count = 1;
    return TAKT_OK;
}

/* Options about columns are for CSV. Without any, it takes a header to make one. */
static takt_status open_unnamed_form(cli_table *table, const cli_arguments *arguments,
                                     takt_error *error) {
    const cli_header *header = &table->header;
    if (header->is_absent || header->label.is_required || header->delimiter != CLI_NO_DELIMITER ||
        cli_given(arguments, &cli_text_column_option))
        return open_csv(table, TAKT_MAX_TITLE_LINES + 1, error);

    const cli_lines_place start = table->lines.place;
    const size_t most_lines = table->lines.is_live ? 1 : TAKT_MAX_TITLE_LINES + 1;
    const takt_status status = open_csv(table, most_lines, error);
    if (status == TAKT_OK && header->title_lines == 0)
        return TAKT_OK;
    if (status == TAKT_OK && header->names.count > 1)
        return takt_fail(error, TAKT_ERR_FORMAT,
                         "line %" PRIu64 " of %s may be a header below a title, or a text; give "
                         "--format csv or --format lines",
                         header->line, table->info.name);
    if (status != TAKT_OK && (header->has_separator || header->text.index != CLI_NO_COLUMN))
        return status;
    table->lines.place = start;
    table->may_have_title = table->lines.is_live;
    if (!table->is_quiet)
        cli_note("%s has no header with a 'text' column, so each line is a text; see --format",
                 table->info.name);
    return open_plain_lines(table, error);
}

static takt_status open_form(cli_table *table, const cli_arguments *arguments, takt_error *error) {
    const char *name = cli_string(arguments, &cli_table_format_option, NULL);
    const char *dot = strrchr(table->info.name, '.');
    cli_form form = CLI_FORM_CSV;
    const bool is_named = name ? find_form(name, &form) : dot && find_form(dot + 1, &form);
    if (name && !is_named)
        return cli_fail_usage(error, "--format takes csv, jsonl or lines, not '%s'", name);

    const takt_text first = peek_first_line(&table->lines);
    TAKT_TRY(cli_lines_check(&table->lines, error));
    const bool is_json = is_named ? form == CLI_FORM_JSON_LINES : first.size && *first.bytes == '{';
    if (is_json && (takt_text_is(first, "{") || (first.size > 0 && *first.bytes == '[')))
        return takt_fail(error, TAKT_ERR_FORMAT,
                         "%s is one JSON document; JSON Lines has an object on each line",
                         table->info.name);
    table->info.is_empty = first.size == 0;
    if (is_json || table->info.is_empty) {
        table->info.form = CLI_FORM_JSON_LINES;
        table->info.most_bytes += TAKT_MAX_ROW_JSON_BYTES;
        return TAKT_OK;
    }
    if (!is_named)
        return open_unnamed_form(table, arguments, error);
    if (form == CLI_FORM_LINES)
        return open_plain_lines(table, error);
    return open_csv(table, TAKT_MAX_TITLE_LINES + 1, error);
}

static takt_status open_table(cli_table *table, const cli_arguments *arguments, const char *path,
                              cli_labels labels, takt_error *error) {
    cli_header *header = &table->header;
    table->is_quiet = cli_given(arguments, &cli_quiet_option);
    TAKT_TRY(read_options(header, arguments, labels, error));
    TAKT_TRY(cli_buffer_reserve(&table->cells.bytes, TAKT_MAX_ROW_BYTES, error));
    TAKT_TRY(cli_buffer_reserve(&header->names.bytes, TAKT_MAX_ROW_BYTES, error));
    TAKT_TRY(cli_lines_open(&table->lines, path,
                            cli_string(arguments, &cli_encoding_option, "utf-8"), error));
    table->info.name = table->lines.name;
    table->info.is_live = table->lines.is_live;
    table->info.wants_mark = table->lines.has_mark || table->lines.decoder;
    /* The two buffers above, and libcsv's own. */
    table->info.most_bytes = sizeof *table + CLI_LINES_BYTES + 4 * TAKT_MAX_ROW_BYTES;
    TAKT_TRY(open_form(table, arguments, error));

    const bool is_numbered = cli_column_number(&header->text) != CLI_NO_COLUMN;
    if (table->info.form == CLI_FORM_CSV && table->info.has_header && !table->is_quiet &&
        (header->title_lines > 0 || is_numbered))
        cli_note("%s: line %" PRIu64 " is the header, and the rows start below it%s",
                 table->info.name, header->line, is_numbered ? "; see --no-header" : "");
    return TAKT_OK;
}

takt_status cli_table_open(cli_table **out, const cli_arguments *arguments, const char *path,
                           cli_labels labels, takt_error *error) {
    *out = takt_os_pages_take(sizeof **out);
    if (!*out)
        return takt_fail(error, TAKT_ERR_SYSTEM, "out of memory");
    const takt_status status = open_table(*out, arguments, path, labels, error);
    if (status != TAKT_OK) {
        cli_table_close(*out);
        *out = NULL;
    }
    return status;
}

takt_status cli_table_of_text(cli_table **out, const char *text, takt_error *error) {
    *out = NULL;
    if (!cli_is_utf8(takt_text_of(text)))
        return cli_fail_usage(error, "--text is not valid UTF-8");
    *out = takt_os_pages_take(sizeof **out);
    if (!*out)
        return takt_fail(error, TAKT_ERR_SYSTEM, "out of memory");
    (*out)->info.name = "--text";
    (*out)->only_text = text;
    return open_plain_lines(*out, error);
}

void cli_table_close(cli_table *table) {
    if (!table)
        return;
    cli_progress_clear(&table->progress);
    cli_lines_close(&table->lines);
    cli_buffer_free(&table->header.names.bytes);
    cli_buffer_free(&table->cells.bytes);
    cli_members_free(&table->members);
    takt_os_pages_free(table, sizeof *table);
}

const cli_table_info *cli_table_get_info(const cli_table *table) {
    return &table->info;
}
