/* Picks the next token from a row of logits. It keeps no state between tokens: a pick depends on
 * the logits, the options and the tokens before it, however the engine came to compute them. */
#ifndef TAKT_ENGINE_SAMPLER_H
#define TAKT_ENGINE_SAMPLER_H

#include "backend/backend.h"

/* Scratch for one row at a time. */
typedef struct takt_sampler {
    const takt_kernels *kernels;
    size_t vocabulary;
    float *adjusted;
    float *weights;
    uint32_t *counts; /* All zero between calls. */
    takt_candidate *candidates;
    uint64_t *mask; /* Token t is bit t % 64 of word t / 64. */
} takt_sampler;

void takt_sampler_lay_out(takt_sampler *sampler, size_t vocabulary, takt_layout *layout);

typedef struct takt_history {
    const takt_token *tokens;
    size_t count; /* Also the position of the token to pick. */
    size_t prompt_count;
} takt_history;

bool takt_logits_are_finite(const float *logits, size_t count);

/* Makes every logit outside the sampler's mask -INFINITY. False if one inside it is not finite. */
bool takt_logits_apply_mask(const takt_sampler *sampler, float *logits);

/* The options are in range. TAKT_NO_TOKEN if they ban every token that a mask has left. */
takt_token takt_sample(takt_sampler *sampler, const float *logits,
                       const takt_request_options *options, takt_history history);

/* Whether these options can pick only from a shortlist. */
bool takt_picks_from_shortlist(const takt_request_options *options);
/* For such options, the token that takt_sample() would give. */
takt_token takt_sample_shortlist(const takt_shortlist *shortlist,
                                 const takt_request_options *options, takt_history history);

/* Returns the logprob of `token`, and writes the `top_count` likeliest tokens. */
float takt_logprobs(takt_sampler *sampler, const float *logits, takt_token token, takt_logprob *top,
                    size_t top_count);

#endif
