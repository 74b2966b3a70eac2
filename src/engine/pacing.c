#include "engine/pacing.h"

#include <math.h>

#include "engine/line.h"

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

/* ---- Forecasts ---- */

/* The answers that would run beside one more request. */
static takt_work running_answers(const takt_model *model) {
    takt_work work = {0};
    for (size_t i = 0; i < model->line_count && work.rows + 1 < model->plan.streams; i++) {
        const takt_request *request = model->line[i];
        if (request->shared.has_stream && takt_is_answering(request))
            work = takt_work_add(work, request->sequence.computed_count, 1, 1);
    }
    return work;
}

static size_t computed_tokens(const takt_request *request) {
    return request->sequence.page_count > 0 ? request->sequence.computed_count
                                            : request->shared.expected_cached_tokens;
}

/* At the pace of a step from the middle of what is left. */
static double prompt_ns(const takt_request *request, takt_work answers) {
    const takt_model *model = request->model;
    const size_t left = request->sequence.token_count - computed_tokens(request);
    const takt_backlog middle = {computed_tokens(request) + left / 2, left, SIZE_MAX};
    const double limit_ns = takt_step_limit_ns(model, answers);
    const size_t rows = takt_max(1, takt_rows_within(model, answers, middle, limit_ns));
    const takt_work step = takt_work_add_backlog(answers, middle, rows);
    return takt_step_cost_ns(&model->cost, step) * (double)left / (double)rows +
           takt_encoding_left_ns(request, computed_tokens(request));
}

/* An answer is taken to be as long as others were, or if it is past that, half done. */
static double steps_left(const takt_request *request) {
    const takt_model *model = request->model;
    const double generated = request->shared.result.generated_tokens;
    const double room = (double)(model->plan.context_tokens - request->sequence.token_count);
    const double most = fmin(request->options.max_tokens - generated, room);
    if (request->options.ignore_eos)
        return most;
    return fmin(most, fmax(model->usual_answer_tokens - generated, generated));
}

static double answer_step_ns(const takt_model *model) {
    return takt_step_cost_ns(&model->cost, takt_work_add(running_answers(model), 0, 1, 1));
}

static bool is_ahead(const takt_request *request, int32_t priority) {
    return request->shared.standing >= priority && !takt_is_stalled(request);
}

/* How many requests can run at once, the new one included, as streams and pages allow. */
static size_t count_lanes(const takt_model *model, int32_t priority, size_t page_count) {
    size_t lanes = 1;
    page_count += model->pages.pinned_count;
    for (size_t i = 0; i < model->line_count && lanes < model->plan.streams; i++) {
        const takt_request *request = model->line[i];
        if (!is_ahead(request, priority))
            continue;
        page_count += takt_pages_for(request->sequence.token_count) -
                      request->shared.expected_cached_tokens / TAKT_PAGE_TOKENS;
        if (page_count > model->pages.page_count)
            break;
        lanes++;
    }
    return lanes;
}

static double *shortest(double *lanes, size_t count) {
    double *found = lanes;
    for (size_t i = 1; i < count; i++)
        if (lanes[i] < *found)
            found = &lanes[i];
    return found;
}

double takt_forecast_start_ns(const takt_model *model, int32_t priority, size_t page_count,
                              uint64_t now_ns) {
    double wait_ns = 0;
    if (model->encoding.request) {
        wait_ns = (double)(takt_max(model->encoding.until_ns, now_ns) - now_ns);
    } else if (model->batch_count > 0) {
        const double elapsed_ns = (double)(now_ns - model->step_start_ns);
        wait_ns = fmax(takt_step_cost_ns(&model->cost, model->planned_work) - elapsed_ns, 0);
    }

    /* Prompts are computed one after another, and answers side by side. */
    const takt_work answers = running_answers(model);
    const size_t lane_count = count_lanes(model, priority, page_count);
    double lane_steps[TAKT_MAX_STREAMS] = {0};
    for (size_t i = 0; i < model->line_count; i++) {
        const takt_request *request = model->line[i];
        if (!is_ahead(request, priority))
            continue;
        if (!takt_is_answering(request))
            wait_ns += prompt_ns(request, answers);
        *shortest(lane_steps, lane_count) += steps_left(request);
    }
    return wait_ns + *shortest(lane_steps, lane_count) * answer_step_ns(model);
}

double takt_forecast_first_token_ns(const takt_request *request, uint64_t now_ns) {
    const takt_model *model = request->model;
    if (!model->cost.is_calibrated)
        return 0;
    const size_t page_count = takt_pages_for(request->prompt_count) -
                              request->shared.expected_cached_tokens / TAKT_PAGE_TOKENS;
    return takt_forecast_start_ns(model, request->options.priority, page_count, now_ns) +
           fmax(prompt_ns(request, running_answers(model)), answer_step_ns(model));
}

double takt_forecast_end_ns(const takt_model *model) {
    double least_steps = INFINITY;
    for (size_t i = 0; i < model->line_count; i++)
        if (model->line[i]->shared.has_stream)
            least_steps = fmin(least_steps, steps_left(model->line[i]));
    return isinf(least_steps) ? 0 : least_steps * answer_step_ns(model);
}
