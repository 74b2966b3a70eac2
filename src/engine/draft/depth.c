/* Lengthens every request's draft a token at a time, for as long as the next is worth its row.
 *
 * A row is worth it if the token that it may bring is more than the same time usually brings. */
#include <math.h>

#include "engine/draft/drafters.h"
#include "engine/pacing.h"
#include "engine/picture.h"

static takt_drafter *const cheap_drafters[] = {
    [TAKT_DRAFTER_FORCED] = takt_guess_forced,
    [TAKT_DRAFTER_HISTORY] = takt_guess_from_history,
    [TAKT_DRAFTER_QUOTE] = takt_guess_quote,
    [TAKT_DRAFTER_PHRASES] = takt_guess_from_phrases,
};

/* Both sides of the comparison are estimates, and a wasted row is the worse mistake. */
static const double caution = 1.1;

typedef struct bidding {
    takt_model *model;
    takt_work answers; /* One row of each request that generates. */
    double tokens_per_ns;
    double expected_tokens;
} bidding;

static bool is_automatic(const takt_request *request) {
    return request->options.draft_depth == TAKT_DRAFT_AUTO;
}

static takt_work with_next_row(takt_work work, const takt_request *request) {
    work.rows++;
    work.logit_rows++;
    work.token_pairs += takt_draft_end(request) + 1;
    return work;
}

static double row_ns(const takt_model *model, const takt_request *request) {
    return takt_step_cost_ns(&model->cost, with_next_row(model->work, request)) -
           takt_step_cost_ns(&model->cost, model->work);
}

static double spare_ns(const takt_model *model, takt_work work, double limit_ns) {
    const double spent_ns = (double)(model->runtime->now_ns() - model->step_start_ns);
    return limit_ns - spent_ns - takt_step_cost_ns(&model->cost, work);
}

static bool has_room(const takt_model *model, takt_work work) {
    return work.rows <= model->most_rows && spare_ns(model, work, model->draft_limit_ns) >= 0;
}

static void gather_cheap_guesses(takt_request *request) {
    takt_draft *draft = &request->draft;
    takt_guesses *guesses = &draft->guesses[draft->depth];
    guesses->of[TAKT_DRAFTER_MODEL] = takt_no_guess;
    for (size_t drafter = 0; drafter < TAKT_COUNT(cheap_drafters); drafter++) {
        guesses->of[drafter] = cheap_drafters[drafter](request);
        if (takt_is_picture_token(guesses->of[drafter].token))
            guesses->of[drafter] = takt_no_guess;
        if (!draft->cursor.format || guesses->of[drafter].token == TAKT_NO_TOKEN)
            continue;
        takt_format_cursor trial = draft->cursor;
        if (!takt_format_advance(&trial, guesses->of[drafter].token))
            guesses->of[drafter] = takt_no_guess;
    }
    draft->guessed_count = draft->depth + 1;
}

/* The tokens to be gained, net of the row, from asking the draft model as well. */
static double gain_from_model(const bidding *b, const takt_request *request) {
    const takt_draft *draft = &request->draft;
    const double cheap = takt_choose_guess(request, &draft->guesses[draft->depth]).chance;
    const double row_tokens = b->tokens_per_ns * row_ns(b->model, request);
    return draft->chance * takt_chance_of_model(b->model) - fmax(draft->chance * cheap, row_tokens);
}

static double model_step_ns(const takt_model *model, size_t rows) {
    const takt_work work = {.rows = rows, .logit_rows = rows};
    return takt_step_cost_ns(model->draft_model ? &model->draft_model->cost : &model->head_cost,
                             work);
}

/* A prompt that is not yet at its end goes along in the first round, if the model pays its way for
 * one answer. Otherwise the model would have all of it to catch up with. */
static bool follows_prompt(const bidding *b, const takt_request *request) {
    if (!b->model->draft_model || request->options.draft_depth == 0 ||
        request->options.max_tokens < 2 || takt_step_reaches_end(request))
        return false;
    const double answer_ns =
        takt_step_cost_ns(&b->model->cost, takt_work_add((takt_work){0}, 0, 1, 1));
    return !is_automatic(request) ||
           takt_chance_of_model(b->model) > 2 * model_step_ns(b->model, 1) / answer_ns;
}

