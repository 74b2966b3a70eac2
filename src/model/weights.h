/* A loaded model's weights, by the part that each plays. They point into the packed cache. */
#ifndef TAKT_MODEL_WEIGHTS_H
#define TAKT_MODEL_WEIGHTS_H

#include "model/config.h"

/* Those that an architecture lacks are zeroed. */
typedef struct takt_layer {
    takt_mixer mixer;
    size_t slot; /* Its number among the layers with that mixer. */

    takt_norm attention_norm; /* Before any mixer. */
    takt_matrix q;
    takt_matrix k;
    takt_matrix v;
    takt_norm q_norm;
    takt_norm k_norm;
    takt_norm attention_sub_norm;
    takt_matrix mixer_out;
    takt_norm after_attention_norm;

    takt_matrix mixer_in;
    const float *taps;
    takt_matrix delta_gates;
    takt_matrix delta_rates;
    takt_matrix delta_times;
    takt_delta_weights delta;

    takt_norm cross_norm;
    takt_matrix cross_q;
    takt_matrix cross_k;
    takt_matrix cross_v;
    takt_matrix cross_out;

    takt_norm ffn_norm;
    takt_matrix gate;
    takt_matrix up;
    takt_norm ffn_sub_norm;
    takt_matrix down;
    takt_norm after_ffn_norm;

    /* A draft head is one more layer, between these. */
    takt_norm draft_token_norm;
    takt_norm draft_hidden_norm;
    takt_matrix draft_join;
    takt_norm draft_final_norm;
} takt_layer;

typedef struct takt_weights {
    takt_matrix embedding;
    takt_matrix positions;
    takt_layer *layers;
    takt_norm final_norm;
    takt_matrix head;

    struct takt_weights *tower; /* Or NULL. In place of an embedding and a head, it has these: */
    takt_matrix stem;
    takt_matrix second_stem;
    takt_matrix connector;
} takt_weights;

/* ---- Parts that many architectures have ---- */

/* A layer's attention, from the step's `x` to its `mixed`. If `is_last`, it drops the rows that
 * want no logits as soon as they have given their keys and values. */
void takt_llama_attend(takt_step *step, const takt_layer *weights, bool is_last);

/* Adds a layer's SwiGLU to the step's `x`. */
void takt_llama_feed_forward(takt_step *step, const takt_layer *weights);

/* The same with a layer norm, and with one activation in place of the gate. */
void takt_plain_feed_forward(takt_step *step, const takt_layer *weights, const takt_curve *curve);

#endif
