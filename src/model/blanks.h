/* Finds the zeros that a copy leaves when it stops part of the way through a preallocated file.
 * Such a file has whole headers and the right size, and loads. */
#ifndef TAKT_MODEL_BLANKS_H
#define TAKT_MODEL_BLANKS_H

#include "formats/packed_cache.h"
#include "model/tensors.h"

/* Gives TAKT_ERR_CHECK if a norm, the embedding or the head is blank, or a file's last tensor ends
 * so. Tokens from `trained_tokens` on do not count. `row` has room for the widest. */
takt_status takt_refuse_blanks(const takt_description *model, const takt_packed *packed,
                               takt_weights *weights, size_t trained_tokens, float *row,
                               takt_error *error);

#endif
