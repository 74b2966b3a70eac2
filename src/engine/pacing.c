#include "engine/pacing.h"

#include <math.h>

/* With no bound given, how much longer than its answers need a prompt may make a step. */
static const double default_stretch = 3.5;

double takt_draft_model_stretch(const takt_model *model) {
    const takt_model *small = model->draft_model;
    return small ? 1 + small->cost.layer_weights / model->cost.layer_weights : 1;
}

/* With nobody's answer waiting, a tower stops this often for whatever may have arrived. */
static const double lone_encoding_ns = 20e6;
/* A tower watches the clock, so it needs room only for a slice that is slower than any before. */
static const double encoding_share = 0.9;

static double answers_ns(const takt_model *model, takt_work answers) {
    return takt_step_cost_ns(&model->calm_cost, answers);
}

/* Models take steps in turn, so an answer waits for one step of each. What the bound leaves beyond
 * all their answers is shared by those that have more to do. `alone_ns` is for when there is
 * neither a bound nor an answer. */
static double share_of_bound_ns(const takt_model *model, takt_work answers, double alone_ns) {
    double calm_ns = answers_ns(model, answers);
    double others_ns = 0;
    double sharers = 1;
    for (const takt_model *other = model->runtime->models; other; other = other->next) {
        if (other == model || other->line_count == 0)
            continue;
        calm_ns += answers_ns(other, other->answer_work);
        others_ns += takt_step_cost_ns(&other->cost, other->answer_work);
        sharers +=
            other->encoding.was_at_work || other->planned_work.rows > other->answer_work.rows;
    }
    const double step_ns = (double)model->runtime->step_ns;
    if (calm_ns == 0)
        return step_ns > 0 ? step_ns : alone_ns;
    const double bound_ns = step_ns > 0 ? step_ns : default_stretch * calm_ns;
    const double own_ns = takt_step_cost_ns(&model->cost, answers);
    return own_ns + (bound_ns - others_ns - own_ns) / sharers;
}

double takt_step_limit_ns(const takt_model *model, takt_work answers) {
    const double margin = takt_step_cost_margin(&model->cost) * takt_draft_model_stretch(model);
    return share_of_bound_ns(model, answers, INFINITY) / margin;
}

/* The output head runs after the tower. */
double takt_encoding_limit_ns(const takt_model *model, takt_work answers) {
    const takt_work head = {.logit_rows = answers.logit_rows};
    return encoding_share * share_of_bound_ns(model, answers, lone_encoding_ns) -
           takt_step_cost_ns(&model->cost, head);
}

double takt_state_copy_ns(const takt_model *model) {
    return 2 * (double)model->step.state.bytes * model->cost.ns[TAKT_RATE_KV_BYTE];
}

/* A bound that followed every slow moment would make the longest gaps longer still. */
void takt_follow_pace(takt_model *model) {
    const double share = model->has_prompt_beside_answer ? 1.0 / 256 : 1;
    for (size_t rate = 0; rate < TAKT_RATE_COUNT; rate++)
        model->calm_cost.ns[rate] += share * (model->cost.ns[rate] - model->calm_cost.ns[rate]);
}

takt_work takt_work_add_backlog(takt_work work, takt_backlog backlog, size_t rows) {
    const size_t end = backlog.position + rows;
    const size_t first_logits = takt_max(backlog.position, backlog.first_logits_position);
    return takt_work_add(work, backlog.position, rows, end - takt_min(end, first_logits));
}

size_t takt_rows_within(const takt_model *model, takt_work work, takt_backlog backlog,
                        double limit_ns) {
    size_t fitting = 0;
    size_t too_many = takt_min(backlog.row_count, model->most_undrafted_rows - work.rows) + 1;
    while (too_many - fitting > 1) {
        const size_t rows = (fitting + too_many) / 2;
        if (takt_step_cost_ns(&model->cost, takt_work_add_backlog(work, backlog, rows)) <= limit_ns)
            fitting = rows;
        else
            too_many = rows;
    }
    return fitting;
}
