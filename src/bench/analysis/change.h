/* The change in one figure of one case, from a baseline's runs to a candidate's. */
#ifndef TAKT_BENCH_ANALYSIS_CHANGE_H
#define TAKT_BENCH_ANALYSIS_CHANGE_H

#include "bench/analysis/comparison.h"
#include "bench/analysis/statistics.h"

enum { BENCH_MAX_BLOCKS = 8 };

/* A figure in each run of one side: over all its requests, and over each block of them. */
typedef struct bench_side {
    size_t run_count;
    double wholes[BENCH_MAX_RUNS];
    double blocks[BENCH_MAX_BLOCKS][BENCH_MAX_RUNS];
} bench_side;

/* With 99% confidence; the ends are NAN if nothing shows how noisy the figure is. The change is a
 * share of the baseline if `is_relative`, and otherwise a difference. Blocks of the same index
 * hold the same prompts on both sides. */
bench_interval bench_change(const bench_side *baseline, const bench_side *candidate,
                            size_t block_count, bool is_relative);

/* Of one side's requests. */
typedef struct bench_tally {
    double count;
    double failed;
    double elapsed_ms;
} bench_tally;

/* The difference in the share that failed, with the same confidence. */
bench_interval bench_change_in_failures(bench_tally baseline, bench_tally candidate);

#endif
