/* Decides what goes into a step: a row for each answer, and then prompts for as long as allowed. */
#include "engine/scheduler.h"

#include <math.h>

#include "engine/holdings.h"
#include "engine/line.h"
#include "engine/pacing.h"

/* A step that must pass its bound for a prompt's first row also takes the nearly free ones. */
static const double least_stretch = 1.05;

static void pause_request(takt_request *request) {
    request->shared.step_rows = 0;
    if (!request->shared.has_stream)
        return;
    request->shared.has_stream = false;
    request->shared.result.pauses++;
    request->model->stats.pauses++;
}

/* Takes the pages of the last request behind `place` that has any. They stay cached until they are
 * needed, from its end first, so it will have little to compute again. */
static bool take_pages_from_behind(takt_model *model, size_t place) {
    for (size_t i = model->line_count; --i > place;) {
        takt_request *request = model->line[i];
        if (request->sequence.page_count == 0)
            continue;
        pause_request(request);
        takt_holdings_release(request, model->step_start_ns);
        return true;
    }
    return false;
}

static bool grow_pages(takt_model *model, size_t place) {
    takt_sequence *sequence = &model->line[place]->sequence;
    while (!takt_pages_grow(&model->pages, sequence, sequence->token_count))
        if (!take_pages_from_behind(model, place))
            return false;
    return true;
}

static void note_start(takt_model *model, takt_request *request) {
    takt_result *result = &request->shared.result;
    request->shared.has_started = true;
    request->shared.expected_cached_tokens = request->sequence.computed_count;
    result->cached_tokens = (uint32_t)request->sequence.computed_count;
    result->queue_ms = takt_milliseconds(model->step_start_ns - request->submitted_ns);
    result->queue_steps = (uint32_t)(model->stats.steps - request->submitted_step);
    model->stats.prompt_tokens += result->prompt_tokens;
    model->stats.cached_tokens += result->cached_tokens;
}

static bool start_pages(takt_model *model, size_t place) {
    takt_request *request = model->line[place];
    while (!takt_holdings_take(request))
        if (!take_pages_from_behind(model, place))
            return false;
    if (!request->shared.has_started)
        note_start(model, request);
    return true;
}

/* A row's logits are about the token after it. */
static takt_backlog backlog_of(const takt_request *request, size_t position) {
    const size_t first_logits = request->shared.published_position - 1;
    const size_t end =
        takt_min(request->sequence.token_count, first_logits + takt_free_events(request));
    return (takt_backlog){position, end - position,
                          takt_is_readout(request) ? SIZE_MAX : first_logits};
}

static void give_rows(takt_request *request, size_t rows) {
    request->shared.step_rows = rows;
    request->shared.has_stream = true;
}

static takt_work planned_work(const takt_model *model, size_t seats) {
    takt_work work = {0};
    for (size_t place = 0; place < seats; place++) {
        const takt_request *request = model->line[place];
        const takt_backlog backlog = backlog_of(request, request->sequence.computed_count);
        work = takt_work_add_backlog(work, backlog, request->shared.step_rows);
    }
    return work;
}

/* Returns how many of the first in line may have a stream. */
static size_t seat_requests(takt_model *model) {
    size_t seats = 0;
    while (seats < takt_min(model->line_count, model->plan.streams) &&
           !takt_is_stalled(model->line[seats]))
        seats++;
    for (size_t place = seats; place < model->line_count; place++)
        pause_request(model->line[place]);
    return seats;
}

static void plan_answers(takt_model *model, size_t seats) {
    for (size_t place = 0; place < seats; place++)
        if (takt_is_answering(model->line[place]) && grow_pages(model, place))
            give_rows(model->line[place], 1);
}

/* Where a request would go on from, if it had pages. */
static size_t next_position(const takt_request *request) {
    return request->sequence.page_count > 0 ? request->sequence.computed_count
                                            : takt_cached_tokens(request);
}

/* One that was paused to make room may have left a state that takes this one further than was
 * foreseen, and so leaves it fewer rows. */
