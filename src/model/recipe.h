/* What `--weights` means: the type that each tensor gets. Packing and `takt quantize` share it, so
 * a model gives the same bits whichever of them rounded it. */
#ifndef TAKT_MODEL_RECIPE_H
#define TAKT_MODEL_RECIPE_H

#include "model/tensors.h"

typedef struct takt_recipe {
    const char *name;
    uint32_t gguf_file_type;
    bool keeps_quantized; /* Only float tensors are converted. */
    takt_type_id body;
    takt_type_id head; /* The output head suffers most from rounding. */
    /* For V and the down projection, in the layers where they are most sensitive. */
    takt_type_id sensitive;
} takt_recipe;

/* A NULL name is the default. */
takt_status takt_recipe_find(const char *name, const takt_recipe **recipe, takt_error *error);

const takt_weight_type *takt_recipe_type(const takt_recipe *recipe, const takt_config *config,
                                         const takt_tensor *tensor);

#endif
