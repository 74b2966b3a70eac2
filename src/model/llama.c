/* Llama, and its close relatives: Qwen2 adds biases to Q, K and V, and Qwen3 normalises each head
 * of Q and K instead. */
#include "model/architectures.h"

void takt_llama_attend(takt_step *s, const takt_layer *w, bool is_last) {
    const takt_kv *kv = w->mixer == TAKT_MIXER_WINDOW ? &s->state.near : &s->kv;
    takt_rmsnorm(s, s->normed, s->x, w->attention_norm);
    takt_matmul_qkv(s, s->normed, &w->q, &w->k, &w->v);
    if (s->shape.gates_attention)
        takt_split_gates(s);
    if (w->q_norm.weights) {
        takt_rmsnorm_heads(s, s->q, w->q_norm);
        takt_rmsnorm_heads(s, s->k, w->k_norm);
    }

    /* Keys are stored after rotation, so later steps use them unchanged. */
    takt_rope(s, kv, s->q);
    takt_rope(s, kv, s->k);
    takt_kv_append(s, kv, w->slot, s->k, s->v);

    /* Most of a prompt's rows are there only for their keys and values, and have now given all. */
    if (is_last)
        takt_drop_unread_rows(s);

    takt_attention(s, kv, w->slot, s->mixed, s->q);
    if (s->shape.gates_attention)
        takt_gate(s, s->mixed, s->q_gates, &takt_sigmoid_curve);
}

void takt_llama_feed_forward(takt_step *s, const takt_layer *w) {
    takt_rmsnorm(s, s->normed, s->x, w->ffn_norm);
    takt_matmul_gated(s, s->hidden, s->normed, &w->gate, &w->up, TAKT_SILU);
    takt_matmul_add(s, s->x, s->hidden, &w->down);
}

void takt_llama_forward(takt_step *s, const takt_weights *weights) {
    takt_embed(s, s->x, &weights->embedding);
    for (size_t layer = 0; layer < s->shape.layers; layer++) {
        const takt_layer *w = &weights->layers[layer];
        takt_llama_attend(s, w, layer + 1 == s->shape.layers);
        takt_matmul_add(s, s->x, s->mixed, &w->mixer_out);
        takt_llama_feed_forward(s, w);
    }
    takt_rmsnorm(s, s->normed, s->x, weights->final_norm);
}
