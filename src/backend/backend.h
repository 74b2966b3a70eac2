/* The operations that a model is written in. Each acts on every row of the step. Shapes were
 * checked at load and pages reserved before the step, so none of them allocates or fails. */
#ifndef TAKT_BACKEND_BACKEND_H
#define TAKT_BACKEND_BACKEND_H

#include "backend/kv.h"
#include "base/pool.h"
#include "kernels/kernels.h"

typedef struct takt_shape {
    size_t layers;
    size_t width; /* Of the residual stream. */
    size_t ffn_width;
    size_t heads;
    size_t kv_heads;
    size_t head_size;
    size_t vocabulary;
    float norm_epsilon;
} takt_shape;

/* The longest row of any tensor, and so the longest input to a product. */
static inline size_t takt_widest_row(const takt_shape *shape) {
    return takt_max(shape->width, takt_max(shape->ffn_width, shape->heads * shape->head_size));
}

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

/* One token of one sequence. The rows of a sequence are adjacent, in order of position. */
typedef struct takt_row {
    takt_token token;
    uint32_t position;
    const uint32_t *pages; /* The sequence's page table. */
    bool wants_logits;
} takt_row;

/* The output head runs on this many rows at a time, since each row of logits is large. */
enum { TAKT_LOGIT_ROWS = 8 };

typedef struct takt_step {
    const takt_kernels *kernels;
    takt_pool *pool;
    takt_shape shape;
    takt_kv kv;
    const float *rope_frequencies; /* Radians a position, for each pair of a head. */
    double rope_gain;

    takt_row *rows;
    size_t row_count;
    uint64_t attention_ns; /* takt_attention() adds its time to this. */

    takt_vectors x; /* The residual stream. */
    takt_vectors normed;
    takt_vectors q;
    takt_vectors k;
    takt_vectors v;
    takt_vectors mixed;
    takt_vectors hidden;
    takt_vectors logits;

    /* The backend's own. */
    size_t threads;
    takt_vectors turns; /* Each row's cosines, then its sines. */
    takt_input_block *quantized;
    float *span_results;
    uint8_t *thread_scratch;
    size_t thread_scratch_bytes;
} takt_step;

/* Lays out the buffers of a step whose shape is set. */
void takt_step_lay_out(takt_step *step, size_t most_rows, size_t context_tokens, size_t threads,
                       takt_layout *layout);

/* Starts a step: looks up each row's token, and works out the angles of its position. */
void takt_embed(takt_step *step, takt_vectors out, const takt_matrix *table);

void takt_rmsnorm(takt_step *step, takt_vectors out, takt_vectors in, const float *weights);
/* The same for each head on its own, in place. */
void takt_rmsnorm_heads(takt_step *step, takt_vectors heads, const float *weights);

/* out += matrix * in */
void takt_matmul_add(takt_step *step, takt_vectors out, takt_vectors in, const takt_matrix *matrix);
/* Fills the step's q, k and v. */
void takt_matmul_qkv(takt_step *step, takt_vectors in, const takt_matrix *q, const takt_matrix *k,
                     const takt_matrix *v);
/* out = activation(gate * in) * (up * in) */
typedef enum takt_activation { TAKT_SILU, TAKT_SQUARED_RELU } takt_activation;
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

/* Turns each head's dimension i with its dimension i + head_size / 2. */
void takt_rope(takt_step *step, takt_vectors heads);

void takt_kv_copy_page(takt_step *step, uint32_t to, uint32_t from);
/* In a copy of one head of a page, zeroes the positions from `first` on. */
void takt_kv_clear_from(const takt_step *step, uint8_t *head, size_t first);
void takt_kv_append(takt_step *step, size_t layer, takt_vectors k, takt_vectors v);
/* Causal, within each row's own sequence. Reads back what takt_kv_append() stored. */
void takt_attention(takt_step *step, size_t layer, takt_vectors out, takt_vectors q);

/* Drops the rows that want no logits from the step, and from its x and q. */
void takt_drop_unread_rows(takt_step *step);

#endif
