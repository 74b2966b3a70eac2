/* Tells a change between runs from their noise. docs/bench.md gives the method. */
#ifndef TAKT_BENCH_ANALYSIS_COMPARISON_H
#define TAKT_BENCH_ANALYSIS_COMPARISON_H

#include "base/memory.h"
#include "bench/store.h"

enum { BENCH_MAX_RUNS = 32 };

/* Some runs of one store. */
typedef struct bench_runs {
    bench_store *store;
    int64_t ids[BENCH_MAX_RUNS];
    size_t count;
} bench_runs;

/* Adds the "comparison" to a report. A change of less than `threshold` does not count. */
takt_status bench_put_comparison(json_t *report, const bench_runs *baseline,
                                 const bench_runs *candidate, double threshold, takt_budget *budget,
                                 takt_error *error);

#endif
