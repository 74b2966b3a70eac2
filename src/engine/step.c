/* Runs a step that has been scheduled. */
#include "engine/logits.h"
#include "engine/scheduler.h"

/* In order, since a page or a state may be copied and then given to another. */
static void make_copies(takt_model *model) {
    for (size_t i = 0; i < model->copy_count; i++) {
        const takt_page_copy copy = model->copies[i];
        takt_kv_copy_page(&model->step, copy.to, copy.from);
        if (model->draft_model)
            takt_kv_copy_page(&model->draft_model->step, copy.to, copy.from);
    }
    for (size_t i = 0; i < model->state_order_count; i++) {
        const takt_state_order order = model->state_orders[i];
        takt_state_copy(&model->step, order.to->bytes, order.from ? order.from->bytes : NULL);
    }
}

static void list_rows(takt_step *step, const takt_request *request) {
    const takt_sequence *sequence = &request->sequence;
    const size_t end = takt_step_end(request) + request->draft.depth;
    takt_row *rows = &step->rows[step->row_count];
    for (size_t position = sequence->computed_count; position < end; position++) {
        const size_t next = position + 1;
        const bool is_event = next < sequence->token_count || request->options.max_tokens > 0;
        takt_row *row = &step->rows[step->row_count++];
        *row = takt_row_at(sequence, position);
        row->wants_logits = is_event && next >= request->progress.position;
        row->is_draft = position >= sequence->token_count;
    }
    takt_encoding_fill_rows(request, rows, end - sequence->computed_count);
}

void takt_prepare_step(takt_model *model) {
    make_copies(model);
    model->work = model->planned_work;
    takt_draft_step(model);
    model->step.row_count = 0;
    for (size_t i = 0; i < model->batch_count; i++)
        list_rows(&model->step, model->batch[i]);
}

void takt_run_step(takt_model *model) {
    model->forward_start_ns = model->runtime->now_ns();
    model->step.attention_ns = 0;
    takt_pool_begin_stretch(model->step.pool);
    if (model->step.row_count > 0)
        takt_run_pass(&model->step, model->config.architecture->forward, &model->weights);
    if (model->encoding.request)
        takt_encoding_run(model);
    takt_pool_end_stretch(model->step.pool);
    takt_deliver_logits(model);
}
