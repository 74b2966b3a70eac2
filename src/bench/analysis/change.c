#include "bench/analysis/change.h"

#include <math.h>

/* A comparison has dozens of figures, and at 95% one of them would stray in most. */
#define CONFIDENCE 0.99

typedef struct moments {
    double mean;
    double sum_of_squares;
} moments;

static moments moments_of(const double *values, size_t count, bool is_relative) {
    double scaled[BENCH_MAX_RUNS] = {0};
    for (size_t i = 0; i < count; i++)
        scaled[i] = is_relative ? log(values[i]) : values[i];
    return (moments){bench_mean(scaled, count), bench_sum_of_squares(scaled, count)};
}

/* Student's paired interval over the blocks, in which the prompts' own differences cancel. */
static double margin_within_runs(const bench_side *baseline, const bench_side *candidate,
                                 size_t block_count, bool is_relative) {
    double changes[BENCH_MAX_BLOCKS];
    size_t count = 0;
    for (size_t i = 0; i < block_count; i++) {
        const double change =
            moments_of(candidate->blocks[i], candidate->run_count, is_relative).mean -
            moments_of(baseline->blocks[i], baseline->run_count, is_relative).mean;
        if (isfinite(change))
            changes[count++] = change;
    }
    if (count < 2)
        return (double)NAN;
    const double variance = bench_sum_of_squares(changes, count) / (double)(count - 1);
    return bench_student_t(count - 1, CONFIDENCE) * sqrt(variance / (double)count);
}

bench_interval bench_change(const bench_side *baseline, const bench_side *candidate,
                            size_t block_count, bool is_relative) {
    const moments before = moments_of(baseline->wholes, baseline->run_count, is_relative);
    const moments after = moments_of(candidate->wholes, candidate->run_count, is_relative);
    double margin = margin_within_runs(baseline, candidate, block_count, is_relative);

    /* Repeated runs also show the noise that lasts longer than a run. */
    const size_t degrees = baseline->run_count + candidate->run_count - 2;
    if (degrees > 0) {
        const double variance = (before.sum_of_squares + after.sum_of_squares) / (double)degrees;
        const double weight = 1 / (double)baseline->run_count + 1 / (double)candidate->run_count;
        margin = fmax(margin, bench_student_t(degrees, CONFIDENCE) * sqrt(variance * weight));
    }

    const double change = after.mean - before.mean;
    if (!is_relative)
        return (bench_interval){change, change - margin, change + margin};
    return (bench_interval){expm1(change), expm1(change - margin), expm1(change + margin)};
}
