/* Lays out tables for a terminal. Add rows and cells, then end the table, which prints it. All
 * text must be fit to print: see shown.h. */
#ifndef TAKT_BENCH_REPORT_TERMINAL_H
#define TAKT_BENCH_REPORT_TERMINAL_H

#include "bench/report/shown.h"

typedef struct bench_terminal {
    FILE *stream;
    json_t *rows; /* Of the table that is being built. */
    bool owes_blank_line;
    bool owes_legend;
    bool out_of_memory;
} bench_terminal;

/* Starts a row with its name. A row that gets no more cells is a heading, of any width. */
void bench_add_row(bench_terminal *terminal, const char *name);
/* Aligned to the left. */
void bench_add_text(bench_terminal *terminal, const char *text);
/* Aligned to the right. */
void bench_add_number(bench_terminal *terminal, const char *text);
/* The same, with a star after it if it rests on too few samples. */
void bench_add_marked(bench_terminal *terminal, const char *text, bool is_thin);

/* A table that is wider than a line is printed in parts, each with the rows' names. The first
 * break comes before `break_column` if it can; 0 is no preference. */
void bench_end_table(bench_terminal *terminal, size_t break_column);
/* Keeps each row on one line, however wide. */
void bench_end_list(bench_terminal *terminal);

/* Explains the star, if one was printed since the last legend. */
void bench_print_legend(bench_terminal *terminal);

/* `text` after a label, lined up with every other such line. */
void bench_print_labelled(bench_terminal *terminal, const char *label, const char *text);
/* Leaves a blank line before the next labelled one. */
void bench_begin_paragraph(bench_terminal *terminal);

#endif
