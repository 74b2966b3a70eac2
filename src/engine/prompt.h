/* From a request's options to its prompt's tokens. */
#ifndef TAKT_ENGINE_PROMPT_H
#define TAKT_ENGINE_PROMPT_H

#include "engine/model.h"

/* Under the model's `submit_mutex`. Leaves the tokens in its `prompt`. */
takt_status takt_prompt_tokenize(takt_model *model, const takt_request_options *options,
                                 size_t *count, takt_error *error);

#endif
