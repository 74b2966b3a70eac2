/* The ways into a model's line that only the library's own callers have. */
#ifndef TAKT_ENGINE_SUBMIT_H
#define TAKT_ENGINE_SUBMIT_H

#include "engine/hearing.h"

typedef struct takt_candidates {
    const takt_token *tokens; /* Distinct, and in the vocabulary. */
    size_t count;             /* From 1 to TAKT_MOST_CANDIDATES. */
} takt_candidates;

/* takt_request_submit(), for a request that weighs candidates: see readout.h. */
takt_status takt_request_submit_among(takt_model *model, const takt_request_options *options,
                                      takt_candidates candidates, takt_request **out,
                                      takt_error *error);

/* For a request that leaves no pages in the prefix cache. Its options are trusted, so a model that
 * lacks its head answers with its embedding in that place. `hearing` is NULL unless it is speech,
 * and what that points to is borrowed until takt_request_free_and_wait(). */
takt_status takt_request_submit_uncached(takt_model *model, const takt_request_options *options,
                                         const takt_hearing *hearing, takt_request **out,
                                         takt_error *error);

/* False if a request of this priority would get TAKT_ERR_BUSY now. */
bool takt_model_has_place(takt_model *model, int32_t priority);

#endif
