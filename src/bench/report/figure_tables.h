/* The figures of one run, for a terminal. */
#ifndef TAKT_BENCH_REPORT_FIGURE_TABLES_H
#define TAKT_BENCH_REPORT_FIGURE_TABLES_H

#include "bench/report/terminal.h"

/* Latency, throughput, requests and what the machine felt. Leaves out what has no figures. */
void bench_print_speed(bench_terminal *terminal, const json_t *run);
/* For a consistency run. */
void bench_print_agreement(bench_terminal *terminal, const json_t *run);

#endif
