/* Tokenizes a request's prompt, and lets it in or refuses it. */
#include "engine/submit.h"

#include "engine/forecast.h"
#include "engine/gpu.h"
#include "engine/holdings.h"
#include "engine/line.h"
#include "engine/options.h"
#include "engine/picture.h"
#include "engine/prompt.h"
#include "engine/request_options.h"

/* What only our own callers can ask for. */
typedef struct extras {
    takt_candidates candidates;
    bool is_uncached;
    takt_hearing hearing;
} extras;

/* ---- A place ---- */

static bool would_start_at_once(const takt_model *model, int32_t priority) {
    size_t ahead = 0;
    bool overtakes = false;
    for (size_t i = 0; i < model->line_count; i++) {
        ahead += model->line[i]->options.priority >= priority;
        overtakes |= model->line[i]->options.priority < priority;
    }
    return overtakes && ahead < model->plan.streams;
}

static bool admits(const takt_model *model, int32_t priority) {
    return model->open_count < model->plan.streams + model->queue_requests ||
           would_start_at_once(model, priority);
}

bool takt_model_has_place(takt_model *model, int32_t priority) {
    takt_mutex_lock(&model->runtime->mutex);
    const bool has_place = admits(model, priority);
    takt_mutex_unlock(&model->runtime->mutex);
    return has_place;
}

static takt_status find_place(takt_model *model, int32_t priority, takt_request **place,
                              takt_error *error) {
    if (admits(model, priority)) {
        for (size_t i = 0; i < model->place_count; i++) {
            *place = &model->places[i];
            if ((*place)->shared.state == TAKT_REQUEST_FREE && !takt_is_in_step(*place))
                return TAKT_OK;
        }
    }
    return takt_fail(error, TAKT_ERR_BUSY,
                     "every stream is taken (the model has %u), and the queue of %zu is full",
                     model->plan.streams, model->queue_requests);
}

static void keep_options(takt_request *request, const takt_request_options *options) {
    request->options = *options;
    request->options.logit_bias = request->logit_bias;
    for (size_t i = 0; i < options->logit_bias_count; i++)
        request->logit_bias[i] = options->logit_bias[i];

    request->options.pictures = request->pictures;
    for (size_t i = 0; i < options->picture_count; i++) {
        request->pictures[i] = options->pictures[i];
        atomic_fetch_add(&request->pictures[i]->references, 1);
    }

    request->options.stop = request->stops;
    for (size_t i = 0; i < options->stop_count; i++) {
        memcpy(request->stop_bytes[i], options->stop[i].bytes, options->stop[i].size);
        request->stops[i] = (takt_text){request->stop_bytes[i], options->stop[i].size};
    }
    request->options.reuse_reply &=
        !takt_wants_logprobs(options) && options->score_from == TAKT_UNLIMITED && !options->pin;
}

/* To the scheduler it is a request for one token, which the last row then ends without giving. */
static void prepare_readout(takt_request *request, takt_candidates candidates) {
    request->options.max_tokens = 1;
    request->options.draft_depth = 0;
    request->options.reuse_reply = false;
    if (request->options.pooling == TAKT_POOLING_MEAN)
        request->options.score_from = 1;
    if (candidates.count == 0)
        memset(request->embedding, 0, sizeof request->embedding);
    for (size_t i = 0; i < candidates.count; i++)
        request->candidates[i].token = candidates.tokens[i];
}

/* The prompt is the model's. */
static void fill_place(takt_request *request, const takt_request_options *options, size_t count,
                       extras extra, uint64_t submitted_ns) {
    takt_model *model = request->model;
    keep_options(request, options);
    request->hearing = extra.hearing;
    request->candidate_count = extra.candidates.count;
    if (takt_is_readout(request))
        prepare_readout(request, extra.candidates);
    request->prompt_count = count;
    request->arrival = model->arrivals++;
    request->submitted_ns = submitted_ns;
    request->submitted_step = model->stats.steps;
    request->deadline_ns = takt_time_after(submitted_ns, options->deadline_ms);

    takt_sequence *sequence = &request->sequence;
    sequence->scope = options->cache_scope;
    sequence->is_uncached = extra.is_uncached;
    sequence->token_count = count;
    memcpy(sequence->tokens, model->prompt, count * sizeof(takt_token));

    const size_t first_event = takt_min(request->options.score_from, count);
    const takt_answer answer =
        takt_answer_after(model->tokenizer.bpe, sequence->tokens, count, &request->options);
    request->progress = (takt_request_progress){.position = first_event, .answer = answer};
    takt_format_begin(&request->progress.cursor, request->format, answer.part);
    request->draft = (takt_draft){0};
    request->reader = (takt_request_reader){.position = first_event, .answer = answer};
    request->shared = (takt_request_shared){
        .result = {.prompt_tokens = (uint32_t)count, .seed = options->seed},
        .published_position = first_event,
        .released_position = first_event,
        .standing = options->priority,
    };
}

