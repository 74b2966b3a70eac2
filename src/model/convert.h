/* Reads a model's tensors a row at a time, in the types that a recipe gives them. */
#ifndef TAKT_MODEL_CONVERT_H
#define TAKT_MODEL_CONVERT_H

#include "model/recipe.h"

typedef struct takt_converter {
    const takt_description *model;
    const takt_recipe *recipe;
    bool for_gguf; /* Q and K come in GGUF's order of rows, not in ours. */
    takt_progress_fn progress;
    void *progress_user;

    size_t done_bytes;
    size_t total_bytes;
    uint8_t *source_row;
    float *values;
    uint8_t *row;

    /* Of the ternary tensor at hand: the size of its weights, and what turns floats into levels. */
    float magnitude;
    float level_factor;
} takt_converter;

/* The largest half. Beyond it no f16 weight and no block's scale is safe. */
#define TAKT_LARGEST_WEIGHT 65504.0F

/* What takt_converter_start() takes from its arena. */
size_t takt_converter_bytes(const takt_description *model);

/* Set the members above the gap first. */
takt_status takt_converter_start(takt_converter *converter, takt_arena *arena, takt_error *error);

/* Leaves one row of a source's tensor in `values`, and checks that they are fit to be weights. */
takt_status takt_read_floats(takt_converter *converter, const takt_source_tensor *source,
                             size_t index, takt_error *error);

/* Sets `*row` to one row of a tensor, as `type`. It is valid until the next call. A tensor's rows
 * are taken in order. Those of I2_S lack their scale, which is the converter's `magnitude`. */
takt_status takt_convert_row(takt_converter *converter, const takt_tensor *tensor,
                             const takt_weight_type *type, size_t index, const uint8_t **row,
                             takt_error *error);

#endif
