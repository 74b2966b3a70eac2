/* What the engine thread does with a request's logits. */
#include <math.h>
#include <xxhash.h>

#include "engine/logits.h"

static void score(takt_request *request, const float *logits) {
    takt_sampler *sampler = &request->model->sampler;
    const size_t position = request->progress.position;
    const size_t top_count = takt_min(request->options.top_logprobs, sampler->vocabulary);
    takt_token_scores *scores = &request->scores[position % TAKT_UNREAD_EVENTS];
    scores->logprob =
        takt_logprobs(sampler, logits, request->sequence.tokens[position], scores->top, top_count);
    /* A format may allow fewer tokens than were asked for. */
    scores->top_count = 0;
    while (scores->top_count < top_count && scores->top[scores->top_count].logprob > -INFINITY)
        scores->top_count++;
}

static takt_finish finish_at(const takt_request *request, takt_token token) {
    const takt_request_options *options = &request->options;
    const size_t token_count = request->progress.position + 1;
    if (request->progress.answer.reply.stopped)
        return TAKT_FINISH_STOP_STRING;
    if (!options->ignore_eos && takt_bpe_ends_turn(request->model->tokenizer.bpe, token))
        return TAKT_FINISH_END_OF_TURN;
    if (takt_format_is_complete(&request->progress.cursor))
        return TAKT_FINISH_END_OF_TURN;
    if (token_count - request->prompt_count == options->max_tokens)
        return TAKT_FINISH_MAX_TOKENS;
    if (token_count == request->model->plan.context_tokens)
        return TAKT_FINISH_CONTEXT_FULL;
    return TAKT_FINISH_NONE;
}

static takt_history history_of(const takt_request *request) {
    return (takt_history){request->sequence.tokens, request->progress.position,
                          request->prompt_count};
}

static void add_token(takt_request *request, takt_token token) {
    takt_request_progress *progress = &request->progress;
    request->sequence.tokens[progress->position] = token;
    takt_piece unshown;
    takt_answer_add(&progress->answer, token, &unshown);
    takt_format_advance(&progress->cursor, token);
    takt_draft_learn(request, progress->position);
    progress->finish = finish_at(request, token);
}

static takt_status generate(takt_request *request, float *logits) {
    const takt_history history = history_of(request);
    if (request->hearing.steer)
        request->hearing.steer(request->hearing.user, &request->model->sampler, history, logits);
    const takt_token token =
        takt_sample(&request->model->sampler, logits, &request->options, history);
    if (token == TAKT_NO_TOKEN)
        return TAKT_ERR_ARGUMENT;
    add_token(request, token);
    if (takt_wants_logprobs(&request->options))
        score(request, logits);
    return TAKT_OK;
}

/* False if the logits that count are not finite. */
static bool mask_logits(takt_request *request, float *logits) {
    takt_model *model = request->model;
    if (!takt_is_masked(request))
        return takt_logits_are_finite(logits, model->sampler.vocabulary);
    const uint64_t start_ns = takt_os_now_ns();
    const bool are_finite = takt_logits_apply_mask(&model->sampler, logits);
    model->mask_ns += takt_os_now_ns() - start_ns;
    return are_finite;
}

static void take_all_logits(takt_request *request, float *logits) {
    takt_request_progress *progress = &request->progress;
    const bool is_prompt = progress->position < request->prompt_count;
    if (request->options.hash_logits && !is_prompt) {
        const size_t bytes = request->model->sampler.vocabulary * sizeof(float);
        progress->logits_hash = XXH3_64bits_withSeed(logits, bytes, progress->logits_hash);
    }

    if (!mask_logits(request, logits))
        progress->failure = TAKT_ERR_NUMERIC;
    else if (is_prompt)
        score(request, logits);
    else
        progress->failure = generate(request, logits);
}

static bool shortlist_will_do(const takt_request *request) {
    const takt_request_options *options = &request->options;
    return request->progress.position >= request->prompt_count && !takt_is_masked(request) &&
           !options->hash_logits && !takt_wants_logprobs(options) &&
           takt_picks_from_shortlist(options);
}

void takt_request_take_logits(takt_request *request, size_t slot) {
    takt_step *step = &request->model->step;
    const takt_shortlist *shortlist = takt_shortlist_of(step, slot);
    if (shortlist && shortlist_will_do(request))
        add_token(request,
                  takt_sample_shortlist(shortlist, &request->options, history_of(request)));
    else
        take_all_logits(request, takt_logits_of(step, slot));
    request->progress.position += request->progress.failure == TAKT_OK;
}
