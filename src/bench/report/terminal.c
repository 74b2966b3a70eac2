#include "bench/report/terminal.h"

#include <stdlib.h>

/* Between columns. A star takes the first of these spaces, so that digits stay aligned. */
enum { GUTTER = 2 };
enum { LABEL_WIDTH = 13 };

typedef struct layout {
    size_t *widths;
    size_t columns;
} layout;

static void add_cell(bench_terminal *terminal, const char *text, bool is_number, bool is_thin) {
    json_t *row = json_array_get(terminal->rows, json_array_size(terminal->rows) - 1);
    json_t *cell = json_pack("{s:o, s:b, s:b}", "text", json_string_nocheck(text), "is_number",
                             is_number, "is_thin", is_thin);
    if (json_array_append_new(row, cell) != 0)
        terminal->out_of_memory = true;
}

void bench_add_row(bench_terminal *terminal, const char *name) {
    if (!terminal->rows)
        terminal->rows = json_array();
    if (json_array_append_new(terminal->rows, json_array()) != 0)
        terminal->out_of_memory = true;
    bench_add_text(terminal, name);
}

void bench_add_text(bench_terminal *terminal, const char *text) {
    add_cell(terminal, text, false, false);
}

void bench_add_number(bench_terminal *terminal, const char *text) {
    add_cell(terminal, text, true, false);
}

void bench_add_marked(bench_terminal *terminal, const char *text, bool is_thin) {
    add_cell(terminal, text, true, is_thin);
    terminal->owes_legend |= is_thin;
}

static const char *text_of(const json_t *cell) {
    return cell ? json_string_value(json_object_get(cell, "text")) : "";
}

static layout measure(const json_t *rows) {
    layout table = {.columns = 1};
    for (size_t i = 0; i < json_array_size(rows); i++)
        table.columns = takt_max(table.columns, json_array_size(json_array_get(rows, i)));
    table.widths = calloc(table.columns, sizeof *table.widths);
    for (size_t i = 0; table.widths && i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        const bool is_heading = json_array_size(row) == 1;
        for (size_t column = 0; !is_heading && column < table.columns; column++) {
            const size_t width = bench_width(text_of(json_array_get(row, column)));
            table.widths[column] = takt_max(table.widths[column], width);
        }
    }
    return table;
}

/* `*owed` counts spaces that are printed only if text follows them. */
static void print_cell(FILE *stream, const json_t *cell, size_t width, size_t *owed) {
    const char *text = text_of(cell);
    const size_t padding = width - takt_min(width, bench_width(text));
    const size_t indent = json_is_true(json_object_get(cell, "is_number")) ? padding : 0;
    const char *star = json_is_true(json_object_get(cell, "is_thin")) ? "*" : "";
    *owed += indent;
    if (*text) {
        fprintf(stream, "%*s%s%s", (int)*owed, "", text, star);
        *owed = 0;
    }
    *owed += padding - indent + GUTTER - strlen(star);
}

static void print_part(const bench_terminal *terminal, layout table, size_t first, size_t end) {
    for (size_t i = 0; i < json_array_size(terminal->rows); i++) {
        const json_t *row = json_array_get(terminal->rows, i);
        size_t owed = 0;
        print_cell(terminal->stream, json_array_get(row, 0), table.widths[0], &owed);
        for (size_t column = first; column < end; column++)
            print_cell(terminal->stream, json_array_get(row, column), table.widths[column], &owed);
        fputc('\n', terminal->stream);
    }
}

/* The first column that does not fit beside the names and the columns from `first` on. */
static size_t end_of_part(layout table, size_t first, size_t max_width) {
    size_t width = table.widths[0] + strlen("*");
    for (size_t column = first; column < table.columns; column++) {
        width += GUTTER + table.widths[column];
        if (width > max_width && column > first)
            return column;
    }
    return table.columns;
}

static void print_table(bench_terminal *terminal, size_t max_width, size_t break_column) {
    const layout table = measure(terminal->rows);
    terminal->out_of_memory |= !table.widths;
    for (size_t first = 1; table.widths && first < table.columns;) {
        size_t end = end_of_part(table, first, max_width);
        if (end < table.columns && first < break_column)
            end = takt_min(end, break_column);
        if (first > 1)
            fputc('\n', terminal->stream);
        print_part(terminal, table, first, end);
        first = end;
    }
    free(table.widths);
    json_decref(terminal->rows);
    terminal->rows = NULL;
}

void bench_end_table(bench_terminal *terminal, size_t break_column) {
    if (terminal->rows)
        fputc('\n', terminal->stream);
    print_table(terminal, BENCH_LINE_WIDTH, break_column);
}

void bench_end_list(bench_terminal *terminal) {
    print_table(terminal, SIZE_MAX, 0);
}

void bench_print_legend(bench_terminal *terminal) {
    if (terminal->owes_legend)
        fputs("\n* Too few samples to trust: P50 needs 5, P95 needs 59 and P99 needs 299.\n",
              terminal->stream);
    terminal->owes_legend = false;
}

void bench_begin_paragraph(bench_terminal *terminal) {
    terminal->owes_blank_line = true;
}

void bench_print_labelled(bench_terminal *terminal, const char *label, const char *text) {
    if (terminal->owes_blank_line)
        fputc('\n', terminal->stream);
    terminal->owes_blank_line = false;
    bench_shown lead = {""};
    bench_append(&lead, "%-*s", LABEL_WIDTH, label);
    bench_print_wrapped(terminal->stream, lead.text, text);
}
