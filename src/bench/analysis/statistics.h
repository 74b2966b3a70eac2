#ifndef TAKT_BENCH_ANALYSIS_STATISTICS_H
#define TAKT_BENCH_ANALYSIS_STATISTICS_H

#include <jansson.h>

#include "base/memory.h"

/* ---- Distributions ---- */

typedef struct bench_sample {
    double value; /* INFINITY for a request that failed, which ranks after all others. */
    double count;
} bench_sample;

typedef struct bench_distribution {
    bench_sample *samples;
    size_t size;
    size_t capacity;
    double count;
    bool is_sorted;
} bench_distribution;

/* False if the arena has no room. */
bool bench_distribution_reserve(bench_distribution *distribution, size_t capacity,
                                takt_arena *arena);
/* Adds nothing if the value or the count is not known, or the count is 0. */
void bench_distribution_add(bench_distribution *distribution, double value, double count);
void bench_distribution_sort(bench_distribution *distribution);

/* By nearest rank, so always one of the samples. NAN if there are none. */
double bench_quantile(bench_distribution *distribution, double share);

typedef struct bench_range {
    double median;
    double least;
    double most;
} bench_range;

/* Of a few values, at least one, which it sorts. An even count's median lies between the middle
 * two. */
bench_range bench_range_of(double *values, size_t count);

/* Both are null for a distribution with no samples. */
json_t *bench_distribution_json(bench_distribution *distribution);
json_t *bench_curve_json(bench_distribution *distribution);

/* ---- Confidence ---- */

typedef struct bench_interval {
    double estimate;
    double low;
    double high;
} bench_interval;

/* The t that Student's distribution stays within, either way, with this confidence. */
double bench_student_t(size_t degrees_of_freedom, double confidence);

/* Of the least-squares line, with 95% confidence. NAN with fewer than three points. */
bench_interval bench_slope(const double *x, const double *y, size_t count);

double bench_mean(const double *values, size_t count);
/* Of their distances from their mean. */
double bench_sum_of_squares(const double *values, size_t count);

#endif
