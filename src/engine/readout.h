/* Requests that generate nothing, but read something off their prompt: an embedding, or how likely
 * each of a few tokens is to come next. Their only event is the end. If that is with
 * TAKT_FINISH_MAX_TOKENS, the request's `embedding` or its `candidates` have the result. */
#ifndef TAKT_ENGINE_READOUT_H
#define TAKT_ENGINE_READOUT_H

#include "engine/model.h"

/* Settles the options of a request that embeds, or refuses them. */
takt_status takt_embedding_options(const takt_model *model, takt_request_options *options,
                                   takt_error *error);

/* For the engine thread: takes what the request wants of a row of the step. */
void takt_readout_take_row(takt_request *request, size_t row);

#endif
