#include "cli/records/writer.h"

#include "bench/report/formula.h"

/* No column is written over. In CSV the added one gives way, so that the user's sheet keeps its
 * names; in JSON the user's does, so that a script always finds "label". */
#define ADDED_PREFIX "takt_"
#define INPUT_PREFIX "input_"

typedef struct name_list {
    const takt_text *names;
    size_t count;
} name_list;

static bool is_prefixed(takt_text candidate, const char *prefix, size_t repeats, takt_text name) {
    const size_t size = strlen(prefix);
    for (size_t i = 0; i < repeats; i++) {
        if (candidate.size < size || memcmp(candidate.bytes, prefix, size) != 0)
            return false;
        candidate = (takt_text){candidate.bytes + size, candidate.size - size};
    }
    return cli_names_match(candidate, name);
}

static bool has_name(name_list list, const char *prefix, size_t repeats, takt_text name) {
    for (size_t i = 0; i < list.count; i++)
        if (is_prefixed(list.names[i], prefix, repeats, name))
            return true;
    return false;
}

static bool is_one_of(char byte, const char *set) {
    return byte != '\0' && strchr(set, byte);
}

/* ---- CSV ---- */

static size_t skip(takt_text text, size_t at, const char *set) {
    while (at < text.size && is_one_of(text.bytes[at], set))
        at++;
    return at;
}

/* Such as -12.5, +3 %, -1 234,5 or -1e-3, or the lone dash of a cell with no value. */
static bool is_signed_number(takt_text cell) {
    cell = cli_trim(cell);
    if (cell.size == 0 || !is_one_of(cell.bytes[0], "+-"))
        return false;
    size_t at = skip(cell, 1, "0123456789., %");
    if (at > 1 && at + 1 < cell.size && is_one_of(cell.bytes[at], "eE"))
        at = skip(cell, at + 1 + is_one_of(cell.bytes[at + 1], "+-"), "0123456789");
    return at == cell.size;
}

static bool needs_quotes(const cli_writer *writer, takt_text cell) {
    for (size_t i = 0; i < cell.size; i++)
        if (cell.bytes[i] == writer->delimiter || is_one_of(cell.bytes[i], "\",;\t\r\n"))
            return true;
    return false;
}

/* The text comes after `prefixes` times ADDED_PREFIX. */
static void write_cell(cli_writer *writer, size_t column, takt_text cell, size_t prefixes) {
    cli_sink *sink = &writer->sink;
    const char *quote = needs_quotes(writer, cell) ? "\"" : "";
    cli_sink_write(sink, (takt_text){&writer->delimiter, column > 0 ? 1 : 0});
    cli_sink_print(sink, quote);
    for (size_t i = 0; i < prefixes; i++)
        cli_sink_print(sink, ADDED_PREFIX);
    if (prefixes == 0 && bench_looks_like_formula(cell) && !is_signed_number(cell))
        cli_sink_print(sink, "'");

    while (cell.size > 0) {
        const char *inner = memchr(cell.bytes, '"', cell.size);
        const size_t size = inner ? (size_t)(inner - cell.bytes) + 1 : cell.size;
        cli_sink_write(sink, (takt_text){cell.bytes, size});
        cli_sink_print(sink, inner ? "\"" : "");
        cell = (takt_text){cell.bytes + size, cell.size - size};
    }
    cli_sink_print(sink, quote);
}

/* How many prefixes make an added name differ from the input's, and from earlier added ones. */
static size_t count_added_prefixes(const cli_writer *writer, name_list input, size_t index) {
    const takt_text name = writer->added_names[index];
    const name_list earlier = {writer->added_names, index};
    size_t repeats = 0;
    size_t namesakes = has_name(earlier, ADDED_PREFIX, 0, name);
    while (has_name(input, ADDED_PREFIX, repeats, name) || namesakes-- > 0)
        repeats++;
    return repeats;
}

static void write_header(cli_writer *writer, const cli_table_info *table) {
    /* What Excel needed in order to open the input, it needs for the output. */
    cli_sink *sink = &writer->sink;
    if (sink->is_file && table->wants_mark)
        cli_sink_print(sink, "\xEF\xBB\xBF");
    if (sink->is_file && table->has_separator)
        cli_sink_print(sink, (char[]){'s', 'e', 'p', '=', writer->delimiter, '\n', '\0'});
    if (table->form == CLI_FORM_CSV && !table->has_header)
        return;

    const name_list input = {table->names, table->column_count};
    for (size_t i = 0; i < input.count; i++)
        write_cell(writer, i, input.names[i], 0);
    for (size_t i = 0; i < writer->added_count; i++)
        write_cell(writer, input.count + i, writer->added_names[i],
                   count_added_prefixes(writer, input, i));
    cli_sink_print(sink, "\n");
}

