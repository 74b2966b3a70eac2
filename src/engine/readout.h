/* Requests that generate nothing, but read something off their prompt: an embedding, or how likely
 * each of a few tokens is to come next. Their only event is the end. */
#ifndef TAKT_ENGINE_READOUT_H
#define TAKT_ENGINE_READOUT_H

#include "engine/model.h"

typedef struct takt_candidates {
    const takt_token *tokens; /* Distinct, and in the vocabulary. */
    size_t count;             /* From 1 to TAKT_MOST_CANDIDATES. */
} takt_candidates;

/* takt_request_submit(), for a request that weighs candidates. */
takt_status takt_request_submit_among(takt_model *model, const takt_request_options *options,
                                      takt_candidates candidates, takt_request **out,
                                      takt_error *error);

/* The same, for one of our own that leaves no pages in the prefix cache. Its options are trusted,
 * so a model that lacks its head answers with its embedding in that place. */
takt_status takt_request_submit_uncached(takt_model *model, const takt_request_options *options,
                                         takt_request **out, takt_error *error);

/* False if a request of this priority would get TAKT_ERR_BUSY now. */
bool takt_model_has_place(takt_model *model, int32_t priority);

/* After an end with TAKT_FINISH_MAX_TOKENS: each candidate's probability among them. */
static inline const takt_candidate_weight *takt_candidate_weights(const takt_request *request) {
    return request->candidates;
}

/* Settles the options of a request that embeds, or refuses them. */
takt_status takt_embedding_options(const takt_model *model, takt_request_options *options,
                                   takt_error *error);

/* For the engine thread: takes what the request wants of a row of the step. */
void takt_readout_take_row(takt_request *request, size_t row);

#endif
