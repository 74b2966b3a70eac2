/* An encoder of pictures or speech: a transformer in which every position sees every other.
 *
 * It takes far longer than a step may, so it runs in slices. A slice is a few positions of one
 * stage, and no result depends on when it runs. The stages are the stem; for each layer its keys
 * and values, and then the rest of it; and last the handing over to the language model. */
#ifndef TAKT_MODEL_TOWER_H
#define TAKT_MODEL_TOWER_H

#include "model/weights.h"

enum { TAKT_SLICE_ROWS = 48 };

typedef struct takt_tower_input {
    const uint8_t *pixels; /* A tile's top left corner, with three bytes a pixel. */
    size_t line_bytes;
    const float *spectrogram;
    uint8_t *state; /* Of the sequence that is to hear it. */
} takt_tower_input;

typedef struct takt_tower {
    const takt_tower_config *config;
    const takt_step *text_step;
    const takt_weights *text_weights;
    takt_weights weights;
    takt_step step;
    uint32_t *pages;
    takt_vectors stream;     /* Every position's residual stream. */
    takt_vectors embeddings; /* What a picture's tile comes to. */

    takt_tower_input input;
    size_t stage;
    size_t done_rows; /* Of that stage. */
} takt_tower;

/* What differs between towers. */
typedef struct takt_tower_kind {
    const char *prefix; /* Of its tensors, and then of those in a layer. */
    const char *layer_prefix;
    const takt_naming *naming;
    const takt_curve *activation;
    size_t stem_rows; /* In a slice. */
    /* Fills the step's `x`, for the rows that the step has. */
    void (*stem)(takt_tower *tower);
    /* The step's rows count the tower's outputs. */
    void (*hand_over)(takt_tower *tower);
} takt_tower_kind;

static inline size_t takt_tower_outputs(const takt_tower_config *config) {
    return config->shrink ? config->positions / (config->shrink * config->shrink)
                          : config->positions;
}

/* Set `config` and the two members of the language model first. */
void takt_tower_lay_out(takt_tower *tower, size_t threads, takt_layout *layout);

size_t takt_tower_slice_count(const takt_tower_config *config);

static inline void takt_tower_restart(takt_tower *tower) {
    tower->stage = 0;
    tower->done_rows = 0;
}

bool takt_tower_is_done(const takt_tower *tower);
void takt_tower_run_slice(takt_tower *tower);

#endif