static void write_csv_row(cli_writer *writer, const cli_row *row, const cli_cell *added) {
    for (size_t i = 0; i < row->cell_count; i++)
        write_cell(writer, i, row->cells[i], 0);
    for (size_t i = 0; i < writer->added_count; i++)
        write_cell(writer, row->cell_count + i, added[i].text, 0);
    cli_sink_print(&writer->sink, "\n");
}

/* ---- JSON ---- */

static void write_escaped(cli_sink *sink, takt_text text) {
    size_t start = 0;
    for (size_t at = 0; at < text.size; at++) {
        const unsigned char byte = (unsigned char)text.bytes[at];
        if (byte >= ' ' && byte != '"' && byte != '\\')
            continue;
        char escape[sizeof "\\u0000"];
        if (byte >= ' ' || byte == '\n')
            snprintf(escape, sizeof escape, "\\%c", byte == '\n' ? 'n' : byte);
        else
            snprintf(escape, sizeof escape, "\\u%04x", byte);
        cli_sink_write(sink, (takt_text){text.bytes + start, at - start});
        cli_sink_print(sink, escape);
        start = at + 1;
    }
    cli_sink_write(sink, (takt_text){text.bytes + start, text.size - start});
}

static void write_value(cli_sink *sink, cli_cell cell) {
    if (!cell.text.bytes) {
        cli_sink_print(sink, "null");
    } else if (cell.is_json) {
        cli_sink_write(sink, cell.text);
    } else {
        cli_sink_print(sink, "\"");
        write_escaped(sink, cell.text);
        cli_sink_print(sink, "\"");
    }
}

static bool is_among(takt_text name, name_list list) {
    for (size_t i = 0; i < list.count; i++)
        if (takt_text_equal(list.names[i], name))
            return true;
    return false;
}

static size_t count_input_prefixes(const cli_writer *writer, const cli_row *row, size_t index) {
    const takt_text name = row->names[index];
    const name_list added = {writer->added_names, writer->added_count};
    if (!has_name(added, INPUT_PREFIX, 0, name))
        return 0;
    size_t repeats = 1;
    while (has_name((name_list){row->names, row->cell_count}, INPUT_PREFIX, repeats, name))
        repeats++;
    return repeats;
}

static void write_input_key(cli_writer *writer, const cli_row *row, size_t index) {
    cli_sink *sink = &writer->sink;
    const takt_text name = row->names[index];
    cli_sink_print(sink, "\"");
    for (size_t i = count_input_prefixes(writer, row, index); i > 0; i--)
        cli_sink_print(sink, INPUT_PREFIX);
    write_escaped(sink, name);

    /* Two columns of CSV may have one name, or none, and two members may not. */
    if (!row->has_json_cells && is_among(name, (name_list){row->names, index})) {
        char number[32];
        snprintf(number, sizeof number, " (%zu)", index + 1);
        cli_sink_print(sink, number);
    }
    cli_sink_print(sink, "\": ");
}

static void write_json_row(cli_writer *writer, const cli_row *row, const cli_cell *added) {
    cli_sink *sink = &writer->sink;
    cli_sink_print(sink, "{");
    for (size_t i = 0; i < row->cell_count; i++) {
        /* What a delimiter at the end of each line leaves. */
        if (row->names[i].size == 0 && row->cells[i].size == 0)
            continue;
        write_input_key(writer, row, i);
        write_value(sink, (cli_cell){row->cells[i], row->has_json_cells});
        cli_sink_print(sink, ", ");
    }
    for (size_t i = 0; i < writer->added_count; i++) {
        cli_sink_print(sink, i > 0 ? ", " : "");
        write_value(sink, (cli_cell){.text = writer->added_names[i]});
        cli_sink_print(sink, ": ");
        write_value(sink, added[i]);
    }
    cli_sink_print(sink, "}\n");
}

/* ---- Any layout ---- */

static void write_list(cli_writer *writer, const cli_cell *added) {
    for (size_t i = 0; i < writer->added_count; i++) {
        cli_sink_write(&writer->sink, writer->added_names[i]);
        cli_sink_print(&writer->sink, added[i].text.size > 0 ? ": " : ":");
        cli_sink_write(&writer->sink, added[i].text);
        cli_sink_print(&writer->sink, "\n");
    }
}

void cli_writer_begin(cli_writer *writer, const cli_table_info *table, const takt_text *names,
                      size_t count) {
    writer->added_names = names;
    writer->added_count = count;
    if (writer->layout == CLI_LAYOUT_CSV)
        write_header(writer, table);
}

void cli_writer_row(cli_writer *writer, const cli_row *row, const cli_cell *added) {
    if (writer->layout == CLI_LAYOUT_CSV)
        write_csv_row(writer, row, added);
    else if (writer->layout == CLI_LAYOUT_JSON_LINES)
        write_json_row(writer, row, added);
    else
        write_list(writer, added);
}
