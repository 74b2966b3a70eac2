/* A loaded model's weights, by the part that each plays. They point into the packed cache. */
#ifndef TAKT_MODEL_WEIGHTS_H
#define TAKT_MODEL_WEIGHTS_H

#include "model/config.h"

typedef struct takt_layer {
    const float *attention_norm;
    takt_matrix q;
    takt_matrix k;
    takt_matrix v;
    const float *q_norm; /* Both NULL, or neither. */
    const float *k_norm;
    const float *attention_sub_norm;
    takt_matrix attention_out;
    const float *ffn_norm;
    takt_matrix gate;
    takt_matrix up;
    const float *ffn_sub_norm;
    takt_matrix down;
} takt_layer;

typedef struct takt_weights {
    takt_matrix embedding;
    takt_layer *layers;
    const float *final_norm;
    takt_matrix head;
} takt_weights;

/* A layer's attention, from the step's `x` to its `mixed`, as many architectures have it. */
void takt_llama_attend(takt_step *step, const takt_layer *weights, size_t layer);

#endif
