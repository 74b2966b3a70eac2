#include "bench/speed.h"

#include <stdlib.h>

/* Room for the steps that the first streams take while the last is yet to be submitted. */
enum { HEAD_START_TOKENS = 30 };

static int by_value(const void *left, const void *right) {
    const double a = *(const double *)left;
    const double b = *(const double *)right;
    return (a > b) - (a < b);
}

bench_summary bench_summarize(bench_samples samples) {
    const double *values = samples.values;
    const size_t count = samples.count;
    qsort(samples.values, count, sizeof(double), by_value);
    return (bench_summary){(values[(count - 1) / 2] + values[count / 2]) / 2, values[0],
                           values[count - 1]};
}

static void add_sample(bench_samples *samples, double value) {
    samples->values[samples->count++] = value;
}

size_t bench_context_tokens(const bench_measure *decode, size_t decode_tokens) {
    const size_t head_start = decode->rows > 1 ? HEAD_START_TOKENS : 0;
    return decode->prompt_tokens + head_start + decode_tokens + 1;
}

/* Each prompt starts with another token than the last few, so none of it is kept from them. */
static takt_status submit(bench_run *run, size_t prompt_tokens, uint32_t max_tokens,
                          takt_request **request, takt_error *error) {
    takt_token *tokens = calloc(prompt_tokens, sizeof *tokens);
    if (!tokens)
        return takt_fail(error, TAKT_ERR_SYSTEM, "the system refused memory for a prompt");
    const size_t vocabulary = takt_model_get_info(run->model)->vocabulary_tokens;
    const size_t first = run->prompts_made++;
    for (size_t i = 0; i < prompt_tokens; i++)
        tokens[i] = (takt_token)((first + i * 7919) % vocabulary);

    takt_request_options options;
    takt_request_options_init(&options, sizeof options, NULL);
    options.tokens = tokens;
    options.token_count = prompt_tokens;
    options.max_tokens = max_tokens;
    options.ignore_eos = true;
    const takt_status status = takt_request_submit(run->model, &options, request, error);
    free(tokens);
    return status;
}

static takt_status next_event(const bench_run *run, takt_request *request, const takt_event **event,
                              takt_error *error) {
    takt_status status = TAKT_ERR_TIMEOUT;
    while (status == TAKT_ERR_TIMEOUT) {
        if (run->is_stopped())
            return takt_fail(error, TAKT_ERR_CANCELLED, "the benchmark was stopped");
        status = takt_request_next(request, 100, event, error);
    }
    return status;
}

/* The last stream is timed. The others started before it and outlast it, so that each of its steps
 * has a row from every one of them. */
static takt_status run_streams(bench_run *run, const bench_measure *decode, takt_request **requests,
                               takt_result *result, takt_error *error) {
    const size_t last = decode->rows - 1;
    for (size_t i = 0; i <= last; i++) {
        const uint32_t max_tokens = i == last ? (uint32_t)run->decode_tokens + 1 : TAKT_UNLIMITED;
        TAKT_TRY(submit(run, decode->prompt_tokens, max_tokens, &requests[i], error));
    }
    const takt_event *event = NULL;
    do {
        for (size_t i = 0; i <= last; i++) {
            TAKT_TRY(next_event(run, requests[i], &event, error));
            if (event->kind == TAKT_EVENT_END && i != last)
                return takt_fail(error, TAKT_ERR_CONTEXT, "a stream ended before it was timed");
        }
    } while (event->kind != TAKT_EVENT_END);
    *result = *event->result;
    return TAKT_OK;
}

static void add_measure(const bench_run *run, bench_measure *measure, double milliseconds,
                        double read_bytes, double multiply_adds) {
    const double seconds = milliseconds / 1e3;
    add_sample(&measure->milliseconds, milliseconds);
    add_sample(&measure->read_rate, run->rates.read_bytes_per_second);
    add_sample(&measure->multiply_rate, run->rates.multiply_adds_per_second);
    add_sample(&measure->read_share, read_bytes / seconds / run->rates.read_bytes_per_second);
    add_sample(&measure->multiply_share,
               multiply_adds / seconds / run->rates.multiply_adds_per_second);
}

takt_status bench_sample(bench_run *run, bench_measure *prefill, bench_measure *decode,
                         takt_error *error) {
    takt_rates_init(&run->rates, sizeof run->rates);
    TAKT_TRY(takt_model_measure_rates(run->model, &run->rates, error));

    takt_request *requests[BENCH_MAX_ROWS] = {0};
    takt_result result = {0};
    const takt_status status = run_streams(run, decode, requests, &result, error);
    for (size_t i = 0; i < decode->rows; i++)
        takt_request_cancel(requests[i]);
    for (size_t i = 0; i < decode->rows; i++)
        takt_request_free(requests[i]);
    TAKT_TRY(status);

    const takt_model_info *model = takt_model_get_info(run->model);
    const double prompt = (double)decode->prompt_tokens;
    const double rows = (double)decode->rows;
    const double mean_depth = prompt + (double)(run->decode_tokens + 1) / 2;
    add_measure(run, decode, result.decode_ms / (double)run->decode_tokens,
                (double)model->step_weight_bytes +
                    rows * mean_depth * (double)model->kv_token_bytes,
                rows * (double)(model->layer_weights + model->head_weights));
    if (prefill)
        add_measure(run, prefill, result.prefill_ms, (double)model->step_weight_bytes,
                    prompt * (double)model->layer_weights + (double)model->head_weights);
    return TAKT_OK;
}
