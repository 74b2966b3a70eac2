/* The operations that a model is written in. Each acts on every row of the step. Shapes were
 * checked at load and pages reserved before the step, so none of them allocates or fails. */
#ifndef TAKT_BACKEND_BACKEND_H
#define TAKT_BACKEND_BACKEND_H

#include "backend/state.h"
#include "base/pool.h"
#include "kernels/kernels.h"

typedef struct takt_matrix {
    takt_form_id form;
    size_t rows;
    size_t columns;
    const uint8_t *tiles;
    size_t tile_bytes;
    bool one_input_scale; /* For a row's whole input, not for each of the form's groups. */
    const float *bias;    /* Or NULL. */
} takt_matrix;

/* A vector for each row of the step, padded with zeros to a whole block. */
typedef struct takt_vectors {
    float *values;
    size_t width;
    size_t stride;
} takt_vectors;

static inline float *takt_vector(takt_vectors vectors, size_t row) {
    return vectors.values + row * vectors.stride;
}

/* Some columns of each row: whole blocks of them. */
static inline takt_vectors takt_columns(takt_vectors vectors, size_t first, size_t count) {
    return (takt_vectors){vectors.values + first, count, vectors.stride};
}

takt_vectors takt_vectors_take(takt_layout *layout, size_t rows, size_t width);

/* One token of one sequence. The rows of a sequence are adjacent, in order of position. */
typedef struct takt_row {
    takt_token token;
    uint32_t position;
    const uint32_t *pages; /* The sequence's page table. */
    bool wants_logits;
    bool is_draft; /* It may turn out not to belong to the sequence. */
    /* Accepted drafts, just before the sequence's first row, that its state has yet to take in. */
    uint32_t unsettled_count;
    uint8_t *state;         /* The sequence's: see state.h. */
    const float *embedding; /* In place of the token's, or NULL. */
} takt_row;

/* Where one head keeps one of a row's sequence's pages. */
static inline uint8_t *takt_row_kv(const takt_kv *kv, const takt_row *row, size_t page,
                                   size_t layer, size_t head) {
    if (kv->state_pages == 0)
        return takt_kv_head(kv, row->pages[page], layer, head);
    return row->state + takt_kv_offset(kv, page % kv->state_pages, layer, head);
}

/* The output head runs on this many rows at a time, since each row of logits is large. */
enum { TAKT_LOGIT_ROWS = 8 };

/* Layers with a window have a RoPE of their own. */
enum { TAKT_ROPES = 2 };

typedef struct takt_rope_angles {
    float frequencies[TAKT_MAX_HEAD_SIZE / 2]; /* Radians a position, for each pair of a head. */
    double gain;
} takt_rope_angles;

typedef struct takt_step {
    const takt_kernels *kernels;
    takt_pool *pool;
    takt_shape shape;
    takt_kv kv;
    takt_state_layout state;
    takt_rope_angles ropes[TAKT_ROPES];

    takt_row *rows;
    size_t row_count;
    uint64_t attention_ns; /* Every mixer adds its time to this. */

    takt_vectors x; /* The residual stream. */
    takt_vectors normed;
    takt_vectors q;
    takt_vectors k;
    takt_vectors v;
    takt_vectors mixed;
    takt_vectors hidden;
    takt_vectors logits;

    /* Only where the shape has a use for them. */
    takt_vectors gated_q; /* Each head's query, and then its gate. */
    takt_vectors q_gates;
    takt_vectors triples; /* A gated convolution's input. */
    takt_vectors delta_inputs;
    takt_vectors delta_gates;
    takt_vectors delta_outputs;
    takt_vectors times;
    takt_vectors rates;
    takt_vectors gathered;

    /* The backend's own. */
    size_t threads;
    takt_vectors turns[TAKT_ROPES]; /* Each row's cosines, then its sines. */
    takt_input_block *quantized;
    float *span_results;
    uint8_t *thread_scratch;
    size_t thread_scratch_bytes;
} takt_step;

/* Lays out the buffers of a step whose shape is set. */
void takt_step_lay_out(takt_step *step, size_t most_rows, size_t context_tokens, size_t threads,
                       takt_layout *layout);

/* Drops the rows that want no logits from the step, and from its x, normed, q and q_gates. */
void takt_drop_unread_rows(takt_step *step);

/* ---- Each row on its own ---- */

/* Starts a step: looks up each row's token, and works out the angles of its position. */
void takt_embed(takt_step *step, takt_vectors out, const takt_matrix *table);
/* Adds the table's row for each row's position. It uses the step's `normed`. */
void takt_add_positions(takt_step *step, takt_vectors out, const takt_matrix *table);

typedef struct takt_norm {
    const float *weights;
    const float *bias; /* Only a layer norm has one. */
} takt_norm;

