/* A request, from its caller's side. */
#include "engine/options.h"
#include "engine/request_options.h"

static takt_status copy_tokens(takt_model *model, const takt_request_options *options,
                               size_t *count, takt_error *error) {
    const double last_token = (double)model->config.shape.vocabulary - 1;
    *count = options->token_count;
    for (size_t i = 0; i < takt_min(*count, model->plan.context_tokens); i++) {
        TAKT_TRY(takt_check_range("a prompt token", options->tokens[i], 0, last_token, error));
        model->prompt[i] = options->tokens[i];
    }
    return TAKT_OK;
}

/* Leaves the prompt's tokens in the model's `prompt`. */
static takt_status tokenize_prompt(takt_model *model, const takt_request_options *options,
                                   size_t *count, takt_error *error) {
    takt_tokenizer *tokenizer = &model->tokenizer;
    const size_t context = model->plan.context_tokens;
    takt_status status = TAKT_OK;
    if (options->tokens)
        status = copy_tokens(model, options, count, error);
    else if (options->chat)
        status = takt_chat_tokenize(tokenizer, options->chat, model->prompt, context, count, error);
    else
        status = takt_tokenize(tokenizer, options->prompt, options->prompt_flags, model->prompt,
                               context, count, error);

    /* The scratch is sized by the context, and generously. */
    if (status == TAKT_ERR_BUDGET)
        return takt_fail(error, TAKT_ERR_CONTEXT,
                         "the prompt is too long for the context of %zu tokens: preparing it "
                         "takes more than the %zu KiB planned for that",
                         context, model->text_budget.limit_bytes / TAKT_KIB);
    TAKT_TRY(status);
    if (*count == 0)
        return takt_fail(error, TAKT_ERR_ARGUMENT, "the prompt is empty");
    if (*count > context)
        return takt_fail(error, TAKT_ERR_CONTEXT,
                         "the prompt has %zu tokens, but the context holds %zu", *count, context);
    if (*count == context && options->max_tokens > 0)
        return takt_fail(error, TAKT_ERR_CONTEXT,
                         "the prompt has %zu tokens, which fill the context and leave no room for "
                         "an answer",
                         *count);
    return TAKT_OK;
}

static size_t reusable_tokens(const takt_request *stream, const takt_token *prompt, size_t most) {
    size_t count = 0;
    while (count < takt_min(most, stream->computed_count) && stream->tokens[count] == prompt[count])
        count++;
    return count;
}

/* The free stream that already holds the most of the prompt, up to `most` tokens. */
static takt_request *best_free_stream(takt_model *model, size_t most, size_t *reused) {
    takt_request *best = NULL;
    for (size_t i = 0; i < model->plan.streams; i++) {
        takt_request *stream = &model->streams[i];
        if (stream->state != TAKT_STREAM_FREE)
            continue;
        const size_t reusable = reusable_tokens(stream, model->prompt, most);
        if (!best || reusable > *reused) {
            best = stream;
            *reused = reusable;
        }
    }
    return best;
}

static void keep_options(takt_request *stream, const takt_request_options *options) {
    stream->options = *options;
    stream->options.logit_bias = stream->logit_bias;
    for (size_t i = 0; i < options->logit_bias_count; i++)
        stream->logit_bias[i] = options->logit_bias[i];

    stream->options.stop = stream->stops;
    for (size_t i = 0; i < options->stop_count; i++) {
        memcpy(stream->stop_bytes[i], options->stop[i].bytes, options->stop[i].size);
        stream->stops[i] = (takt_text){stream->stop_bytes[i], options->stop[i].size};
    }
}

static void start_stream(takt_request *stream, const takt_request_options *options, size_t count,
                         size_t reused) {
    takt_model *model = stream->model;
    keep_options(stream, options);
    memcpy(stream->tokens, model->prompt, count * sizeof(takt_token));
    stream->token_count = count;
    stream->computed_count = reused;
    stream->drops_first_space = options->chat && takt_bpe_adds_leading_space(model->tokenizer.bpe);
    stream->answer = (takt_answer_text){stream->stops, options->stop_count};
    stream->result = (takt_result){
        .prompt_tokens = (uint32_t)count,
        .cached_tokens = (uint32_t)reused,
        .seed = options->seed,
    };
    stream->written_events = 0;
    stream->published_events = 0;
    stream->released_events = 0;
    stream->read_events = 0;
    stream->has_read_end = false;
    stream->cancelled = false;
    stream->failed = false;
    stream->arrival = model->arrivals++;
    stream->state = TAKT_STREAM_RUNNING;
}

