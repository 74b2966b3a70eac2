/* The five rates. A failed request's time counts in them, and its tokens do not. */
#include "bench/analysis/figures.h"
#include "bench/figure_names.h"

typedef struct totals {
    double tokens; /* NAN if the target did not count them. */
    double steps;
    double request_ms;
    double served_ms; /* The part of that after the queue. */
    double decoded_tokens;
    double decoding_ms;
    bench_distribution arrivals; /* Their times, each counted once for each of its tokens. */
} totals;

static void add_request(totals *sums, const bench_request *request) {
    sums->request_ms += request->end_ms - request->intended_ms;
    if (!bench_has_tokens(request) || request->arrival_count == 0)
        return;
    const bench_arrival *first = request->arrivals;
    const bench_arrival *last = first + request->arrival_count - 1;
    for (const bench_arrival *arrival = first; arrival <= last; arrival++) {
        sums->tokens += arrival->tokens;
        sums->decoded_tokens += arrival > first ? arrival->tokens : 0;
        bench_distribution_add(&sums->arrivals, arrival->at_ms, arrival->tokens);
    }
    sums->steps += (double)request->arrival_count;
    sums->decoding_ms += last->at_ms - first->at_ms;
    /* fmax() passes over a prefill time that is not known. */
    sums->served_ms +=
        request->end_ms - fmax(request->sent_ms, first->at_ms - request->usage.prefill_ms);
}

static double peak_tokens(const bench_distribution *arrivals, double window_ms) {
    double most = 0;
    double within = 0;
    size_t oldest = 0;
    for (size_t i = 0; i < arrivals->size; i++) {
        within += arrivals->samples[i].count;
        while (oldest < i &&
               arrivals->samples[i].value - arrivals->samples[oldest].value >= window_ms)
            within -= arrivals->samples[oldest++].count;
        most = fmax(most, within);
    }
    return most;
}

static double window_peak(const totals *sums, const bench_samples *samples, double window_ms) {
    for (size_t i = 0; i < samples->span_count; i++)
        if (samples->spans[i].end_ms - samples->spans[i].start_ms >= window_ms)
            return bench_ratio(peak_tokens(&sums->arrivals, window_ms), window_ms);
    return (double)NAN;
}

/* Over the second half of the time at full load: after any boost, and before the load falls. */
static double sustained(const totals *sums, const bench_samples *samples) {
    double half_ms = 0;
    for (size_t i = 0; i < samples->span_count; i++)
        half_ms += (samples->spans[i].full_until_ms - samples->spans[i].start_ms) / 2;

    const bench_distribution *arrivals = &sums->arrivals;
    double tokens = 0;
    double to_skip_ms = half_ms;
    size_t next = 0;
    for (size_t i = 0; i < samples->span_count; i++) {
        const bench_span *span = &samples->spans[i];
        const double from_ms = span->start_ms + to_skip_ms;
        for (; next < arrivals->size && arrivals->samples[next].value <= span->full_until_ms;
             next++)
            tokens += arrivals->samples[next].value >= from_ms ? arrivals->samples[next].count : 0;
        to_skip_ms = fmax(from_ms - span->full_until_ms, 0);
    }
    return bench_ratio(tokens, half_ms);
}

static json_t *per_second(double per_ms) {
    return bench_json_figure(1000 * per_ms);
}

bool bench_put_throughput(json_t *figures, const bench_samples *samples, double window_ms,
                          takt_arena *arena) {
    totals sums = {0};
    if (!bench_distribution_reserve(&sums.arrivals, bench_count_arrivals(samples), arena))
        return false;
    for (size_t i = 0; i < samples->request_count; i++)
        add_request(&sums, &samples->requests[i]);
    bench_distribution_sort(&sums.arrivals);

    const double elapsed_ms = bench_elapsed_ms(samples);
    json_object_set_new(figures, "steps",
                        json_pack("{so so so}", "streams",
                                  bench_json_figure(bench_ratio(sums.served_ms, elapsed_ms)),
                                  "tokens", bench_json_figure(bench_ratio(sums.tokens, sums.steps)),
                                  "per_second",
                                  per_second(bench_ratio(sums.steps, sums.served_ms))));
    if (isnan(sums.tokens)) {
        json_object_set_new(figures, "throughput", json_null());
        return true;
    }
    json_t *rates = json_object();
    json_object_set_new(rates, "window_peak", per_second(window_peak(&sums, samples, window_ms)));
    json_object_set_new(rates, "end_to_end", per_second(bench_ratio(sums.tokens, sums.request_ms)));
    json_object_set_new(rates, "sustained", per_second(sustained(&sums, samples)));
    json_object_set_new(rates, "single_stream",
                        per_second(bench_ratio(sums.decoded_tokens, sums.decoding_ms)));
    json_object_set_new(rates, "aggregate", per_second(bench_ratio(sums.tokens, elapsed_ms)));
    json_object_set_new(figures, "throughput", rates);
    return true;
}
