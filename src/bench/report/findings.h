/* What a run found besides its tables, as labelled lines for a terminal. */
#ifndef TAKT_BENCH_REPORT_FINDINGS_H
#define TAKT_BENCH_REPORT_FINDINGS_H

#include "bench/figure_names.h"
#include "bench/report/terminal.h"

/* A figure with its unit, and with a plus sign if it is above zero. */
bench_label bench_format_change(double value, bench_unit unit);

/* Memory, trends, outages and sensors. */
void bench_print_health(bench_terminal *terminal, const json_t *run);
void bench_print_errors(bench_terminal *terminal, const json_t *run);
/* Of a run or a comparison. */
void bench_print_notes(bench_terminal *terminal, const json_t *owner);

#endif
