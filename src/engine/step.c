/* Runs a step that has been scheduled, and publishes what came of it. */
#include "engine/line.h"
#include "engine/scheduler.h"

static void deliver_logits(takt_model *model) {
    takt_step *step = &model->step;
    takt_request **owner = model->batch;
    for (size_t first = 0; first < step->row_count; first += TAKT_LOGIT_ROWS) {
        const size_t count = takt_min(TAKT_LOGIT_ROWS, step->row_count - first);
        takt_matmul_logits(step, step->normed, first, count, &model->weights.head);
        for (size_t i = 0; i < count; i++) {
            while ((*owner)->sequence.pages != step->rows[first + i].pages)
                owner++;
            takt_request_take_logits(*owner, takt_vector(step->logits, i));
        }
    }
}

void takt_run_step(takt_model *model) {
    /* In order, since a page may be copied and then given to another. */
    for (size_t i = 0; i < model->copy_count; i++)
        takt_kv_copy_page(&model->step, model->copies[i].to, model->copies[i].from);

    model->step.attention_ns = 0;
    takt_pool_begin_stretch(model->step.pool);
    model->config.architecture->forward(&model->step, &model->weights);
    takt_pool_end_stretch(model->step.pool);
    deliver_logits(model);
}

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
    request->sequence.token_count += added;
    request->model->stats.generated_tokens += added;
}

static void complete(takt_request *request, takt_finish finish, uint64_t now_ns) {
    takt_model *model = request->model;
    takt_line_end(request, finish, now_ns);
    const takt_result *result = &request->shared.result;
    if (request->options.pin)
        takt_pages_pin(&model->pages, &request->sequence);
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

static void count_step(takt_model *model, uint64_t elapsed_ns) {
    const uint64_t bound_ns = model->runtime->step_ns;
    model->stats.steps++;
    model->stats.late_steps += bound_ns > 0 && elapsed_ns > bound_ns;
    model->stats.step_ms += takt_milliseconds(elapsed_ns);
    takt_step_cost_observe(&model->cost, model->work, (double)elapsed_ns,
                           (double)model->step.attention_ns);
    takt_line_age(model, elapsed_ns);
}

void takt_publish_step(takt_model *model) {
    const uint64_t now_ns = model->runtime->now_ns();
    count_step(model, now_ns - model->step_start_ns);
    takt_line_keep_deadlines(model, now_ns);
    for (size_t i = 0; i < model->batch_count; i++) {
        takt_request *request = model->batch[i];
        takt_pages_record(&model->pages, &request->sequence, request->shared.step_rows);
        if (request->shared.state == TAKT_REQUEST_IN_LINE)
            publish(request, now_ns);
        if (request->shared.state != TAKT_REQUEST_IN_LINE)
            takt_pages_release(&model->pages, &request->sequence, now_ns);
        request->shared.step_rows = 0;
    }
    model->batch_count = 0;
}
