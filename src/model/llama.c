/* Llama, and its close relatives: Qwen2 adds biases to Q, K and V, and Qwen3 normalises each head
 * of Q and K instead. */
#include "model/weights.h"

void takt_llama_attend(takt_step *s, const takt_layer *w, size_t layer) {
    takt_rmsnorm(s, s->normed, s->x, w->attention_norm);
    takt_matmul_qkv(s, s->normed, &w->q, &w->k, &w->v);
    if (w->q_norm) {
        takt_rmsnorm_heads(s, s->q, w->q_norm);
        takt_rmsnorm_heads(s, s->k, w->k_norm);
    }

    /* Keys are stored after rotation, so later steps use them unchanged. */
    takt_rope(s, s->q);
    takt_rope(s, s->k);
    takt_kv_append(s, layer, s->k, s->v);

    /* Most of a prompt's rows are there only for their keys and values, and have now given all. */
    if (layer + 1 == s->shape.layers)
        takt_drop_unread_rows(s);

    takt_attention(s, layer, s->mixed, s->q);
}

void takt_llama_forward(takt_step *s, const takt_weights *weights) {
    takt_embed(s, s->x, &weights->embedding);
    for (size_t layer = 0; layer < s->shape.layers; layer++) {
        const takt_layer *w = &weights->layers[layer];
        takt_llama_attend(s, w, layer);
        takt_matmul_add(s, s->x, s->mixed, &w->attention_out);

        takt_rmsnorm(s, s->normed, s->x, w->ffn_norm);
        takt_matmul_gated(s, s->hidden, s->normed, &w->gate, &w->up, TAKT_SILU);
        takt_matmul_add(s, s->x, s->hidden, &w->down);
    }
    takt_rmsnorm(s, s->normed, s->x, weights->final_norm);
}