static void give_prompt_rows(takt_request *request, size_t rows) {
    const takt_backlog backlog = backlog_of(request, request->sequence.computed_count);
    rows = takt_min(rows, backlog.row_count);
    give_rows(request, takt_min(rows, takt_holdings_pass_mark(request)));
}

/* A prompt starts only when there is time for it, so that it finds in the cache what those before
 * it have computed. One that has to wait is not passed, or a large one might wait for ever. */
static void plan_prompts(takt_model *model, size_t seats, double limit_ns) {
    bool is_first = true;
    for (size_t place = 0; place < seats; place++) {
        takt_request *request = model->line[place];
        if (takt_is_answering(request))
            continue;
        const takt_work work = planned_work(model, seats);
        const takt_backlog backlog = backlog_of(request, next_position(request));
        if (takt_will_copy_state(request))
            limit_ns -= takt_state_copy_ns(model);
        if (is_first) {
            const takt_work least = takt_work_add_backlog(work, backlog, 1);
            limit_ns = fmax(limit_ns, least_stretch * takt_step_cost_ns(&model->cost, least));
        }
        const size_t rows = takt_rows_within(model, work, backlog, limit_ns);
        if (rows == 0 || (request->sequence.page_count == 0 && !start_pages(model, place)))
            return;

        while (takt_pin_lacks_state(request) && take_pages_from_behind(model, place))
            continue;
        const size_t encoded_rows = takt_encoded_rows(request);
        if (encoded_rows > 0)
            give_prompt_rows(request, takt_min(rows, encoded_rows));
        else if (is_first)
            takt_encoding_plan(request, takt_encoding_limit_ns(model, work));
        if (encoded_rows < SIZE_MAX)
            return;
        is_first = false;
    }
}

/* A draft gets only pages that no request needs, and makes no token that could not be kept. */
static size_t make_draft_room(takt_model *model, takt_request *request) {
    takt_sequence *sequence = &request->sequence;
    if (!takt_step_reaches_end(request) || request->options.max_tokens == 0 ||
        takt_is_readout(request))
        return 0;
    const size_t most_tokens = takt_min(
        takt_min(model->plan.context_tokens, request->prompt_count + request->options.max_tokens),
        request->shared.released_position + TAKT_UNREAD_EVENTS);
    const size_t depth = takt_min(request->options.draft_depth, model->step.state.most_draft_depth);
    const size_t end = takt_min(sequence->token_count + depth, most_tokens - 1);
    takt_pages_grow(&model->pages, sequence, end);
    return takt_min(end, sequence->page_count * TAKT_PAGE_TOKENS) - sequence->token_count;
}

/* With no bound given, drafts may take their time unless a prompt is waiting for it. */
static double draft_limit_ns(const takt_model *model, size_t seats, double limit_ns) {
    bool is_bound = model->runtime->step_ns > 0;
    for (size_t place = 0; place < seats; place++)
        is_bound |= !takt_step_reaches_end(model->line[place]);
    return is_bound ? limit_ns : INFINITY;
}

bool takt_schedule_step(takt_model *model) {
    const uint64_t now_ns = model->runtime->now_ns();
    takt_line_keep_deadlines(model, now_ns);
    if (model->line_count == 0 || model->is_borrowed)
        return false;
    model->step_start_ns = now_ns;
    takt_caches_expire(model, now_ns);
    takt_line_sort(model);

    model->copy_count = 0;
    model->state_order_count = 0;
    const size_t seats = seat_requests(model);
    plan_answers(model, seats);
    const takt_work answers = planned_work(model, seats);
    const double limit_ns = takt_step_limit_ns(model, answers);
    plan_prompts(model, seats, limit_ns);
    model->answer_work = answers;
    model->planned_work = planned_work(model, seats);
    model->has_prompt_beside_answer = answers.rows > 0 && model->planned_work.rows > answers.rows;
    model->draft_limit_ns = draft_limit_ns(model, seats, limit_ns);

    for (size_t place = 0; place < seats; place++) {
        takt_request *request = model->line[place];
        if (request->shared.step_rows == 0)
            continue;
        request->draft.room = make_draft_room(model, request);
        model->batch[model->batch_count++] = request;
    }
    return model->batch_count > 0 || model->encoding.request;
}
