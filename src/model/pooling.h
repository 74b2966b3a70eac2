/* How a Hugging Face folder pools its embeddings, as sentence-transformers writes that down. */
#ifndef TAKT_MODEL_POOLING_H
#define TAKT_MODEL_POOLING_H

#include "base/memory.h"

/* Leaves `*pooling` as it is if the folder does not say. A way that takt lacks gives
 * TAKT_ERR_UNSUPPORTED. */
takt_status takt_pooling_read(const char *folder, takt_budget *budget, takt_pooling *pooling,
                              takt_error *error);

#endif
