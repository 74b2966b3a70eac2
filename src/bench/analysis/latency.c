/* The distributions of a case's times. */
#include "bench/analysis/figures.h"

/* Every reply ends a little after its last token. From this long on, that counts as a gap. */
#define NOTABLE_SILENCE_MS 250.0

typedef enum part { QUEUE, PREFILL, TTFT, TOTAL, RECOVERY, TOKEN, GAP, JITTER, PARTS } part;

static const struct {
    const char *name;
    bool is_by_arrival; /* Otherwise a request has at most one sample. */
    bool has_curve;
} parts[PARTS] = {
    [QUEUE] = {"queue"},
    [PREFILL] = {"prefill"},
    [TTFT] = {"ttft", .has_curve = true},
    [TOTAL] = {"total", .has_curve = true},
    [RECOVERY] = {"recovery"},
    [TOKEN] = {"token", .is_by_arrival = true, .has_curve = true},
    [GAP] = {"gap", .is_by_arrival = true, .has_curve = true},
    [JITTER] = {"jitter", .is_by_arrival = true},
};

static void add_first_token(bench_distribution *times, const bench_request *request) {
    if (request->arrival_count == 0) {
        if (request->outcome == BENCH_FAILED)
            bench_distribution_add(&times[TTFT], INFINITY, 1);
        return;
    }
    const double ttft_ms = request->arrivals[0].at_ms - request->intended_ms;
    bench_distribution_add(&times[TTFT], ttft_ms, 1);
    if (isnan(request->usage.prefill_ms))
        return;
    bench_distribution_add(&times[PREFILL], request->usage.prefill_ms, 1);
    bench_distribution_add(&times[QUEUE], fmax(ttft_ms - request->usage.prefill_ms, 0), 1);
}

static void add_later_tokens(bench_distribution *times, const bench_request *request) {
    const bench_arrival *arrivals = request->arrivals;
    double owed_ms = 0; /* A chunk that only began a token leaves its time to the next. */
    double previous_token_ms = NAN;
    for (size_t i = 1; i < request->arrival_count; i++) {
        const double gap_ms = arrivals[i].at_ms - arrivals[i - 1].at_ms;
        bench_distribution_add(&times[GAP], gap_ms, 1);
        owed_ms += gap_ms;
        if (arrivals[i].tokens == 0)
            continue;
        const double token_ms = owed_ms / arrivals[i].tokens;
        bench_distribution_add(&times[TOKEN], token_ms, arrivals[i].tokens);
        bench_distribution_add(&times[JITTER], fabs(token_ms - previous_token_ms), 1);
        previous_token_ms = token_ms;
        owed_ms = 0;
    }
}

static void add_end(bench_distribution *times, const bench_request *request) {
    if (request->outcome == BENCH_FAILED)
        bench_distribution_add(&times[TOTAL], INFINITY, 1);
    else if (request->outcome != BENCH_INTERRUPTED)
        bench_distribution_add(&times[TOTAL], request->end_ms - request->intended_ms, 1);

    /* A stream that freezes for good, or before its end, has no next token to show it. */
    if (request->arrival_count == 0)
        return;
    const bench_arrival *last = &request->arrivals[request->arrival_count - 1];
    const double silence_ms = request->end_ms - last->at_ms;
    const double notable_ms = request->outcome == BENCH_FAILED ? 0 : NOTABLE_SILENCE_MS;
    if (silence_ms >= notable_ms)
        bench_distribution_add(&times[GAP], silence_ms, 1);
}

/* On a clock that stands still while other cases have their turns. */
static double case_time_ms(const bench_samples *samples, double at_ms) {
    double time_ms = 0;
    for (size_t i = 0; i < samples->span_count && samples->spans[i].start_ms < at_ms; i++)
        time_ms += fmin(at_ms, samples->spans[i].end_ms) - samples->spans[i].start_ms;
    return time_ms;
}

static double last_sign_of_life_ms(const bench_request *request) {
    const size_t count = request->arrival_count;
    return count > 0 ? request->arrivals[count - 1].at_ms : request->intended_ms;
}

/* An outage lasts from a failed request's last sign of life until the first token of a request that
 * goes on to succeed. */
static bool add_recoveries(bench_distribution *recoveries, const bench_samples *samples,
                           takt_arena *arena) {
    bench_distribution failures;
    bench_distribution successes;
    if (!bench_distribution_reserve(&failures, samples->request_count, arena) ||
        !bench_distribution_reserve(&successes, samples->request_count, arena))
        return false;
    for (size_t i = 0; i < samples->request_count; i++) {
        const bench_request *request = &samples->requests[i];
        if (request->outcome == BENCH_FAILED)
            bench_distribution_add(&failures, last_sign_of_life_ms(request), 1);
        if (request->outcome == BENCH_ANSWERED && request->arrival_count > 0)
            bench_distribution_add(&successes, request->arrivals[0].at_ms, 1);
    }
    bench_distribution_sort(&failures);
    bench_distribution_sort(&successes);

    size_t success = 0;
    double recovered_ms = -INFINITY;
    for (size_t i = 0; i < failures.size; i++) {
        const double failed_ms = failures.samples[i].value;
        if (failed_ms < recovered_ms)
            continue;
        while (success < successes.size && successes.samples[success].value <= failed_ms)
            success++;
        recovered_ms =
            success < successes.size ? successes.samples[success].value : (double)INFINITY;
        const double outage_ms =
            case_time_ms(samples, recovered_ms) - case_time_ms(samples, failed_ms);
        bench_distribution_add(recoveries, isinf(recovered_ms) ? recovered_ms : outage_ms, 1);
    }
    return true;
}

bool bench_put_latency(json_t *figures, json_t *curves, bench_samples *samples, takt_arena *arena) {
    const size_t arrival_count = bench_count_arrivals(samples);
    bench_distribution times[PARTS];
    for (size_t i = 0; i < PARTS; i++)
        if (!bench_distribution_reserve(
                &times[i], parts[i].is_by_arrival ? arrival_count : samples->request_count, arena))
            return false;
    for (size_t i = 0; i < samples->request_count; i++) {
        add_first_token(times, &samples->requests[i]);
        add_later_tokens(times, &samples->requests[i]);
        add_end(times, &samples->requests[i]);
    }
    if (!add_recoveries(&times[RECOVERY], samples, arena))
        return false;

    for (size_t i = 0; i < PARTS; i++) {
        json_object_set_new(figures, parts[i].name, bench_distribution_json(&times[i]));
        if (curves && parts[i].has_curve)
            json_object_set_new(curves, parts[i].name, bench_curve_json(&times[i]));
    }
    json_object_set_new(figures, "neighbour", bench_distribution_json(&samples->wakeups));
    if (curves)
        json_object_set_new(curves, "neighbour", bench_curve_json(&samples->wakeups));
    return true;
}