/* ---- Admission ---- */

static bool reuse_reply(takt_request *request, uint64_t now_ns) {
    takt_model *model = request->model;
    takt_result *result = &request->shared.result;
    request->reply_key = takt_reply_key(&request->sequence, &request->options);
    if (!takt_reply_reuse(&model->replies, request->reply_key, &request->sequence, result, now_ns))
        return false;
    result->reused_reply = true;
    result->cached_tokens = result->prompt_tokens;
    result->generated_tokens = (uint32_t)(request->sequence.token_count - request->prompt_count);
    result->prefill_ms = takt_milliseconds(now_ns - request->submitted_ns);
    request->shared.published_position = request->sequence.token_count;
    request->shared.state = TAKT_REQUEST_ENDED;
    model->stats.reused_replies++;
    model->stats.prompt_tokens += result->prompt_tokens;
    model->stats.cached_tokens += result->prompt_tokens;
    takt_line_release(request, now_ns);
    takt_line_announce(request);
    return true;
}

/* Each stream is left a state, so the first in line can always have one. */
static takt_status check_pinned_states(const takt_model *model, takt_error *error) {
    size_t pinned = takt_states_pinned_count(&model->states);
    for (size_t i = 0; i < model->line_count; i++) {
        const takt_request *other = model->line[i];
        pinned += other->options.pin && other->sequence.computed_count < other->prompt_count;
    }
    if (model->states.count == 0 || model->plan.streams + pinned < model->states.count)
        return TAKT_OK;
    return takt_fail(error, TAKT_ERR_BUDGET,
                     "a pinned prompt needs a kept state, and the model's %zu are taken",
                     model->states.count - model->plan.streams);
}

static takt_status check_pin(const takt_request *request, takt_error *error) {
    const takt_model *model = request->model;
    TAKT_TRY(check_pinned_states(model, error));
    const size_t spare = model->pages.page_count - takt_pages_for(model->plan.context_tokens) -
                         model->pages.pinned_count - model->pages_to_pin;
    if (takt_pages_for(request->prompt_count) <= spare)
        return TAKT_OK;
    return takt_fail(error, TAKT_ERR_BUDGET,
                     "the prompt to pin has %zu tokens, but the pool has room for %zu beside a "
                     "whole context",
                     request->prompt_count, spare * TAKT_PAGE_TOKENS);
}

/* Refusals run no step, so rates from a bad spell could otherwise be believed for ever. */
static bool is_time_to_measure(takt_model *model, uint64_t now_ns) {
    const uint64_t patience_ns = 10000 * TAKT_NS_PER_MS;
    if (model->refusing_since_ns == 0)
        model->refusing_since_ns = now_ns;
    if (now_ns - model->refusing_since_ns < patience_ns)
        return false;
    model->refusing_since_ns = 0;
    takt_step_cost_doubt(&model->cost);
    return true;
}

static takt_status check_deadline(const takt_request *request, uint64_t now_ns, takt_error *error) {
    const double forecast_ms = takt_milliseconds(now_ns - request->submitted_ns) +
                               takt_forecast_first_token_ns(request, now_ns) / 1e6;
    if (forecast_ms < request->options.deadline_ms || is_time_to_measure(request->model, now_ns))
        return TAKT_OK;
    return takt_fail(error, TAKT_ERR_DEADLINE,
                     "the first token would take about %.1f ms, but the deadline is in %u",
                     forecast_ms, request->options.deadline_ms);
}

