/* BitNet b1.58: Llama's block with a norm before each output projection, and squared ReLU. Its
 * projections are ternary, and each rounds a token's whole input to 8 bits under one scale. */
#include "model/architectures.h"

void takt_bitnet_forward(takt_step *s, const takt_weights *weights) {
    takt_embed(s, s->x, &weights->embedding);
    for (size_t layer = 0; layer < s->shape.layers; layer++) {
        const takt_layer *w = &weights->layers[layer];
        takt_llama_attend(s, w, layer + 1 == s->shape.layers);
        takt_rmsnorm(s, s->mixed, s->mixed, w->attention_sub_norm);
        takt_matmul_add(s, s->x, s->mixed, &w->mixer_out);

        takt_rmsnorm(s, s->normed, s->x, w->ffn_norm);
        takt_matmul_gated(s, s->hidden, s->normed, &w->gate, &w->up, TAKT_SQUARED_RELU);
        takt_rmsnorm(s, s->hidden, s->hidden, w->ffn_sub_norm);
        takt_matmul_add(s, s->x, s->hidden, &w->down);
    }
    takt_rmsnorm(s, s->normed, s->x, weights->final_norm);
}
