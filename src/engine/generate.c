/* What the engine thread does with a request's logits. */
#include <xxhash.h>

#include "engine/model.h"

static void score(takt_request *request, const float *logits) {
    takt_sampler *sampler = &request->model->sampler;
    const size_t position = request->progress.position;
    const size_t top_count = takt_min(request->options.top_logprobs, sampler->vocabulary);
    takt_token_scores *scores = &request->scores[position % TAKT_UNREAD_EVENTS];
    scores->logprob =
        takt_logprobs(sampler, logits, request->sequence.tokens[position], scores->top, top_count);
}

static takt_finish finish_at(const takt_request *request, takt_token token) {
    const takt_request_options *options = &request->options;
    const size_t token_count = request->progress.position + 1;
    if (request->progress.answer.reply.stopped)
        return TAKT_FINISH_STOP_STRING;
    if (!options->ignore_eos && takt_bpe_ends_turn(request->model->tokenizer.bpe, token))
        return TAKT_FINISH_END_OF_TURN;
    if (token_count - request->prompt_count == options->max_tokens)
        return TAKT_FINISH_MAX_TOKENS;
    if (token_count == request->model->plan.context_tokens)
        return TAKT_FINISH_CONTEXT_FULL;
    return TAKT_FINISH_NONE;
}

static void generate(takt_request *request, const float *logits) {
    takt_sampler *sampler = &request->model->sampler;
    takt_request_progress *progress = &request->progress;
    const takt_request_options *options = &request->options;
    takt_token *tokens = request->sequence.tokens;
    const takt_history history = {tokens, progress->position, request->prompt_count};
    const takt_token token = takt_sample(sampler, logits, options, history);
    tokens[progress->position] = token;

    if (takt_wants_logprobs(options))
        score(request, logits);
    if (options->hash_logits)
        progress->logits_hash = XXH3_64bits_withSeed(logits, sampler->vocabulary * sizeof(float),
                                                     progress->logits_hash);
    takt_piece unshown;
    takt_answer_add(&progress->answer, token, &unshown);
    progress->finish = finish_at(request, token);
}

void takt_request_take_logits(takt_request *request, const float *logits) {
    takt_request_progress *progress = &request->progress;
    if (!takt_logits_are_finite(logits, request->model->sampler.vocabulary))
        progress->failure = TAKT_ERR_NUMERIC;
    if (progress->failure != TAKT_OK)
        return;
    if (progress->position < request->prompt_count)
        score(request, logits);
    else
        generate(request, logits);
    progress->position++;
}