void takt_rmsnorm(takt_step *step, takt_vectors out, takt_vectors in, takt_norm norm);
/* The same for each head on its own, in place. */
void takt_rmsnorm_heads(takt_step *step, takt_vectors heads, takt_norm norm);
void takt_layer_norm(takt_step *step, takt_vectors out, takt_vectors in, takt_norm norm);

void takt_add(takt_step *step, takt_vectors out, takt_vectors in);
void takt_scale(takt_step *step, takt_vectors out, float factor);
/* out *= curve(gates). With `out` as its own gates, that is an activation. */
void takt_gate(takt_step *step, takt_vectors out, takt_vectors gates, const takt_curve *curve);
/* From the step's gated_q to its q and q_gates. */
void takt_split_gates(takt_step *step);

/* Turns each head's dimension i with its dimension i + turned_size / 2. */
void takt_rope(takt_step *step, const takt_kv *kv, takt_vectors heads);

/* ---- Products ---- */

/* out = matrix * in */
void takt_matmul(takt_step *step, takt_vectors out, takt_vectors in, const takt_matrix *matrix);
/* out += matrix * in */
void takt_matmul_add(takt_step *step, takt_vectors out, takt_vectors in, const takt_matrix *matrix);

typedef struct takt_projection {
    takt_vectors out;
    const takt_matrix *matrix;
} takt_projection;

/* Up to four products of one input. */
void takt_matmul_each(takt_step *step, takt_vectors in, const takt_projection *projections,
                      size_t count);
/* Fills the step's k and v, and its q or its gated_q. */
void takt_matmul_qkv(takt_step *step, takt_vectors in, const takt_matrix *q, const takt_matrix *k,
                     const takt_matrix *v);
/* out = activation(gate * in) * (up * in) */
typedef enum takt_activation { TAKT_SILU, TAKT_SQUARED_RELU, TAKT_TANH_GELU } takt_activation;
void takt_matmul_gated(takt_step *step, takt_vectors out, takt_vectors in, const takt_matrix *gate,
                       const takt_matrix *up, takt_activation activation);
/* After a forward pass, fills the step's logits from at most TAKT_LOGIT_ROWS rows of `normed`. */
void takt_matmul_logits(takt_step *step, const size_t *rows, size_t row_count,
                        const takt_matrix *head);
/* The same, for adjacent rows. */
void takt_matmul_logits_from(takt_step *step, size_t first_row, size_t row_count,
                             const takt_matrix *head);
/* The same bits for one row, but only in the tiles where a mask has a token. */
void takt_matmul_some_logits(takt_step *step, size_t row, const uint64_t *mask,
                             const takt_matrix *head);

static inline bool takt_mask_has_tile(const uint64_t *mask, size_t tile) {
    return (uint16_t)(mask[tile / 4] >> tile % 4 * TAKT_TILE_ROWS) != 0;
}

/* ---- Mixers. Each stays within a row's own sequence. A `layer` counts those of its kind. ---- */

void takt_kv_copy_page(takt_step *step, uint32_t to, uint32_t from);
/* With a NULL `from`, makes the state of an empty sequence. */
void takt_state_copy(takt_step *step, uint8_t *to, const uint8_t *from);
/* In a copy of one head of a page, zeroes the positions from `first` on. */
void takt_kv_clear_from(const takt_step *step, uint8_t *head, size_t first);

/* `kv` is the step's own, or its state's `near`. */
void takt_kv_append(takt_step *step, const takt_kv *kv, size_t layer, takt_vectors k,
                    takt_vectors v);
/* Reads back what takt_kv_append() stored. */
void takt_attention(takt_step *step, const takt_kv *kv, size_t layer, takt_vectors out,
                    takt_vectors q);

/* `in` has the parts b, c and x, and is spoilt. out = c * convolution(b * x) */
void takt_gated_convolution(takt_step *step, size_t layer, takt_vectors out, takt_vectors in,
                            const float *weights);

typedef struct takt_delta_weights {
    const float *taps;
    /* For each value head. A token's decay is exp(fade * softplus(its time + this time)). */
    const float *fades;
    const float *times;
    const float *norm;
} takt_delta_weights;

/* From the step's delta_inputs, delta_gates, times and rates. Value head i has the key head
 * i % delta_key_heads. */
void takt_delta_net(takt_step *step, size_t layer, takt_vectors out,
                    const takt_delta_weights *weights);

/* For a draft head: gives each row the final state of the position before it. That is in `hidden`,
 * or for a sequence's first row was kept by an earlier step. */
void takt_recall_hidden(takt_step *step, takt_vectors out, takt_vectors hidden);
void takt_keep_hidden(takt_step *step, takt_vectors hidden);

#endif
