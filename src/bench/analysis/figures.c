/* The figures that are sums and means. */
#include "bench/analysis/figures.h"

#include "bench/figure_names.h"

/* Of the values that are known. */
typedef struct tally {
    double count;
    double sum;
    double first;
    double last;
    double least;
    double most;
} tally;

static const tally no_values = {0, 0, NAN, NAN, NAN, NAN};

static void add(tally *values, double value) {
    if (isnan(value))
        return;
    if (values->count == 0)
        values->first = value;
    values->count++;
    values->sum += value;
    values->last = value;
    values->least = fmin(values->least, value);
    values->most = fmax(values->most, value);
}

static json_t *mean_of(tally values) {
    return bench_json_figure(bench_ratio(values.sum, values.count));
}

/* Takes over the group, and puts null in its place if there were no values behind it. */
static void put_group(json_t *figures, const char *name, tally values, json_t *group) {
    json_object_set(figures, name, values.count > 0 ? group : json_null());
    json_decref(group);
}

static void put_requests(json_t *figures, const bench_samples *samples) {
    json_int_t counts[BENCH_OUTCOMES] = {0};
    for (size_t i = 0; i < samples->request_count; i++)
        counts[samples->requests[i].outcome]++;
    const json_int_t ended = counts[BENCH_ANSWERED] + counts[BENCH_REFUSED] + counts[BENCH_FAILED];
    const double error_rate = bench_ratio((double)counts[BENCH_FAILED], (double)ended);
    const double per_ms = bench_ratio((double)counts[BENCH_ANSWERED], bench_elapsed_ms(samples));
    json_object_set_new(figures, "requests",
                        json_pack("{sI sI sI so so}", "count", ended, "failed",
                                  counts[BENCH_FAILED], "refused", counts[BENCH_REFUSED],
                                  "error_rate", bench_json_figure(error_rate), "per_second",
                                  bench_json_figure(1000 * per_ms)));
}

static void put_cache(json_t *figures, const bench_samples *samples) {
    tally input = no_values;
    tally cached = no_values;
    tally hits = no_values;
    for (size_t i = 0; i < samples->request_count; i++) {
        const bench_usage *usage = &samples->requests[i].usage;
        if (isnan(usage->cached_tokens) || isnan(usage->input_tokens))
            continue;
        add(&input, usage->input_tokens);
        add(&cached, usage->cached_tokens);
        add(&hits, usage->cached_tokens > 0);
    }
    put_group(figures, "cache", cached,
              json_pack("{so so}", "tokens", bench_json_figure(bench_ratio(cached.sum, input.sum)),
                        "requests", mean_of(hits)));
}

static void put_counts(json_t *figures, const bench_samples *samples) {
    tally input = no_values;
    tally output = no_values;
    tally drafted = no_values;
    tally accepted = no_values;
    tally scores = no_values;
    for (size_t i = 0; i < samples->request_count; i++) {
        const bench_request *request = &samples->requests[i];
        add(&input, request->usage.input_tokens);
        add(&output, request->usage.output_tokens);
        add(&drafted, request->usage.drafted_tokens);
        add(&accepted, request->usage.accepted_tokens);
        add(&scores, request->score);
    }
    put_requests(figures, samples);
    put_group(figures, "tokens", output,
              json_pack("{so so}", "input", mean_of(input), "output", mean_of(output)));
    put_group(figures, "drafts", drafted,
              json_pack("{sI so}", "count", (json_int_t)drafted.sum, "accepted",
                        bench_json_figure(bench_ratio(accepted.sum, drafted.sum))));
    put_cache(figures, samples);
    put_group(figures, "quality", scores,
              json_pack("{sI so}", "count", (json_int_t)scores.count, "score", mean_of(scores)));
}

static void put_sensor(json_t *figures, const char *name, tally values) {
    put_group(figures, name, values,
              json_pack("{so so so}", "mean", mean_of(values), "min",
                        bench_json_figure(values.least), "max", bench_json_figure(values.most)));
}

static void put_readings(json_t *figures, const bench_samples *samples) {
    tally memory = no_values;
    tally power = no_values;
    tally temperature = no_values;
    tally clock = no_values;
    for (size_t i = 0; i < samples->reading_count; i++) {
        const bench_reading *reading = &samples->readings[i].reading;
        add(&memory, reading->resident_mib);
        add(&power, reading->watts);
        add(&temperature, reading->celsius);
        add(&clock, reading->megahertz);
    }
    put_group(figures, "memory", memory,
              json_pack("{so so so}", "start", bench_json_figure(memory.first), "end",
                        bench_json_figure(memory.last), "max", bench_json_figure(memory.most)));
    put_sensor(figures, "power", power);
    put_sensor(figures, "temperature", temperature);
    put_sensor(figures, "clock", clock);
}

bool bench_put_figures(json_t *figures, json_t *curves, bench_samples *samples, double window_ms,
                       takt_arena *arena) {
    put_counts(figures, samples);
    if (!bench_put_latency(figures, curves, samples, arena) ||
        !bench_put_throughput(figures, samples, window_ms, arena))
        return false;
    put_readings(figures, samples);
    return true;
}
