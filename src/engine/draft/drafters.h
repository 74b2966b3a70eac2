/* The drafters. Each guesses the token after a request's sequence and its draft so far. */
#ifndef TAKT_ENGINE_DRAFT_DRAFTERS_H
#define TAKT_ENGINE_DRAFT_DRAFTERS_H

#include "engine/model.h"

static inline size_t takt_draft_end(const takt_request *request) {
    return request->sequence.token_count + request->draft.depth;
}

typedef takt_guess takt_drafter(const takt_request *request);

/* What the format leaves no choice about. */
takt_drafter takt_guess_forced;

/* What followed the same words earlier in the prompt or the answer. */
takt_drafter takt_guess_from_history;
void takt_history_learn(takt_request *request, size_t position);

/* The rest of a word of the prompt that a value has begun. */
takt_drafter takt_guess_quote;

/* What followed the same words in earlier replies of the same scope. */
takt_drafter takt_guess_from_phrases;
void takt_phrases_lay_out(takt_drafting *drafting, size_t bytes, takt_layout *layout);
void takt_phrases_learn(const takt_request *request, size_t position);

/* What a smaller model says. It takes a step of its own, so it serves many requests at once, and
 * puts each guess in its place. One whose sequence it has yet to catch up with gets none.
 * It stays within `limit_ns`. */
void takt_guess_by_model(takt_model *model, takt_request *const *requests, size_t count,
                         double limit_ns);

/* The same from the model's own draft head, for requests that it can guess for. */
void takt_guess_by_head(takt_model *model, takt_request *const *requests, size_t count,
                        double limit_ns);
bool takt_head_can_guess(const takt_request *request);

/* For those two: picks a guess from each row that the guesser's step has left. */
void takt_take_guesses(takt_model *guesser, takt_request *const *requests);

/* ---- How far to believe them ---- */

typedef struct takt_best_guess {
    takt_token token;
    double chance;
} takt_best_guess;

takt_best_guess takt_choose_guess(const takt_request *request, const takt_guesses *guesses);

/* Before its guess is known. */
double takt_chance_of_model(const takt_model *model);

#endif
