#include "engine/line.h"

#include "engine/holdings.h"
#include "engine/picture.h"

void takt_line_join(takt_request *request) {
    takt_model *model = request->model;
    request->shared.state = TAKT_REQUEST_IN_LINE;
    model->line[model->line_count++] = request;
    if (request->options.pin)
        model->pages_to_pin += takt_pages_for(request->prompt_count);

    takt_runtime_rouse(model->runtime);
    /* Whoever waits for news also keeps the deadlines. */
    if (request->deadline_ns != TAKT_NEVER)
        takt_condition_wake_all(&model->runtime->has_news);
}

static bool is_promoted(const takt_request *request) {
    return request->shared.has_started && request->shared.overtaken_ns > request->model->ageing_ns;
}

static void leave_line(takt_request *request) {
    takt_model *model = request->model;
    size_t place = 0;
    while (model->line[place] != request)
        place++;
    model->line_count--;
    for (; place < model->line_count; place++)
        model->line[place] = model->line[place + 1];
    /* Urgent work gets its turn again before the next promotion. */
    for (size_t i = 0; i < model->line_count && is_promoted(request); i++)
        model->line[i]->shared.overtaken_ns = 0;
    if (request->options.pin)
        model->pages_to_pin -= takt_pages_for(request->prompt_count);
}

/* Only the oldest of the aged is promoted. If all were, urgent work would wait for a whole queue
 * of them, where now it loses one stream. */
static void set_standings(takt_model *model) {
    int32_t highest = INT32_MIN;
    takt_request *oldest = NULL;
    for (size_t i = 0; i < model->line_count; i++) {
        takt_request *request = model->line[i];
        request->shared.standing = request->options.priority;
        if (request->options.priority > highest)
            highest = request->options.priority;
        const bool is_aged = request->shared.overtaken_ns > model->ageing_ns;
        if (is_aged && !takt_is_stalled(request) && (!oldest || request->arrival < oldest->arrival))
            oldest = request;
    }
    if (oldest)
        oldest->shared.standing = highest;
}

static bool goes_before(const takt_request *a, const takt_request *b) {
    if (takt_is_stalled(a) != takt_is_stalled(b))
        return takt_is_stalled(b);
    if (a->shared.standing != b->shared.standing)
        return a->shared.standing > b->shared.standing;
    if (a->shared.has_stream != b->shared.has_stream)
        return a->shared.has_stream;
    return a->arrival < b->arrival;
}

/* By insertion, since the line is nearly in order from the step before. */
void takt_line_sort(takt_model *model) {
    set_standings(model);
    for (size_t i = 1; i < model->line_count; i++) {
        takt_request *request = model->line[i];
        size_t place = i;
        for (; place > 0 && goes_before(request, model->line[place - 1]); place--)
            model->line[place] = model->line[place - 1];
        model->line[place] = request;
    }
}

static void age_below(takt_model *model, int32_t least, int32_t highest, uint64_t elapsed_ns) {
    for (size_t i = 0; i < model->line_count; i++) {
        takt_request *request = model->line[i];
        const int32_t priority = request->options.priority;
        if (!takt_is_in_step(request) && priority >= least && priority < highest &&
            !takt_is_stalled(request))
            request->shared.overtaken_ns += elapsed_ns;
    }
}

void takt_line_age(takt_model *model, uint64_t elapsed_ns) {
    const takt_request *encoded = model->encoding.request;
    int32_t highest = encoded ? encoded->options.priority : INT32_MIN;
    for (size_t i = 0; i < model->batch_count; i++)
        if (model->batch[i]->options.priority > highest)
            highest = model->batch[i]->options.priority;
    age_below(model, INT32_MIN, highest, elapsed_ns);
    /* The lowest priority of all is for work that must never cost another model a step. */
    for (takt_model *other = model->runtime->models; other; other = other->next)
        if (other != model)
            age_below(other, 1 - TAKT_MAX_PRIORITY, highest, elapsed_ns);
}

int32_t takt_line_highest_priority(const takt_model *model, int32_t least) {
    for (size_t i = 0; i < model->line_count; i++)
        if (model->line[i]->options.priority > least && !takt_is_stalled(model->line[i]))
            least = model->line[i]->options.priority;
    return least;
}

bool takt_line_ranks_with(const takt_model *model, int32_t priority) {
    for (size_t i = 0; i < model->line_count; i++) {
        const takt_request *request = model->line[i];
        const bool is_aged = request->shared.overtaken_ns > model->ageing_ns &&
                             request->options.priority > -TAKT_MAX_PRIORITY;
        if (!takt_is_stalled(request) && (is_aged || request->options.priority >= priority))
            return true;
    }
    return priority == INT32_MIN;
}

void takt_line_announce(takt_request *request) {
    takt_condition_wake_all(&request->changed);
    takt_runtime_announce(request->model->runtime);
}

void takt_line_release(takt_request *request, uint64_t now_ns) {
    takt_holdings_release(request, now_ns);
    takt_format_let_go(request->format);
    for (size_t i = 0; i < request->options.picture_count; i++)
        takt_picture_let_go(request->pictures[i]);
}

void takt_line_end(takt_request *request, takt_finish finish, uint64_t now_ns) {
    takt_request_shared *shared = &request->shared;
    if (shared->state != TAKT_REQUEST_IN_LINE)
        return;
    leave_line(request);
    shared->state = TAKT_REQUEST_ENDED;
    shared->result.finish = finish;
    if (shared->result.generated_tokens == 0)
        shared->result.prefill_ms = takt_milliseconds(now_ns - request->submitted_ns);
    if (!shared->has_started)
        shared->result.queue_ms = shared->result.prefill_ms;
    if (!takt_is_in_step(request))
        takt_line_release(request, now_ns);
    takt_line_announce(request);
}

uint64_t takt_line_keep_deadlines(takt_model *model, uint64_t now_ns) {
    uint64_t next_ns = TAKT_NEVER;
    for (size_t i = model->line_count; i-- > 0;) {
        takt_request *request = model->line[i];
        if (now_ns >= request->deadline_ns)
            takt_line_end(request, TAKT_FINISH_DEADLINE, now_ns);
        else
            next_ns = takt_min(next_ns, request->deadline_ns);
    }
    return next_ns;
}