/* Under the runtime's mutex. The place stays free unless this succeeds. */
static takt_status admit(takt_request *request, takt_error *error) {
    takt_model *model = request->model;
    const uint64_t now_ns = model->runtime->now_ns();
    if (request->options.reuse_reply && reuse_reply(request, now_ns))
        return TAKT_OK;

    takt_caches_expire(model, now_ns);
    request->shared.expected_cached_tokens = takt_cached_tokens(request);
    if (request->options.pin)
        TAKT_TRY(check_pin(request, error));
    if (request->deadline_ns != TAKT_NEVER)
        TAKT_TRY(check_deadline(request, now_ns, error));
    takt_line_join(request);
    return TAKT_OK;
}

/* ---- The whole ---- */

/* Under the model's submit mutex. */
static takt_status enter(takt_model *model, const takt_request_options *options, extras extra,
                         uint64_t submitted_ns, takt_request **out, takt_error *error) {
    if (takt_gpu_is_lost(model))
        return takt_fail_lost(error, model->runtime->gpu);
    size_t count = 0;
    TAKT_TRY(takt_prompt_tokenize(model, options, &count, error));
    takt_compiled_format *format = NULL;
    if (options->format != TAKT_FORMAT_TEXT)
        TAKT_TRY(takt_format_hold(&model->formats, options->format, options->format_source, &format,
                                  error));

    takt_mutex_lock(&model->runtime->mutex);
    takt_request *request = NULL;
    takt_status status = find_place(model, options->priority, &request, error);
    if (status == TAKT_OK) {
        request->format = format;
        fill_place(request, options, count, extra, submitted_ns);
        status = admit(request, error);
        for (size_t i = 0; i < options->picture_count && status != TAKT_OK; i++)
            takt_picture_let_go(request->pictures[i]);
    }
    if (status == TAKT_OK) {
        model->open_count++;
        atomic_fetch_add(&model->references, 1);
        *out = request;
    } else {
        takt_format_let_go(format);
    }
    takt_mutex_unlock(&model->runtime->mutex);
    return status;
}

/* The options have been checked. */
static takt_status submit(takt_model *model, const takt_request_options *options, extras extra,
                          takt_request **out, takt_error *error) {
    /* A deadline counts the wait for other callers' prompts. */
    const uint64_t submitted_ns = model->runtime->now_ns();
    takt_mutex_lock(&model->submit_mutex);
    const takt_status status = enter(model, options, extra, submitted_ns, out, error);
    takt_mutex_unlock(&model->submit_mutex);
    return status;
}

takt_status takt_request_submit(takt_model *model, const takt_request_options *options,
                                takt_request **out, takt_error *error) {
    TAKT_REQUIRE(out, error);
    *out = NULL;
    TAKT_REQUIRE(model, error);
    TAKT_REQUIRE(options, error);
    takt_request_options known;
    takt_chat chat;
    TAKT_TRY(takt_request_options_read(model, options, &known, &chat, error));
    return submit(model, &known, (extras){0}, out, error);
}

takt_status takt_request_submit_among(takt_model *model, const takt_request_options *options,
                                      takt_candidates candidates, takt_request **out,
                                      takt_error *error) {
    takt_request_options known;
    takt_chat chat;
    TAKT_TRY(takt_request_options_read(model, options, &known, &chat, error));
    return submit(model, &known, (extras){.candidates = candidates}, out, error);
}

takt_status takt_request_submit_uncached(takt_model *model, const takt_request_options *options,
                                         const takt_hearing *hearing, takt_request **out,
                                         takt_error *error) {
    const extras extra = {.is_uncached = true, .hearing = hearing ? *hearing : (takt_hearing){0}};
    return submit(model, options, extra, out, error);
}

takt_status takt_model_prepare_format(takt_model *model, takt_format format, takt_text source,
                                      takt_error *error) {
    TAKT_REQUIRE(model, error);
    TAKT_REQUIRE(source.bytes, error);
    TAKT_TRY(
        takt_check_range("the format", format, TAKT_FORMAT_JSON_SCHEMA, TAKT_FORMAT_CALLS, error));

    takt_mutex_lock(&model->submit_mutex);
    takt_compiled_format *compiled = NULL;
    const takt_status status = takt_format_hold(&model->formats, format, source, &compiled, error);
    takt_format_let_go(compiled);
    takt_mutex_unlock(&model->submit_mutex);
    return status;
}
