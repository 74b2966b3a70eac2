/* Turns a model's tensors into tiles, and finds them again in the packed result. */
#ifndef TAKT_MODEL_PACK_H
#define TAKT_MODEL_PACK_H

#include "formats/packed_cache.h"
#include "model/convert.h"

size_t takt_packed_tensor_bytes(const takt_description *model, const takt_recipe *recipe,
                                const takt_tensor *tensor);
size_t takt_packed_weight_bytes(const takt_description *model, const takt_recipe *recipe);

/* What takt_pack_weights() takes from its arena. */
size_t takt_pack_scratch_bytes(const takt_description *model);

takt_status takt_pack_weights(takt_converter *converter, takt_arena *arena,
                              takt_packed_writer *writer, takt_error *error);

/* `weights->layers` has room for every layer, as have a tower's. */
void takt_attach_weights(const takt_description *model, const takt_recipe *recipe,
                         const uint8_t *packed, takt_weights *weights);

/* The type that the most weights have. */
const takt_weight_type *takt_main_weight_type(const takt_description *model,
                                              const takt_recipe *recipe);

#endif
