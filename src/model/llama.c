/* Llama, and its close relatives: Qwen2 adds biases to Q, K and V, and Qwen3 normalises each head
 * of Q and K instead. */
#include "model/weights.h"

static void attend(takt_step *s, const takt_layer *w, size_t layer) {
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
    takt_matmul_add(s, s->x, s->mixed, &w->attention_out);
}

static void feed_forward(takt_step *s, const takt_layer *w) {
    takt_rmsnorm(s, s->normed, s->x, w->ffn_norm);
    takt_matmul_swiglu(s, s->hidden, s->normed, &w->gate, &w->up);
    takt_matmul_add(s, s->x, s->hidden, &w->down);
}

void takt_llama_forward(takt_step *step, const takt_weights *weights) {
    takt_embed(step, step->x, &weights->embedding);
    for (size_t layer = 0; layer < step->shape.layers; layer++) {
        attend(step, &weights->layers[layer], layer);
        feed_forward(step, &weights->layers[layer]);
    }
    takt_rmsnorm(step, step->normed, step->x, weights->final_norm);
}
