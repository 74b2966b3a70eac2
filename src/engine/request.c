/* A request, from its reader's side. */
#include "engine/line.h"
#include "engine/options.h"

static bool has_token(const takt_request *request) {
    return !takt_is_readout(request) &&
           request->reader.position < request->shared.published_position;
}

static bool has_news(const takt_request *request) {
    return has_token(request) || request->shared.state == TAKT_REQUEST_ENDED;
}

/* Under the mutex. The reader keeps the deadline itself, so that no step can make it late. */
static bool wait_for_news(takt_request *request, uint32_t timeout_ms) {
    takt_runtime *runtime = request->model->runtime;
    uint64_t now_ns = runtime->now_ns();
    const uint64_t timeout_ns = takt_time_after(now_ns, timeout_ms);
    for (;; now_ns = runtime->now_ns()) {
        if (now_ns >= request->deadline_ns)
            takt_line_end(request, TAKT_FINISH_DEADLINE, now_ns);
        if (has_news(request) || now_ns >= timeout_ns)
            return has_news(request);
        takt_condition_wait_until(&request->changed, &runtime->mutex,
                                  takt_min(timeout_ns, request->deadline_ns));
    }
}

static void show_piece(takt_request_reader *reader) {
    reader->event.text = (takt_text){reader->piece.text, reader->piece.size};
    reader->event.is_reasoning = reader->piece.is_reasoning;
}

static void read_token(takt_request *request) {
    takt_request_reader *reader = &request->reader;
    const size_t position = reader->position++;
    const bool is_prompt = position < request->prompt_count;
    reader->event = (takt_event){
        .kind = is_prompt ? TAKT_EVENT_PROMPT_TOKEN : TAKT_EVENT_TOKEN,
        .token = request->sequence.tokens[position],
        .text = takt_text_of(""),
    };
    if (!is_prompt) {
        takt_answer_add(&reader->answer, reader->event.token, &reader->piece);
        show_piece(reader);
    }
    if (is_prompt || takt_wants_logprobs(&request->options)) {
        const takt_token_scores *scores = &request->scores[position % TAKT_UNREAD_EVENTS];
        reader->event.logprob = scores->logprob;
        reader->event.top = scores->top;
        reader->event.top_count = scores->top_count;
    }
}

/* What is shared no longer changes once the request has ended. */
static takt_status read_end(takt_request *request, takt_error *error) {
    if (request->shared.failure == TAKT_ERR_ARGUMENT)
        return takt_fail(error, TAKT_ERR_ARGUMENT,
                         "the format cannot go on: the logit biases ban every token that it "
                         "allows, or the model has no token for its next character");
    if (request->shared.failure == TAKT_ERR_DEVICE)
        return takt_fail_lost(error, request->model->runtime->gpu);
    if (request->shared.failure != TAKT_OK)
        return takt_fail(error, TAKT_ERR_NUMERIC,
                         "the model's output is not finite: its weights are damaged, or its keys "
                         "and values overflow");
    takt_request_reader *reader = &request->reader;
    reader->result = request->shared.result;
    reader->result.reasoning_tokens = (uint32_t)reader->answer.reasoning_tokens;
    if (request->options.pooling != TAKT_POOLING_NONE &&
        reader->result.finish == TAKT_FINISH_MAX_TOKENS) {
        reader->result.embedding = request->embedding;
        reader->result.dimensions = request->model->info.dimensions;
    }
    reader->event = (takt_event){
        .kind = TAKT_EVENT_END,
        .token = TAKT_NO_TOKEN,
        .result = &reader->result,
    };
    takt_answer_end(&reader->answer, &reader->piece);
    show_piece(reader);
    return TAKT_OK;
}

takt_status takt_request_next(takt_request *request, uint32_t timeout_ms, const takt_event **event,
                              takt_error *error) {
    TAKT_REQUIRE(event, error);
    *event = NULL;
    TAKT_REQUIRE(request, error);
    takt_runtime *runtime = request->model->runtime;

    takt_mutex_lock(&runtime->mutex);
    if (takt_is_stalled(request))
        takt_runtime_rouse(runtime);
    request->shared.released_position = request->reader.position;
    const bool has_event = wait_for_news(request, timeout_ms);
    const bool at_end = !has_token(request);
    takt_mutex_unlock(&runtime->mutex);

    if (!has_event)
        return takt_fail(error, TAKT_ERR_TIMEOUT, "no event came within %u ms", timeout_ms);
    if (at_end)
        TAKT_TRY(read_end(request, error));
    else
        read_token(request);
    *event = &request->reader.event;
    return TAKT_OK;
}

void takt_request_cancel(takt_request *request) {
    if (!request)
        return;
    takt_runtime *runtime = request->model->runtime;
    takt_mutex_lock(&runtime->mutex);
    takt_line_end(request, TAKT_FINISH_CANCELLED, runtime->now_ns());
    takt_mutex_unlock(&runtime->mutex);
}

void takt_request_free_and_wait(takt_request *request) {
    if (!request)
        return;
    takt_runtime *runtime = request->model->runtime;
    takt_mutex_lock(&runtime->mutex);
    takt_line_end(request, TAKT_FINISH_CANCELLED, runtime->now_ns());
    while (takt_is_in_step(request))
        takt_condition_wait(&runtime->step_ended, &runtime->mutex);
    takt_mutex_unlock(&runtime->mutex);
    takt_request_free(request);
}

void takt_request_free(takt_request *request) {
    if (!request)
        return;
    takt_model *model = request->model;
    takt_mutex_lock(&model->runtime->mutex);
    takt_line_end(request, TAKT_FINISH_CANCELLED, model->runtime->now_ns());
    request->shared.state = TAKT_REQUEST_FREE;
    model->open_count--;
    takt_mutex_unlock(&model->runtime->mutex);
    takt_model_free(model);
}