static void ask_model(const bidding *b, bool is_first_round) {
    takt_model *model = b->model;
    takt_request *asking[TAKT_MAX_STREAMS];
    size_t count = 0;
    double gain = 0;
    const takt_model *guesser = model->draft_model ? model->draft_model : model;
    for (size_t i = 0; i < model->batch_count && count < guesser->most_rows; i++) {
        takt_request *request = model->batch[i];
        double own_gain = is_first_round && follows_prompt(b, request) ? INFINITY : 0;
        const bool can_guess = model->draft_model || takt_head_can_guess(request);
        if (can_guess && request->draft.is_open && request->draft.depth < request->draft.room)
            own_gain = is_automatic(request) ? gain_from_model(b, request) : INFINITY;
        if (own_gain > 0) {
            asking[count++] = request;
            gain += own_gain;
        }
    }
    const double limit_ns = model->draft_limit_ns * takt_draft_model_stretch(model);
    if (count == 0 || gain <= b->tokens_per_ns * model_step_ns(model, count))
        return;
    if (model->draft_model)
        takt_guess_by_model(model, asking, count, spare_ns(model, model->work, limit_ns));
    else
        takt_guess_by_head(model, asking, count, spare_ns(model, model->work, limit_ns));
}

/* False once the draft is as long as it should be. */
static bool lengthen(bidding *b, takt_request *request) {
    takt_model *model = b->model;
    takt_draft *draft = &request->draft;
    const takt_best_guess best = takt_choose_guess(request, &draft->guesses[draft->depth]);
    const double chance = draft->chance * best.chance;
    const takt_work work = with_next_row(model->work, request);
    if (best.token == TAKT_NO_TOKEN || draft->depth == draft->room || !has_room(model, work))
        return false;
    if (is_automatic(request) && chance < b->tokens_per_ns * row_ns(model, request))
        return false;

    /* A row is for what comes after its token, and nothing comes after an end. */
    takt_format_advance(&draft->cursor, best.token);
    if (takt_format_is_complete(&draft->cursor) ||
        (takt_bpe_ends_turn(model->tokenizer.bpe, best.token) && !request->options.ignore_eos))
        return false;
    request->sequence.tokens[takt_draft_end(request)] = best.token;
    draft->depth++;
    draft->chance = chance;
    model->work = work;
    b->expected_tokens += chance;
    return true;
}

static bool run_round(bidding *b, bool is_first) {
    takt_model *model = b->model;
    for (size_t i = 0; i < model->batch_count; i++)
        if (model->batch[i]->draft.is_open)
            gather_cheap_guesses(model->batch[i]);
    if (model->draft_model || model->info.has_draft_head)
        ask_model(b, is_first);

    bool is_any_open = false;
    for (size_t i = 0; i < model->batch_count; i++) {
        takt_draft *draft = &model->batch[i]->draft;
        draft->is_open = draft->is_open && lengthen(b, model->batch[i]);
        is_any_open |= draft->is_open;
    }
    return is_any_open;
}

static void open_drafts(bidding *b) {
    for (size_t i = 0; i < b->model->batch_count; i++) {
        takt_request *request = b->model->batch[i];
        const takt_sequence *sequence = &request->sequence;
        takt_draft *draft = &request->draft;
        draft->depth = 0;
        draft->head_depth = 0;
        draft->guessed_count = 0;
        draft->chance = 1;
        draft->is_open = draft->room > 0;
        if (draft->is_open)
            draft->cursor = request->progress.cursor;
        if (takt_step_reaches_end(request))
            b->answers = takt_work_add(b->answers, sequence->token_count - 1, 1, 1);
    }
}

void takt_draft_step(takt_model *model) {
    bidding b = {model};
    open_drafts(&b);
    takt_drafting *drafting = &model->drafting;
    const double undrafted_rate =
        (double)b.answers.rows / fmax(takt_step_cost_ns(&model->cost, b.answers), 1);
    const double speedup = fmax(1, (drafting->tokens + 1) / (drafting->undrafted_tokens + 1));
    b.tokens_per_ns = caution * speedup * undrafted_rate;

    const double before_ns = takt_step_cost_ns(&model->cost, model->work);
    for (bool is_first = true; run_round(&b, is_first);)
        is_first = false;

    const double spent_ns = (double)(model->runtime->now_ns() - model->step_start_ns);
    const double added_ns = spent_ns + takt_step_cost_ns(&model->cost, model->work) - before_ns;
    const double kept = 1 - 1.0 / 32;
    drafting->tokens = drafting->tokens * kept + (double)b.answers.rows + b.expected_tokens;
    drafting->undrafted_tokens =
        drafting->undrafted_tokens * kept + (double)b.answers.rows + added_ns * undrafted_rate;
}
