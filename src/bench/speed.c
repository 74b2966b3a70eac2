#include "bench/speed.h"

#include <stdlib.h>

#include "base/os.h"

/* Room for the steps that the first streams take while the last is yet to be submitted. */
enum { HEAD_START_TOKENS = 30, MOST_ATTEMPTS = 100 };

static void add_sample(bench_rounds *samples, double value) {
    samples->values[samples->count++] = value;
}

size_t bench_context_tokens(const bench_speed *decode, size_t decode_tokens) {
    const size_t head_start = decode->rows > 1 ? HEAD_START_TOKENS : 0;
    return decode->prompt_tokens + head_start + decode_tokens + 1;
}

/* Each prompt starts with another token than the last few, so none of it is kept from them. */
static takt_status submit(bench_speed_run *run, size_t prompt_tokens, uint32_t max_tokens,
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
    options.draft_depth = 0;
    const takt_status status = takt_request_submit(run->model, &options, request, error);
    free(tokens);
    return status;
}

static takt_status next_event(const bench_speed_run *run, takt_request *request,
                              const takt_event **event, takt_error *error) {
    takt_status status = TAKT_ERR_TIMEOUT;
    while (status == TAKT_ERR_TIMEOUT) {
        if (run->is_stopped())
            return takt_fail(error, TAKT_ERR_CANCELLED, "the benchmark was stopped");
        status = takt_request_next(request, 100, event, error);
    }
    return status;
}

/* Streams that run together. The last is the one that is timed. */
typedef struct stream_set {
    size_t count;
    takt_request *requests[BENCH_MAX_ROWS];
    double submitted_ms[BENCH_MAX_ROWS];
    takt_result results[BENCH_MAX_ROWS];
} stream_set;

static takt_status run_streams(bench_speed_run *run, size_t prompt_tokens, stream_set *set,
                               takt_error *error) {
    const size_t last = set->count - 1;
    for (size_t i = 0; i <= last; i++) {
        const uint32_t max_tokens = i == last ? (uint32_t)run->decode_tokens + 1 : TAKT_UNLIMITED;
        set->submitted_ms[i] = takt_milliseconds(takt_os_now_ns());
        TAKT_TRY(submit(run, prompt_tokens, max_tokens, &set->requests[i], error));
    }
    /* All are read in turn, so that none is paused. */
    const takt_event *event = NULL;
    do {
        for (size_t i = 0; i <= last; i++)
            TAKT_TRY(next_event(run, set->requests[i], &event, error));
    } while (event->kind != TAKT_EVENT_END);

    for (size_t i = 0; i <= last; i++)
        takt_request_cancel(set->requests[i]);
    for (size_t i = 0; i <= last; i++) {
        do
            TAKT_TRY(next_event(run, set->requests[i], &event, error));
        while (event->kind != TAKT_EVENT_END);
        set->results[i] = *event->result;
    }
    return TAKT_OK;
}

static double last_token_ms(const stream_set *set, size_t i) {
    return set->submitted_ms[i] + set->results[i].prefill_ms + set->results[i].decode_ms;
}

/* Whether each of the timed stream's steps had a row from every other. */
static bool kept_together(const stream_set *set) {
    for (size_t i = 0; i + 1 < set->count; i++)
        if (set->results[i].finish != TAKT_FINISH_CANCELLED &&
            last_token_ms(set, i) < last_token_ms(set, set->count - 1))
            return false;
    return true;
}

/* If this thread is held up between submissions, the first streams may run out of context. */
static takt_status time_streams(bench_speed_run *run, const bench_speed *decode,
                                takt_result *result, takt_error *error) {
    for (size_t attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        stream_set set = {decode->rows};
        const takt_status status = run_streams(run, decode->prompt_tokens, &set, error);
        for (size_t i = 0; i < set.count; i++)
            takt_request_free(set.requests[i]);
        TAKT_TRY(status);
        *result = set.results[set.count - 1];
        if (kept_together(&set))
            return TAKT_OK;
    }
    return takt_fail(error, TAKT_ERR_BUSY, "the machine is too busy to start %zu streams together",
                     decode->rows);
}

static void add_measure(const bench_speed_run *run, bench_speed *measure, double milliseconds,
                        double read_bytes, double multiply_adds) {
    const double seconds = milliseconds / 1e3;
    add_sample(&measure->milliseconds, milliseconds);
    add_sample(&measure->read_rate, run->rates.read_bytes_per_second);
    add_sample(&measure->multiply_rate, run->rates.multiply_adds_per_second);
    add_sample(&measure->read_share, read_bytes / seconds / run->rates.read_bytes_per_second);
    add_sample(&measure->multiply_share,
               multiply_adds / seconds / run->rates.multiply_adds_per_second);
}

takt_status bench_sample_speed(bench_speed_run *run, bench_speed *prefill, bench_speed *decode,
                               takt_error *error) {
    takt_rates_init(&run->rates, sizeof run->rates);
    TAKT_TRY(takt_model_measure_rates(run->model, &run->rates, error));

    takt_result result = {0};
    TAKT_TRY(time_streams(run, decode, &result, error));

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
