#ifndef TAKT_ENGINE_MODEL_CACHE_H
#define TAKT_ENGINE_MODEL_CACHE_H

#include "engine/plan.h"

/* Fills the model's `packed`: from its cache file, or by packing it to a new one, or to memory if
 * no such file can be written. The model's info says which. */
takt_status takt_model_get_packed(takt_model *model, const takt_blueprint *blueprint,
                                  takt_error *error);

#endif
