#include "bench/analysis/trends.h"

#include <math.h>

#include "bench/figure_names.h"

#define MS_PER_HOUR 3.6e6

void bench_trend_add(bench_trend *trend, double at_ms, double amount, double units) {
    const double place = (at_ms - trend->start_ms) / (trend->end_ms - trend->start_ms);
    if (isnan(amount) || !(units > 0) || !(place >= 0))
        return;
    const size_t batch = (size_t)fmin(place * (double)BENCH_BATCHES, BENCH_BATCHES - 1);
    trend->sums[batch].count++;
    trend->sums[batch].times_ms += at_ms;
    trend->sums[batch].amount += amount;
    trend->sums[batch].units += units;
}

static bench_interval slope_per_ms(const bench_trend *trend, bool is_logarithmic) {
    double times_ms[BENCH_BATCHES];
    double values[BENCH_BATCHES];
    size_t count = 0;
    for (size_t i = 0; i < BENCH_BATCHES; i++) {
        if (trend->sums[i].count == 0)
            continue;
        const double value = trend->sums[i].amount / trend->sums[i].units;
        times_ms[count] = trend->sums[i].times_ms / trend->sums[i].count;
        values[count++] = is_logarithmic ? log(value) : value;
    }
    return bench_slope(times_ms, values, count);
}

static json_t *interval_json(const char *name, double estimate, double low, double high) {
    if (!isfinite(estimate) || !isfinite(high))
        return json_null();
    return json_pack("{sf sf sf}", name, estimate, "low", low, "high", high);
}

json_t *bench_trend_change_json(const bench_trend *trend) {
    const bench_interval slope = slope_per_ms(trend, true);
    const double ms = trend->end_ms - trend->start_ms;
    return interval_json("change", expm1(slope.estimate * ms), expm1(slope.low * ms),
                         expm1(slope.high * ms));
}

void bench_put_trends(json_t *figures, const bench_samples *samples) {
    if (samples->span_count == 0)
        return;
    bench_trend memory = {.start_ms = samples->spans[0].start_ms,
                          .end_ms = samples->spans[samples->span_count - 1].end_ms};
    bench_trend token_time = memory;

    /* A process that ended midway has not shown what its memory does over the whole time. */
    const size_t count = samples->reading_count;
    const bool has_lived = count > 0 && !isnan(samples->readings[count - 1].reading.resident_mib);
    for (size_t i = 0; has_lived && i < count; i++)
        bench_trend_add(&memory, samples->readings[i].at_ms,
                        samples->readings[i].reading.resident_mib, 1);
    const bench_interval drift = slope_per_ms(&memory, false);
    json_object_set_new(figures, "drift",
                        interval_json("slope", drift.estimate * MS_PER_HOUR,
                                      drift.low * MS_PER_HOUR, drift.high * MS_PER_HOUR));

    for (size_t i = 0; i < samples->request_count; i++) {
        const bench_request *request = &samples->requests[i];
        if (request->outcome != BENCH_ANSWERED)
            continue;
        const double units = isnan(request->usage.output_tokens) ? (double)request->arrival_count
                                                                 : request->usage.output_tokens;
        bench_trend_add(&token_time, request->end_ms, request->end_ms - request->intended_ms,
                        units);
    }
    json_object_set_new(figures, "slowdown", bench_trend_change_json(&token_time));
}
