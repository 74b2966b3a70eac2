/* Text from a report, made fit to print. Names, prompts and a server's messages may hold
 * anything. */
#ifndef TAKT_BENCH_REPORT_SHOWN_H
#define TAKT_BENCH_REPORT_SHOWN_H

#include <jansson.h>
#include <stdio.h>

#include "bench/figure_names.h"

enum { BENCH_LINE_WIDTH = 100, BENCH_NAME_WIDTH = 40, BENCH_SHOWN_BYTES = 2048 };

/* One line of UTF-8, in which control and direction characters read \x1b or \u202e. */
typedef struct bench_shown {
    char text[BENCH_SHOWN_BYTES];
} bench_shown;

/* A string or a whole number, and "" for anything else. What is wider than `max_width` columns
 * loses its middle, since the names of cases differ at their ends. */
bench_shown bench_show(const json_t *value, size_t max_width);
/* The same for a member of an object, shortened only if it does not fit in the struct. */
bench_shown bench_show_member(const json_t *object, const char *key);
/* The same, shortened to leave room for figures on its line. */
bench_shown bench_show_name(const json_t *object, const char *key);

/* Adds to text that is already fit to print. */
void bench_append(bench_shown *shown, const char *format, ...) TAKT_PRINTF(2, 3);

/* In a terminal's columns. */
size_t bench_width(const char *text);

/* Prints `lead`, then `text` broken into lines that all start where the first does. */
void bench_print_wrapped(FILE *stream, const char *lead, const char *text);

#endif
