/* What the figures come to, for a terminal. */
#ifndef TAKT_BENCH_REPORT_VERDICTS_H
#define TAKT_BENCH_REPORT_VERDICTS_H

#include "bench/report/terminal.h"

void bench_print_verdict(bench_terminal *terminal, const json_t *run);
/* A column for each run, and a row for each limit that any of them was held to. */
void bench_print_side_by_side(bench_terminal *terminal, const json_t *runs);
void bench_print_comparison(bench_terminal *terminal, const json_t *comparison);

#endif
