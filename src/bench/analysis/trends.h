/* How a figure moves over a long run. Neighbouring samples are far from independent, and an
 * interval from them would be much too narrow, so the line is fitted to the means of batches. */
#ifndef TAKT_BENCH_ANALYSIS_TRENDS_H
#define TAKT_BENCH_ANALYSIS_TRENDS_H

#include "bench/analysis/samples.h"

enum { BENCH_BATCHES = 20 };

/* Start one as `bench_trend trend = {.start_ms = ..., .end_ms = ...};`. */
typedef struct bench_trend {
    double start_ms;
    double end_ms;
    struct {
        double count;
        double times_ms;
        double amount;
        double units;
    } sums[BENCH_BATCHES];
} bench_trend;

/* A batch's figure is its amount over its units. */
void bench_trend_add(bench_trend *trend, double at_ms, double amount, double units);

/* By what share the figure rose from start to end, with its interval; or null. */
json_t *bench_trend_change_json(const bench_trend *trend);

/* Adds "drift" and "slowdown". */
void bench_put_trends(json_t *figures, const bench_samples *samples);

#endif
