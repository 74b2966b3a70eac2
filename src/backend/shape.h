/* The sizes of a stack of layers: all that a step's buffers and a sequence's memory depend on. */
#ifndef TAKT_BACKEND_SHAPE_H
#define TAKT_BACKEND_SHAPE_H

#include "base/common.h"
#include "base/limits.h"

/* How a layer brings earlier tokens to bear on a later one. */
typedef enum takt_mixer {
    TAKT_MIXER_ATTENTION,
    TAKT_MIXER_WINDOW, /* Attention to only the latest tokens. */
    TAKT_MIXER_DELTA_NET,
    TAKT_MIXER_CONVOLUTION,
} takt_mixer;

enum { TAKT_MOST_TAPS = 8 };

typedef struct takt_shape {
    size_t layers;
    size_t width; /* Of the residual stream. */
    size_t ffn_width;
    size_t heads;
    size_t kv_heads;
    size_t head_size;
    size_t vocabulary;
    float norm_epsilon;

    size_t turned_size;   /* The part of each head that RoPE turns. 0 if it has no RoPE. */
    size_t score_size;    /* Attention's scores are divided by the root of this. */
    bool gates_attention; /* Each head's query comes with a gate for its output. */
    bool has_draft_head;  /* One more layer of attention, which guesses a token further. */
    size_t window;        /* The tokens that such a layer sees, its own included. */
    size_t taps;          /* Of a convolution: its own token, and those before. */
    size_t delta_key_heads;
    size_t delta_value_heads;
    size_t delta_head_size;
    size_t heard_positions; /* Of an encoder's, which every layer attends to as well. */
    size_t gathered_width;  /* Of an encoder's inputs that are made of several vectors. */

    uint8_t mixers[TAKT_MAX_LAYERS];
} takt_shape;

/* How many of the layers before `end` have this mixer. */
static inline size_t takt_mixers_before(const takt_shape *shape, size_t end, takt_mixer mixer) {
    size_t count = 0;
    for (size_t layer = 0; layer < end; layer++)
        count += shape->mixers[layer] == mixer;
    return count;
}

static inline size_t takt_mixer_count(const takt_shape *shape, takt_mixer mixer) {
    return takt_mixers_before(shape, shape->layers, mixer);
}

static inline size_t takt_delta_value_width(const takt_shape *shape) {
    return shape->delta_value_heads * shape->delta_head_size;
}

/* Its queries, then its keys, then its values. */
static inline size_t takt_delta_input_width(const takt_shape *shape) {
    return 2 * shape->delta_key_heads * shape->delta_head_size + takt_delta_value_width(shape);
}

static inline size_t takt_gathered_width(const takt_shape *shape) {
    return shape->has_draft_head ? 2 * shape->width : shape->gathered_width;
}

/* The longest input to a product. */
static inline size_t takt_widest_row(const takt_shape *shape) {
    const size_t mixed = takt_max(shape->heads * shape->head_size, takt_delta_value_width(shape));
    return takt_max(takt_max(shape->width, shape->ffn_width),
                    takt_max(mixed, takt_gathered_width(shape)));
}

#endif