static takt_status enter_request(takt_model *model, const takt_request_options *options,
                                 takt_request **out, takt_error *error) {
    const uint64_t submitted_ns = takt_os_now_ns();
    size_t count = 0;
    TAKT_TRY(tokenize_prompt(model, options, &count, error));

    /* A token whose logits are wanted has to be computed again. */
    const size_t most_reused = takt_min(count, options->score_from) - 1;
    takt_runtime *runtime = model->runtime;
    takt_mutex_lock(&runtime->mutex);
    size_t reused = 0;
    takt_request *stream = best_free_stream(model, most_reused, &reused);
    if (stream) {
        stream->submitted_ns = submitted_ns;
        start_stream(stream, options, count, reused);
        atomic_fetch_add(&model->references, 1);
        takt_condition_wake_all(&runtime->has_work);
    }
    takt_mutex_unlock(&runtime->mutex);

    if (!stream)
        return takt_fail(error, TAKT_ERR_BUSY,
                         "every stream is taken (the model has %u); free a request first",
                         model->plan.streams);
    *out = stream;
    return TAKT_OK;
}

takt_status takt_request_submit(takt_model *model, const takt_request_options *options,
                                takt_request **out, takt_error *error) {
    TAKT_REQUIRE(out, error);
    *out = NULL;
    TAKT_REQUIRE(model, error);
    TAKT_REQUIRE(options, error);
    takt_request_options known;
    TAKT_TRY(takt_request_options_read(model, options, &known, error));

    takt_mutex_lock(&model->submit_mutex);
    const takt_status status = enter_request(model, &known, out, error);
    takt_mutex_unlock(&model->submit_mutex);
    return status;
}

static bool has_news(const takt_request *request) {
    return request->read_events < request->published_events || request->state == TAKT_STREAM_ENDED;
}

/* Under the mutex. */
static bool wait_for_news(takt_request *request, uint32_t timeout_ms) {
    takt_mutex *mutex = &request->model->runtime->mutex;
    const uint64_t deadline_ns = takt_os_now_ns() + (uint64_t)timeout_ms * 1000000;
    while (!has_news(request)) {
        if (timeout_ms == TAKT_UNLIMITED)
            takt_condition_wait(&request->changed, mutex);
        else if (timeout_ms == 0 ||
                 !takt_condition_wait_until(&request->changed, mutex, deadline_ns))
            return has_news(request);
    }
    return true;
}

static takt_status read_end(takt_request *request, const takt_event **event, takt_error *error) {
    if (request->failed)
        return takt_fail(error, TAKT_ERR_NUMERIC,
                         "the model's output is not finite: its weights are damaged, or its keys "
                         "and values overflow");
    if (request->has_read_end)
        request->end.event.text = takt_text_of("");
    request->has_read_end = true;
    *event = &request->end.event;
    return TAKT_OK;
}

takt_status takt_request_next(takt_request *request, uint32_t timeout_ms, const takt_event **event,
                              takt_error *error) {
    TAKT_REQUIRE(event, error);
    *event = NULL;
    TAKT_REQUIRE(request, error);
    takt_runtime *runtime = request->model->runtime;

    takt_mutex_lock(&runtime->mutex);
    if (request->released_events < request->read_events) {
        /* The engine may have paused the request for want of this slot. */
        request->released_events = request->read_events;
        takt_condition_wake_all(&runtime->has_work);
    }
    const bool has_event = wait_for_news(request, timeout_ms);
    const bool at_end = request->read_events == request->published_events;
    takt_mutex_unlock(&runtime->mutex);

    if (!has_event)
        return takt_fail(error, TAKT_ERR_TIMEOUT, "no event came within %u ms", timeout_ms);
    if (at_end)
        return read_end(request, event, error);
    *event = &request->events[request->read_events++ % TAKT_STREAM_EVENTS].event;
    return TAKT_OK;
}

void takt_request_cancel(takt_request *request) {
    if (!request)
        return;
    takt_runtime *runtime = request->model->runtime;
    takt_mutex_lock(&runtime->mutex);
    request->cancelled = true;
    takt_condition_wake_all(&runtime->has_work);
    takt_mutex_unlock(&runtime->mutex);
}

void takt_request_free(takt_request *request) {
    if (!request)
        return;
    takt_model *model = request->model;
    takt_request_cancel(request);
    takt_mutex_lock(&model->runtime->mutex);
    while (request->state == TAKT_STREAM_RUNNING)
        takt_condition_wait(&request->changed, &model->runtime->mutex);
    request->state = TAKT_STREAM_FREE;
    takt_mutex_unlock(&model->runtime->mutex);
    takt_model_free(model);
}
