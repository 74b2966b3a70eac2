/* A case's figures, from its samples. docs/bench-figures.md defines each. */
#ifndef TAKT_BENCH_ANALYSIS_FIGURES_H
#define TAKT_BENCH_ANALYSIS_FIGURES_H

#include <math.h>

#include "bench/analysis/samples.h"

/* Each adds its groups to `figures`. Those with an arena give false if it has no room. */

/* `curves` may be NULL. */
bool bench_put_latency(json_t *figures, json_t *curves, bench_samples *samples, takt_arena *arena);
bool bench_put_throughput(json_t *figures, const bench_samples *samples, double window_ms,
                          takt_arena *arena);

/* Those two, with the counts and the machine's readings. */
bool bench_put_figures(json_t *figures, json_t *curves, bench_samples *samples, double window_ms,
                       takt_arena *arena);

/* NAN if there is nothing to divide by. */
static inline double bench_ratio(double part, double whole) {
    return whole > 0 ? part / whole : (double)NAN;
}

#endif
