#include "tasks/drift.h"

#include <math.h>
#include <stdlib.h>

enum { LEAST_VALUES = 30 };

static int by_value(const void *a, const void *b) {
    const float first = *(const float *)a;
    const float second = *(const float *)b;
    return (first > second) - (first < second);
}

static size_t count_up_to(takt_sample_values sample, size_t from, float value) {
    while (from < sample.count && sample.values[from] <= value)
        from++;
    return from;
}

/* The largest gap between two cumulative distributions. Equal values are passed together. */
static double largest_gap(takt_sample_values a, takt_sample_values b) {
    double gap = 0;
    for (size_t in_a = 0, in_b = 0; in_a < a.count && in_b < b.count;) {
        const float value = fminf(a.values[in_a], b.values[in_b]);
        in_a = count_up_to(a, in_a, value);
        in_b = count_up_to(b, in_b, value);
        gap = fmax(gap, fabs((double)in_a / (double)a.count - (double)in_b / (double)b.count));
    }
    return gap;
}

/* The chance that Kolmogorov's distribution exceeds x. */
static double kolmogorov_tail(double x) {
    /* Below this the series is slow, and its sum is 1 to twelve digits. */
    if (x < 0.2)
        return 1;
    double sum = 0;
    for (int k = 1; k <= 40; k++)
        sum += (k % 2 ? 2 : -2) * exp(-2 * k * k * x * x);
    return fmin(fmax(sum, 0), 1);
}

takt_drift takt_drift_between(takt_recent *recent, takt_sample_values trained) {
    const size_t count = takt_min(recent->added_count, TAKT_RECENT_VALUES);
    if (count < LEAST_VALUES || trained.count == 0)
        return (takt_drift){NAN, NAN};
    qsort(recent->values, count, sizeof *recent->values, by_value);
    const double distance = largest_gap((takt_sample_values){recent->values, count}, trained);

    /* Stephens' correction makes the limit hold for small samples. */
    const double root = sqrt((double)(count * trained.count) / (double)(count + trained.count));
    return (takt_drift){distance, kolmogorov_tail((root + 0.12 + 0.11 / root) * distance)};
}
