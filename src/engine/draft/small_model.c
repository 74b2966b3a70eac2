/* Drafts by a smaller model. Its pages have the same numbers as the main model's, so it shares
 * prefixes, pauses and resumes with no bookkeeping but a count in each page. */
#include <math.h>

#include "engine/draft/drafters.h"
#include "engine/pacing.h"

static takt_page *page_at(const takt_request *request, size_t position) {
    return &request->model->pages.pages[request->sequence.pages[position / TAKT_PAGE_TOKENS]];
}

/* The first position that the draft model has not computed, or else the last before `end`. */
static size_t first_missing(const takt_request *request, size_t end) {
    size_t position = 0;
    while (position < end && position % TAKT_PAGE_TOKENS == 0 &&
           page_at(request, position)->drafted_count > 0)
        position += page_at(request, position)->drafted_count;
    return takt_min(position, end - 1);
}

/* A prompt that is still being computed is followed as far as this step takes it. */
static takt_work add_rows(takt_model *small, const takt_request *request, takt_work work,
                          size_t most_rows, double limit_ns) {
    const takt_sequence *sequence = &request->sequence;
    const size_t wanted_end = takt_step_end(request) + request->draft.depth;
    const size_t first = first_missing(request, wanted_end);
    const takt_backlog backlog = {first, takt_min(wanted_end - first, most_rows), wanted_end - 1};
    const size_t end = first + takt_rows_within(small, work, backlog, limit_ns);
    const bool guesses = end == wanted_end && request->draft.is_open;
    for (size_t position = first; position < end; position++) {
        small->step.rows[small->step.row_count++] =
            (takt_row){sequence->tokens[position], (uint32_t)position, sequence->pages,
                       guesses && position + 1 == end};
        takt_page *page = page_at(request, position);
        page->drafted_count = takt_max(page->drafted_count, position % TAKT_PAGE_TOKENS + 1);
    }
    return takt_work_add(work, first, end - first, guesses);
}

/* With the request's own noise, so that the two models agree wherever they are alike. */
static takt_guess pick(takt_model *guesser, const takt_request *request, float *logits) {
    takt_sampler *sampler = &guesser->sampler;
    if (!takt_logits_are_finite(logits, sampler->vocabulary))
        return takt_no_guess;
    if (request->draft.cursor.format) {
        takt_format_mask(&request->draft.cursor, sampler->vocabulary, sampler->mask);
        takt_logits_apply_mask(sampler, logits);
    }
    const takt_history history = {request->sequence.tokens, takt_draft_end(request),
                                  request->prompt_count};
    const takt_token token = takt_sample(sampler, logits, &request->options, history);
    if (token == TAKT_NO_TOKEN)
        return takt_no_guess;
    const float belief = expf(takt_logprobs(sampler, logits, token, NULL, 0));
    return (takt_guess){token, (uint32_t)(10 * belief), 0.3F + 0.65F * belief};
}

void takt_take_guesses(takt_model *guesser, takt_request *const *requests) {
    takt_step *step = &guesser->step;
    takt_request *const *request = requests;
    for (size_t first = 0; first < step->row_count; first += step->logit_rows) {
        const size_t count = takt_min(step->logit_rows, step->row_count - first);
        takt_matmul_logits_from(step, first, count, &guesser->weights.head);
        for (size_t i = 0; i < count; i++) {
            while ((*request)->sequence.pages != step->rows[first + i].pages)
                request++;
            takt_draft *draft = &(*request)->draft;
            draft->guesses[draft->depth].of[TAKT_DRAFTER_MODEL] =
                pick(guesser, *request, takt_logits_of(step, i));
        }
    }
}

void takt_guess_by_model(takt_model *model, takt_request *const *requests, size_t count,
                         double limit_ns) {
    takt_model *small = model->draft_model;
    const uint64_t start_ns = model->runtime->now_ns();
    /* It gains on the main model, but not by so much at once that a stream would notice. */
    const size_t most_rows = takt_min(small->most_rows, 2 * model->work.rows + 16);
    takt_work work = {0};
    small->step.row_count = 0;
    for (size_t i = 0; i < count; i++)
        work =
            add_rows(small, requests[i], work, most_rows - work.rows - (count - 1 - i), limit_ns);
    if (work.rows == 0)
        return;

    small->step.attention_ns = 0;
    takt_run_pass(&small->step, small->config.architecture->forward, &small->weights);
    takt_take_guesses(small, requests);
    takt_step_cost_observe(&small->cost, work, (double)(model->runtime->now_ns() - start_ns),
                           (double)small->step.attention_ns);
}
