/* Shows the readers and the caches what came of a step, and learns from its time. */
#include "engine/gpu.h"
#include "engine/holdings.h"
#include "engine/line.h"
#include "engine/pacing.h"
#include "engine/scheduler.h"

static void publish_tokens(takt_request *request, uint64_t now_ns) {
    takt_request_shared *shared = &request->shared;
    takt_result *result = &shared->result;
    const size_t added = request->progress.position - request->sequence.token_count;
    if (result->generated_tokens == 0) {
        shared->first_token_ns = now_ns;
        result->prefill_ms = takt_milliseconds(now_ns - request->submitted_ns);
    }
    result->decode_ms = takt_milliseconds(now_ns - shared->first_token_ns);
    result->generated_tokens += (uint32_t)added;
    result->logits_hash = request->progress.logits_hash;
    result->drafted_tokens += (uint32_t)request->draft.depth;
    result->accepted_tokens += (uint32_t)added - 1;
    request->sequence.token_count += added;

    takt_stats *stats = &request->model->stats;
    stats->generated_tokens += added;
    stats->drafted_tokens += request->draft.depth;
    stats->accepted_tokens += added - 1;
}

static void complete(takt_request *request, takt_finish finish, uint64_t now_ns) {
    takt_model *model = request->model;
    takt_line_end(request, finish, now_ns);
    const takt_result *result = &request->shared.result;
    if (request->options.pin)
        takt_holdings_pin(request, now_ns);
    if (request->options.reuse_reply)
        takt_reply_keep(&model->replies, request->reply_key, &request->sequence, result, now_ns);
    if (result->generated_tokens > 0 && !request->options.ignore_eos)
        model->usual_answer_tokens += (result->generated_tokens - model->usual_answer_tokens) / 8;
}

static void publish(takt_request *request, uint64_t now_ns) {
    const takt_request_progress *progress = &request->progress;
    const takt_sequence *sequence = &request->sequence;
    if (progress->position > sequence->token_count)
        publish_tokens(request, now_ns);
    if (progress->position > request->shared.published_position) {
        request->shared.published_position = progress->position;
        takt_line_announce(request);
    }

    request->shared.failure = progress->failure;
    if (progress->failure != TAKT_OK)
        takt_line_end(request, TAKT_FINISH_NONE, now_ns);
    else if (progress->finish != TAKT_FINISH_NONE)
        complete(request, progress->finish, now_ns);
    else if (request->options.max_tokens == 0 && sequence->computed_count == sequence->token_count)
        complete(request, TAKT_FINISH_MAX_TOKENS, now_ns);
}

static void count_step(takt_model *model, uint64_t now_ns) {
    const uint64_t elapsed_ns = now_ns - model->step_start_ns;
    const uint64_t bound_ns = model->runtime->step_ns;
    model->refusing_since_ns = 0;
    model->stats.steps++;
    model->stats.late_steps += bound_ns > 0 && elapsed_ns > bound_ns;
    model->stats.step_ms += takt_milliseconds(elapsed_ns);
    model->stats.mask_ms = takt_milliseconds(model->mask_ns);
    const uint64_t forward_ns = now_ns - model->forward_start_ns - model->encoding.spent_ns;
    if (model->work.rows > 0)
        takt_step_cost_observe(&model->cost, model->work, (double)forward_ns,
                               (double)model->step.attention_ns);
    takt_follow_pace(model);
    takt_line_age(model, elapsed_ns);
}

/* The newest token has no row yet, and those of a draft's rejected tokens do not count. */
static size_t kept_rows(const takt_request *request) {
    const size_t end = request->progress.position;
    const size_t token_count = request->sequence.token_count;
    return request->shared.step_rows + (end > token_count ? end - token_count - 1 : 0);
}

static void record_rows(takt_request *request) {
    takt_sequence *sequence = &request->sequence;
    const size_t rows = kept_rows(request);
    if (sequence->state)
        sequence->state->unsettled_count = (uint32_t)(rows - request->shared.step_rows);
    takt_pages_record(&request->model->pages, sequence, rows);
}

/* Nothing that the step gave is shown or cached. */
static void fail_with_device(takt_request *request, uint64_t now_ns) {
    if (request->shared.state == TAKT_REQUEST_IN_LINE)
        request->shared.failure = TAKT_ERR_DEVICE;
    takt_line_end(request, TAKT_FINISH_NONE, now_ns);
}

static void publish_encoding(takt_model *model, uint64_t now_ns) {
    takt_request *request = model->encoding.request;
    takt_encoding_publish(model);
    if (request && request->shared.state != TAKT_REQUEST_IN_LINE)
        takt_line_release(request, now_ns);
}

void takt_publish_step(takt_model *model) {
    const uint64_t now_ns = model->runtime->now_ns();
    count_step(model, now_ns);
    takt_line_keep_deadlines(model, now_ns);
    for (size_t i = 0; i < model->state_order_count; i++)
        model->state_orders[i].to->is_pending = false;
    publish_encoding(model, now_ns);
    const bool is_lost = takt_gpu_is_lost(model);
    for (size_t i = 0; i < model->batch_count; i++) {
        takt_request *request = model->batch[i];
        if (is_lost)
            fail_with_device(request, now_ns);
        else
            record_rows(request);
        if (request->shared.state == TAKT_REQUEST_IN_LINE)
            publish(request, now_ns);
        if (request->shared.state != TAKT_REQUEST_IN_LINE)
            takt_line_release(request, now_ns);
        request->shared.step_rows = 0;
    }
    model->batch_count = 0;
    takt_states_end_pinning(&model->states);
}
