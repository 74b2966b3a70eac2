#include "engine/scheduler.h"

/* Gives a stream exactly the pages for this many tokens. The pool has a whole context for each
 * stream, so it cannot run out. */
static void set_page_count(takt_model *model, takt_request *stream, size_t tokens) {
    const size_t needed = takt_divide_up(tokens, TAKT_PAGE_TOKENS);
    while (stream->page_count > needed)
        model->free_pages[model->free_page_count++] = stream->pages[--stream->page_count];
    while (stream->page_count < needed)
        stream->pages[stream->page_count++] = model->free_pages[--model->free_page_count];
}

/* A row's logits are about the token after it. */
static bool wants_logits(const takt_request *stream, size_t position) {
    const size_t next = position + 1;
    if (next == stream->token_count)
        return stream->options.max_tokens > 0;
    return next >= stream->options.score_from;
}

/* Adds as many rows as the step and the stream's unread events leave room for. */
static void add_rows(takt_model *model, takt_request *stream, size_t most_rows) {
    takt_step *step = &model->step;
    size_t free_events = TAKT_STREAM_EVENTS - (stream->written_events - stream->released_events);
    size_t position = stream->computed_count;
    for (; position < stream->token_count && step->row_count < most_rows; position++) {
        const bool wanted = wants_logits(stream, position);
        if (wanted && free_events-- == 0)
            break;
        step->rows[step->row_count++] =
            (takt_row){stream->tokens[position], (uint32_t)position, stream->pages, wanted};
    }
    stream->step_rows = position - stream->computed_count;
    set_page_count(model, stream, position);
}

static void publish(takt_request *stream) {
    const bool ended = stream->result.finish != TAKT_FINISH_NONE || stream->failed;
    if (!ended && stream->published_events == stream->written_events)
        return;
    stream->published_events = stream->written_events;
    if (ended)
        stream->state = TAKT_STREAM_ENDED;
    takt_condition_wake_all(&stream->changed);
}

static bool is_decoding(const takt_request *stream) {
    return stream->result.generated_tokens > 0;
}

static bool goes_before(const takt_request *a, const takt_request *b) {
    return is_decoding(a) != is_decoding(b) ? is_decoding(a) : a->arrival < b->arrival;
}

/* Streams that are answering come first, so that no prompt can stall them; then by arrival. */
static void line_up_streams(takt_model *model) {
    model->running_count = 0;
    for (size_t i = 0; i < model->plan.streams; i++) {
        takt_request *stream = &model->streams[i];
        if (stream->state != TAKT_STREAM_RUNNING)
            continue;
        if (stream->cancelled) {
            takt_stream_finish(stream, TAKT_FINISH_CANCELLED);
            publish(stream);
            continue;
        }
        size_t place = model->running_count++;
        for (; place > 0 && goes_before(stream, model->running[place - 1]); place--)
            model->running[place] = model->running[place - 1];
        model->running[place] = stream;
    }
}

bool takt_schedule_step(takt_model *model) {
    line_up_streams(model);
    model->step.row_count = 0;
    for (size_t i = 0; i < model->running_count; i++)
        add_rows(model, model->running[i], model->most_rows);
    return model->step.row_count > 0;
}

static void deliver_logits(takt_model *model) {
    takt_step *step = &model->step;
    takt_request **owner = model->running;
    for (size_t first = 0; first < step->row_count; first += TAKT_LOGIT_ROWS) {
        const size_t count = takt_min(TAKT_LOGIT_ROWS, step->row_count - first);
        takt_matmul_logits(step, step->normed, first, count, &model->weights.head);
        for (size_t i = 0; i < count; i++) {
            const takt_row *row = &step->rows[first + i];
            while ((*owner)->pages != row->pages)
                owner++;
            takt_stream_take_logits(*owner, row->position + 1, takt_vector(step->logits, i));
        }
    }
}

void takt_run_step(takt_model *model) {
    takt_pool_begin_stretch(model->step.pool);
    model->config.architecture->forward(&model->step, &model->weights);
    takt_pool_end_stretch(model->step.pool);
    for (size_t i = 0; i < model->running_count; i++)
        model->running[i]->computed_count += model->running[i]->step_rows;
    deliver_logits(model);

    /* A request for no tokens ends with its prompt. */
    for (size_t i = 0; i < model->running_count; i++) {
        takt_request *stream = model->running[i];
        if (stream->options.max_tokens == 0 && stream->computed_count == stream->token_count)
            takt_stream_finish(stream, TAKT_FINISH_MAX_TOKENS);
    }
}

void takt_publish_step(takt_model *model) {
    for (size_t i = 0; i < model->running_count; i++)
        publish(model->running[i]);
}
