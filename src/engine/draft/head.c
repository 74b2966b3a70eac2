/* Drafts by the model's own draft head, which shares its step, its pages and its output head. */
#include "engine/draft/drafters.h"

/* Each guess starts from the state that the one before it left. */
bool takt_head_can_guess(const takt_request *request) {
    return request->shared.step_rows == 1 && request->sequence.computed_count > 0 &&
           request->draft.head_depth == request->draft.depth;
}

void takt_guess_by_head(takt_model *model, takt_request *const *requests, size_t count,
                        double limit_ns) {
    takt_step *step = &model->step;
    takt_work work = {0};
    for (size_t i = 0; i < count; i++)
        work = takt_work_add(work, takt_draft_end(requests[i]) - 1, 1, 1);
    if (takt_step_cost_ns(&model->head_cost, work) > limit_ns)
        return;

    const uint64_t start_ns = model->runtime->now_ns();
    step->row_count = count;
    step->attention_ns = 0;
    for (size_t i = 0; i < count; i++) {
        step->rows[i] = takt_row_at(&requests[i]->sequence, takt_draft_end(requests[i]) - 1);
        requests[i]->draft.head_depth++;
    }
    takt_run_pass(step, model->config.architecture->guess, &model->weights);
    takt_take_guesses(model, requests);
    takt_step_cost_observe(&model->head_cost, work, (double)(model->runtime->now_ns() - start_ns),
                           (double)step->attention_ns);
}
