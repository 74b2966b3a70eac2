/* The real scheduler and a tiny model, stepped by hand on a clock that the test controls. */
#ifndef TAKT_TESTS_SIMULATION_H
#define TAKT_TESTS_SIMULATION_H

#include <math.h>

#include "engine/scheduler.h"
#include "tiny_model.h"

static uint64_t simulated_ns;
/* How many times slower than usual the simulated machine is. */
static double slowness;

static inline uint64_t read_simulated_clock(void) {
    return simulated_ns;
}

static inline void pass_ms(double milliseconds) {
    simulated_ns += (uint64_t)(milliseconds * 1e6);
}

static inline takt_model_options simulated_options(uint32_t streams, uint32_t kv_tokens) {
    takt_model_options options;
    takt_model_options_init(&options, sizeof options);
    options.context_tokens = 512;
    options.streams = streams;
    options.queue_requests = 16;
    options.kv_tokens = kv_tokens;
    options.touch_kv = true;
    return options;
}

static inline takt_model *begin_simulation(takt_model_options options, uint32_t step_ms) {
    takt_runtime *runtime = start_runtime(1, 0);
    takt_model *model = load_or_fail(runtime, tiny_model_path, &options);
    takt_runtime_remove_model(runtime, model);
    runtime->now_ns = read_simulated_clock;
    runtime->step_ns = step_ms * TAKT_NS_PER_MS;
    takt_runtime_free(runtime);
    slowness = 1;
    return model;
}

static inline void end_simulation(takt_model *model) {
    takt_runtime_add_model(model->runtime, model);
    takt_model_free(model);
}

/* Returns the step's time. The layers take 10 ms to read and 2 for a row's arithmetic, and the head
 * a fifth of that. */
static inline double end_step(takt_model *model) {
    takt_step *step = &model->step;
    takt_prepare_step(model);
    double attention_ms = 0;
    double logit_rows = 0;
    for (size_t i = 0; i < step->row_count; i++) {
        attention_ms += slowness * 0.002 * (step->rows[i].position + 1);
        logit_rows += step->rows[i].wants_logits;
    }
    const double layers_ms = fmax(10, 2 * (double)step->row_count);
    const double head_ms = logit_rows > 0 ? fmax(10, 2 * logit_rows) / 5 : 0;
    const double milliseconds = attention_ms + slowness * (layers_ms + head_ms);
    takt_run_step(model);
    step->attention_ns = (uint64_t)(attention_ms * 1e6);
    pass_ms(milliseconds);
    takt_publish_step(model);
    return milliseconds;
}

/* 0 if there was nothing to do. */
static inline double take_step(takt_model *model) {
    return takt_schedule_step(model) ? end_step(model) : 0;
}

static inline void take_steps(takt_model *model, size_t count) {
    for (size_t i = 0; i < count; i++)
        take_step(model);
}

static inline takt_stats stats_of(takt_model *model) {
    takt_stats stats;
    takt_stats_init(&stats, sizeof stats);
    assert_int_equal(takt_model_get_stats(model, &stats, NULL), TAKT_OK);
    return stats;
}

/* A request, and all that has been read of it. */
typedef struct client {
    takt_request *request;
    size_t event_count;
    uint64_t digest; /* Of every token, logprob and byte of text. */
    bool has_ended;
    takt_result result;
} client;

static inline void digest_bytes(client *reader, const void *bytes, size_t size) {
    for (size_t i = 0; i < size; i++)
        reader->digest = (reader->digest ^ ((const uint8_t *)bytes)[i]) * 0x100000001B3 + 1;
}

/* Reads the events that are ready, and frees the request after its last. */
static inline void read_events(client *reader) {
    const takt_event *event = NULL;
    while (!reader->has_ended && takt_request_next(reader->request, 0, &event, NULL) == TAKT_OK) {
        digest_bytes(reader, &event->token, sizeof event->token);
        digest_bytes(reader, &event->logprob, sizeof event->logprob);
        digest_bytes(reader, event->top, event->top_count * sizeof *event->top);
        digest_bytes(reader, event->text.bytes, event->text.size);
        reader->has_ended = event->kind == TAKT_EVENT_END;
        reader->event_count += !reader->has_ended;
        if (reader->has_ended) {
            reader->result = *event->result;
            takt_request_free(reader->request);
        }
    }
}

static inline client connect_client(takt_model *model, const takt_request_options *options) {
    return (client){.request = submit(model, options)};
}

static inline void run_to_end(takt_model *model, client *reader) {
    for (read_events(reader); !reader->has_ended; read_events(reader))
        assert_true(take_step(model) > 0);
}

static inline client run_client(takt_model *model, const takt_request_options *options) {
    client reader = connect_client(model, options);
    run_to_end(model, &reader);
    return reader;
}

enum { TOPICS = 16, TOPIC_TOKENS = 512 };

/* Its prompt is the start of one of a few texts, which differ from their first token on. */
static inline takt_request_options topic_request(size_t topic, size_t prompt_tokens,
                                                 uint32_t max_tokens) {
    static takt_token topics[TOPICS][TOPIC_TOKENS];
    random_state chance = {topic};
    topics[topic][0] = (takt_token)(3 + topic);
    for (size_t i = 1; i < TOPIC_TOKENS; i++)
        topics[topic][i] = (takt_token)(3 + random_below(&chance, 256));
    takt_request_options options = tiny_request(NULL, max_tokens);
    options.tokens = topics[topic];
    options.token_count = prompt_tokens;
    options.top_logprobs = 2;
    options.draft_depth = 0;
    return options;
}

#endif
