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
static bench_interval change_within_runs(const bench_side *baseline, const bench_side *candidate,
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
        return (bench_interval){NAN, NAN, NAN};
    const double mean = bench_mean(changes, count);
    const double variance = bench_sum_of_squares(changes, count) / (double)(count - 1);
    const double margin = bench_student_t(count - 1, CONFIDENCE) * sqrt(variance / (double)count);
    return (bench_interval){mean, mean - margin, mean + margin};
}

static void widen(bench_interval *interval, double margin) {
    interval->low = fmin(interval->low, interval->estimate - margin);
    interval->high = fmax(interval->high, interval->estimate + margin);
}

bench_interval bench_change(const bench_side *baseline, const bench_side *candidate,
                            size_t block_count, bool is_relative) {
    const moments before = moments_of(baseline->wholes, baseline->run_count, is_relative);
    const moments after = moments_of(candidate->wholes, candidate->run_count, is_relative);

    /* One hiccup moves a whole run's tail but only one block's, so the interval covers both. */
    bench_interval change = change_within_runs(baseline, candidate, block_count, is_relative);
    change.estimate = after.mean - before.mean;
    widen(&change, (change.high - change.low) / 2);

    /* Repeated runs also show the noise that lasts longer than a run. */
    const size_t degrees = baseline->run_count + candidate->run_count - 2;
    if (degrees > 0) {
        const double variance = (before.sum_of_squares + after.sum_of_squares) / (double)degrees;
        const double weight = 1 / (double)baseline->run_count + 1 / (double)candidate->run_count;
        widen(&change, bench_student_t(degrees, CONFIDENCE) * sqrt(variance * weight));
    }
    if (!is_relative)
        return change;
    return (bench_interval){expm1(change.estimate), expm1(change.low), expm1(change.high)};
}

/* Wilson's score interval. */
static bench_interval share_of(bench_tally tally) {
    const double z = 2.5758; /* The normal distribution's, at that confidence. */
    const double share = tally.failed / tally.count;
    const double centre = tally.failed + z * z / 2;
    const double margin = z * sqrt(tally.failed * (1 - share) + z * z / 4);
    const double scale = tally.count + z * z;
    return (bench_interval){share, (centre - margin) / scale, (centre + margin) / scale};
}

/* Newcombe's interval for a difference of two shares. */
bench_interval bench_change_in_failures(bench_tally baseline, bench_tally candidate) {
    const bench_interval before = share_of(baseline);
    const bench_interval after = share_of(candidate);
    const double change = after.estimate - before.estimate;
    return (bench_interval){
        change, change - hypot(after.estimate - after.low, before.high - before.estimate),
        change + hypot(after.high - after.estimate, before.estimate - before.low)};
}
