#include "engine/forecast.h"

#include <math.h>

#include "engine/line.h"
#include "engine/pacing.h"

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
