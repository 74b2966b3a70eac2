#include "bench/analysis/statistics.h"

#include <math.h>
#include <stdlib.h>

#include "bench/figure_names.h"

/* ---- Distributions ---- */

bool bench_distribution_reserve(bench_distribution *distribution, size_t capacity,
                                takt_arena *arena) {
    bench_sample *samples = takt_arena_alloc(arena, capacity, sizeof *samples);
    *distribution = (bench_distribution){.samples = samples, .capacity = samples ? capacity : 0};
    return samples != NULL;
}

void bench_distribution_add(bench_distribution *distribution, double value, double count) {
    if (isnan(value) || !(count > 0 && count < 0x1p53) ||
        distribution->size == distribution->capacity)
        return;
    distribution->samples[distribution->size++] = (bench_sample){value, count};
    distribution->count += count;
    distribution->is_sorted = false;
}

/* For doubles, and for samples, which start with one. */
static int by_value(const void *left, const void *right) {
    const double a = *(const double *)left;
    const double b = *(const double *)right;
    return (a > b) - (a < b);
}

void bench_distribution_sort(bench_distribution *distribution) {
    if (!distribution->is_sorted)
        qsort(distribution->samples, distribution->size, sizeof(bench_sample), by_value);
    distribution->is_sorted = true;
}

double bench_quantile(bench_distribution *distribution, double share) {
    if (distribution->size == 0)
        return (double)NAN;
    bench_distribution_sort(distribution);

    /* A product that is a whole number must not be rounded up past it. */
    double rank = ceil(share * distribution->count * (1 - 1e-14));
    size_t at = 0;
    for (; at + 1 < distribution->size && rank > distribution->samples[at].count; at++)
        rank -= distribution->samples[at].count;
    return distribution->samples[at].value;
}

bench_range bench_range_of(double *values, size_t count) {
    qsort(values, count, sizeof *values, by_value);
    const double median = (values[(count - 1) / 2] + values[count / 2]) / 2;
    return (bench_range){median, values[0], values[count - 1]};
}

/* Whether even the largest of so many samples is no 95% upper bound on the quantile. */
static bool is_too_few(double count, double share) {
    return pow(share, count) > 0.05;
}

static double count_failed(const bench_distribution *distribution) {
    double count = 0;
    for (size_t i = 0; i < distribution->size; i++)
        count += isinf(distribution->samples[i].value) ? distribution->samples[i].count : 0;
    return count;
}

json_t *bench_distribution_json(bench_distribution *distribution) {
    static const struct {
        const char *name;
        double share;
    } percentiles[] = {{"p50", 0.5}, {"p95", 0.95}, {"p99", 0.99}};

    if (distribution->size == 0)
        return json_null();
    json_t *figures = json_pack("{sI sI}", "count", (json_int_t)distribution->count, "failed",
                                (json_int_t)count_failed(distribution));
    json_t *too_few = json_array();
    for (size_t i = 0; i < TAKT_COUNT(percentiles); i++) {
        json_object_set_new(figures, percentiles[i].name,
                            bench_json_figure(bench_quantile(distribution, percentiles[i].share)));
        if (is_too_few(distribution->count, percentiles[i].share))
            json_array_append_new(too_few, json_string(percentiles[i].name));
    }
    if (is_too_few(distribution->count, 0.99))
        json_array_append_new(too_few, json_string("spread"));

    const double median = bench_quantile(distribution, 0.5);
    const double tail = bench_quantile(distribution, 0.99);
    const double spread = isinf(tail) ? tail : tail / (median > 0 ? median : (double)NAN);
    json_object_set_new(figures, "max", bench_json_figure(bench_quantile(distribution, 1)));
    json_object_set_new(figures, "spread", bench_json_figure(spread));
    json_object_set_new(figures, "too_few", too_few);
    return figures;
}

static void add_point(json_t *curve, bench_distribution *distribution, double share) {
    const double value = bench_quantile(distribution, share);
    if (isfinite(value))
        json_array_append_new(curve, json_pack("[ff]", share, value));
}

/* Even steps up to P90, then six to each further nine, as far as the samples reach. */
json_t *bench_curve_json(bench_distribution *distribution) {
    if (distribution->size == 0)
        return json_null();
    json_t *curve = json_array();
    for (int twentieth = 0; twentieth < 18; twentieth++)
        add_point(curve, distribution, twentieth / 20.0);
    for (int sixth = 6; pow(10, sixth / 6.0) <= distribution->count; sixth++)
        add_point(curve, distribution, 1 - pow(10, -sixth / 6.0));
    add_point(curve, distribution, 1);
    return curve;
}

/* ---- Confidence ---- */

/* For whole degrees of freedom this is a finite series in the angle whose tangent is t over their
 * root: Abramowitz and Stegun, 26.7.3 and 26.7.4. */
static double student_confidence(size_t degrees, double angle) {
    const bool is_odd = degrees % 2 == 1;
    const double cosine = cos(angle);
    double term = is_odd ? cosine : 1;
    double sum = 0;
    for (size_t power = degrees % 2; power + 2 <= degrees; power += 2) {
        sum += term;
        term *= cosine * cosine * (double)(power + 1) / (double)(power + 2);
    }
    return is_odd ? (angle + sin(angle) * sum) / M_PI_2 : sin(angle) * sum;
}

double bench_student_t(size_t degrees_of_freedom, double confidence) {
    double low = 0;
    double high = M_PI_2;
    for (int halving = 0; halving < 50; halving++) {
        const double middle = (low + high) / 2;
        if (student_confidence(degrees_of_freedom, middle) < confidence)
            low = middle;
        else
            high = middle;
    }
    return sqrt((double)degrees_of_freedom) * tan(low);
}

double bench_mean(const double *values, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    return sum / (double)count;
}

double bench_sum_of_squares(const double *values, size_t count) {
    const double mean = bench_mean(values, count);
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += (values[i] - mean) * (values[i] - mean);
    return sum;
}

bench_interval bench_slope(const double *x, const double *y, size_t count) {
    if (count < 3)
        return (bench_interval){NAN, NAN, NAN};
    const double mean_x = bench_mean(x, count);
    const double mean_y = bench_mean(y, count);
    const double squares_x = bench_sum_of_squares(x, count);
    double products = 0;
    for (size_t i = 0; i < count; i++)
        products += (x[i] - mean_x) * (y[i] - mean_y);

    const double slope = products / squares_x;
    const double residual = fmax(bench_sum_of_squares(y, count) - slope * products, 0);
    const double error = sqrt(residual / (double)(count - 2) / squares_x);
    const double margin = bench_student_t(count - 2, 0.95) * error;
    return (bench_interval){slope, slope - margin, slope + margin};
}
