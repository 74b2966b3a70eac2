/* A bound on a figure, such as "ttft.p99<500ms". */
#ifndef TAKT_BENCH_ANALYSIS_LIMIT_H
#define TAKT_BENCH_ANALYSIS_LIMIT_H

#include "base/error.h"
#include "bench/figure_names.h"

typedef struct bench_limit {
    char figure[48];
    bench_unit unit;
    bool is_ceiling;
    bool allows_equal;
    double bound;
} bench_limit;

/* Gives TAKT_ERR_ARGUMENT, with what is wrong. */
takt_status bench_limit_parse(bench_limit *limit, const char *text, takt_error *error);

/* Never for a value that is not available, or that falls on a failed request. */
bool bench_limit_is_met(const bench_limit *limit, double value);

/* Reads a number with its unit, such as "1.5s", "90%" or "1GiB", in the unit given. */
bool bench_parse_quantity(takt_text text, bench_unit unit, double *value);

#endif
