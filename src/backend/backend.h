/* The operations that a model is written in. Each acts on every row of the step. Shapes were
 * checked at load and pages reserved before the step, so none of them allocates or fails.
 *
 * The CPU runs an operation when it is called. A GPU records it, once, at load: see gpu.h. So a
 * pass may choose its operations by the model's shape and weights, but never by the step's rows. */
#ifndef TAKT_BACKEND_BACKEND_H
#define TAKT_BACKEND_BACKEND_H

#include "backend/step.h"

typedef struct takt_norm {
    const float *weights;
    const float *bias; /* Only a layer norm has one. */
} takt_norm;

typedef struct takt_projection {
    takt_vectors out;
    const takt_matrix *matrix;
} takt_projection;

typedef enum takt_activation { TAKT_SILU, TAKT_SQUARED_RELU, TAKT_TANH_GELU } takt_activation;

/* Up to four products of one input. With `up`, the one product is its gate. */
typedef struct takt_products {
    takt_vectors in;
    const takt_projection *projections;
    size_t count;
    bool accumulate;
    const takt_matrix *up;
    takt_activation activation;
} takt_products;

typedef struct takt_delta_weights {
    const float *taps;
    /* For each value head. A token's decay is exp(fade * softplus(its time + this time)). */
    const float *fades;
    const float *times;
    const float *norm;
} takt_delta_weights;

typedef struct takt_candidate {
    takt_token token;
    float logit;
} takt_candidate;

enum { TAKT_SHORTLIST = 64 };

/* A row's likeliest tokens, best first, with ties going to the lower id. Its logits are finite. */
typedef struct takt_shortlist {
    uint32_t count;
    takt_candidate best[TAKT_SHORTLIST];
} takt_shortlist;

struct takt_weights;
typedef void (*takt_model_pass)(takt_step *step, const struct takt_weights *weights);

/* The functions below say what each of these does. */
typedef struct takt_backend {
    void (*embed)(takt_step *step, takt_vectors out, const takt_matrix *table);
    void (*rmsnorm)(takt_step *step, takt_vectors out, takt_vectors in, takt_norm norm,
                    size_t size);
    void (*add)(takt_step *step, takt_vectors out, takt_vectors in);
    void (*scale)(takt_step *step, takt_vectors out, float factor);
    void (*gate)(takt_step *step, takt_vectors out, takt_vectors gates, const takt_curve *curve);
    void (*split_gates)(takt_step *step);
    void (*rope)(takt_step *step, const takt_kv *kv, takt_vectors heads);
    void (*drop_unread_rows)(takt_step *step);
    void (*multiply)(takt_step *step, const takt_products *products);

    void (*kv_append)(takt_step *step, const takt_kv *kv, size_t layer, takt_vectors k,
                      takt_vectors v);
    void (*attention)(takt_step *step, const takt_kv *kv, size_t layer, takt_vectors out,
                      takt_vectors q);
    void (*gated_convolution)(takt_step *step, size_t layer, takt_vectors out, takt_vectors in,
                              const float *weights);
    void (*delta_net)(takt_step *step, size_t layer, takt_vectors out,
                      const takt_delta_weights *weights);
    void (*recall_hidden)(takt_step *step, takt_vectors out, takt_vectors hidden);
    void (*keep_hidden)(takt_step *step, takt_vectors hidden);

    void (*run)(takt_step *step, takt_model_pass pass, const struct takt_weights *weights);
    void (*logits)(takt_step *step, const size_t *rows, size_t row_count, const takt_matrix *head);
    void (*some_logits)(takt_step *step, size_t row, const uint64_t *mask, const takt_matrix *head);
    float *(*logits_of)(takt_step *step, size_t slot);
    const takt_shortlist *(*shortlist_of)(takt_step *step, size_t slot);
    const float *(*hidden_of)(takt_step *step, size_t row);
    void (*copy)(takt_step *step, uint8_t *to, const uint8_t *from, size_t bytes);
} takt_backend;

extern const takt_backend takt_cpu_backend;

/* ---- Each row on its own ---- */

/* Starts a step: looks up each row's token, and works out the angles of its position. */
static inline void takt_embed(takt_step *step, takt_vectors out, const takt_matrix *table) {
    step->backend->embed(step, out, table);
}

static inline void takt_rmsnorm(takt_step *step, takt_vectors out, takt_vectors in,
                                takt_norm norm) {
    step->backend->rmsnorm(step, out, in, norm, in.width);
}

/* The same for each head on its own, in place. */
static inline void takt_rmsnorm_heads(takt_step *step, takt_vectors heads, takt_norm norm) {
    step->backend->rmsnorm(step, heads, heads, norm, step->shape.head_size);
}

static inline void takt_add(takt_step *step, takt_vectors out, takt_vectors in) {
    step->backend->add(step, out, in);
}

static inline void takt_scale(takt_step *step, takt_vectors out, float factor) {
    step->backend->scale(step, out, factor);
}

/* out *= curve(gates). With `out` as its own gates, that is an activation. */
static inline void takt_gate(takt_step *step, takt_vectors out, takt_vectors gates,
                             const takt_curve *curve) {
    step->backend->gate(step, out, gates, curve);
}

/* From the step's gated_q to its q and q_gates. */
static inline void takt_split_gates(takt_step *step) {
    step->backend->split_gates(step);
}

/* Turns each head's dimension i with its dimension i + turned_size / 2. */
static inline void takt_rope(takt_step *step, const takt_kv *kv, takt_vectors heads) {
    step->backend->rope(step, kv, heads);
}

/* Drops the rows that want no logits from the step, and from its x, normed, q and q_gates. */
static inline void takt_drop_unread_rows(takt_step *step) {
    step->backend->drop_unread_rows(step);
}

/* Only models that take pictures or speech have these two, and so only the CPU does. */

/* Adds the table's row for each row's position. It uses the step's `normed`. */
void takt_add_positions(takt_step *step, takt_vectors out, const takt_matrix *table);
void takt_layer_norm(takt_step *step, takt_vectors out, takt_vectors in, takt_norm norm);

/* ---- Products ---- */

/* The inputs that share a scale as they meet this matrix. 0 if it takes floats. */
static inline size_t takt_input_span(const takt_matrix *matrix) {
    const takt_form *form = &takt_forms[matrix->form];
    if (takt_form_is_dense(form))
        return 0;
    return matrix->one_input_scale ? matrix->columns : form->group_columns;
}

static inline void takt_matmul_each(takt_step *step, takt_vectors in,
                                    const takt_projection *projections, size_t count) {
    step->backend->multiply(step, &(takt_products){in, projections, count});
}

/* out = matrix * in */
static inline void takt_matmul(takt_step *step, takt_vectors out, takt_vectors in,
                               const takt_matrix *matrix) {
    takt_matmul_each(step, in, &(takt_projection){out, matrix}, 1);
}

/* out += matrix * in */
static inline void takt_matmul_add(takt_step *step, takt_vectors out, takt_vectors in,
                                   const takt_matrix *matrix) {
    const takt_projection projection = {out, matrix};
    step->backend->multiply(step, &(takt_products){in, &projection, 1, .accumulate = true});
}

/* Fills the step's k and v, and its q or its gated_q. */
static inline void takt_matmul_qkv(takt_step *step, takt_vectors in, const takt_matrix *q,
                                   const takt_matrix *k, const takt_matrix *v) {
    const takt_vectors queries = step->shape.gates_attention ? step->gated_q : step->q;
    const takt_projection projections[] = {{queries, q}, {step->k, k}, {step->v, v}};
    takt_matmul_each(step, in, projections, TAKT_COUNT(projections));
}

/* out = activation(gate * in) * (up * in) */
static inline void takt_matmul_gated(takt_step *step, takt_vectors out, takt_vectors in,
                                     const takt_matrix *gate, const takt_matrix *up,
                                     takt_activation activation) {
    const takt_projection projection = {out, gate};
    step->backend->multiply(
        step, &(takt_products){in, &projection, 1, .up = up, .activation = activation});
}

/* ---- Mixers. Each stays within a row's own sequence. A `layer` counts those of its kind. ---- */

/* `kv` is the step's own, or its state's `near`. */
static inline void takt_kv_append(takt_step *step, const takt_kv *kv, size_t layer, takt_vectors k,
                                  takt_vectors v) {
    step->backend->kv_append(step, kv, layer, k, v);
}

/* Reads back what takt_kv_append() stored. */
static inline void takt_attention(takt_step *step, const takt_kv *kv, size_t layer,
                                  takt_vectors out, takt_vectors q) {
    step->backend->attention(step, kv, layer, out, q);
}

/* `in` has the parts b, c and x, and is spoilt. out = c * convolution(b * x) */
static inline void takt_gated_convolution(takt_step *step, size_t layer, takt_vectors out,
                                          takt_vectors in, const float *weights) {
    step->backend->gated_convolution(step, layer, out, in, weights);
}

/* From the step's delta_inputs, delta_gates, times and rates, of which the last two are spoilt.
 * Value head i has the key head i % delta_key_heads. */
static inline void takt_delta_net(takt_step *step, size_t layer, takt_vectors out,
                                  const takt_delta_weights *weights) {
    step->backend->delta_net(step, layer, out, weights);
}

/* For a draft head: gives each row the final state of the position before it. That is in `hidden`,
 * or for a sequence's first row was kept by an earlier step. */
static inline void takt_recall_hidden(takt_step *step, takt_vectors out, takt_vectors hidden) {
    step->backend->recall_hidden(step, out, hidden);
}

static inline void takt_keep_hidden(takt_step *step, takt_vectors hidden) {
    step->backend->keep_hidden(step, hidden);
}

/* ---- For the engine. These are done when they return, on any backend. ---- */

static inline void takt_run_pass(takt_step *step, takt_model_pass pass,
                                 const struct takt_weights *weights) {
    step->backend->run(step, pass, weights);
}

/* After a pass, gives a slot of logits to each of at most `logit_rows` rows of `normed`. */
static inline void takt_matmul_logits(takt_step *step, const size_t *rows, size_t row_count,
                                      const takt_matrix *head) {
    step->backend->logits(step, rows, row_count, head);
}

/* The same, for adjacent rows. */
void takt_matmul_logits_from(takt_step *step, size_t first_row, size_t row_count,
                             const takt_matrix *head);

/* The same bits for one row, but perhaps only in the tiles where a mask has a token. */
static inline void takt_matmul_some_logits(takt_step *step, size_t row, const uint64_t *mask,
                                           const takt_matrix *head) {
    step->backend->some_logits(step, row, mask, head);
}

static inline bool takt_mask_has_tile(const uint64_t *mask, size_t tile) {
    return (uint16_t)(mask[tile / 4] >> tile % 4 * TAKT_TILE_ROWS) != 0;
}

/* This and takt_hidden_of() give what is valid until either is called again. */
static inline float *takt_logits_of(takt_step *step, size_t slot) {
    return step->backend->logits_of(step, slot);
}

/* NULL unless the backend has made one, to spare fetching all the logits. */
static inline const takt_shortlist *takt_shortlist_of(takt_step *step, size_t slot) {
    return step->backend->shortlist_of(step, slot);
}

/* A row of `normed`. */
static inline const float *takt_hidden_of(takt_step *step, size_t row) {
    return step->backend->hidden_of(step, row);
}

static inline void takt_kv_copy_page(takt_step *step, uint32_t to, uint32_t from) {
    const takt_kv *kv = &step->kv;
    step->backend->copy(step, takt_kv_head(kv, to, 0, 0), takt_kv_head(kv, from, 0, 0),
                        kv->page_bytes);
}

/* With a NULL `from`, makes the state of an empty sequence. */
static inline void takt_state_copy(takt_step *step, uint8_t *to, const uint8_t *from) {
    step->backend->copy(step, to, from, step->state.bytes);
}

/* In the host's copy of one head of a page, zeroes the positions from `first` on. */
void takt_kv_clear_from(const takt_step *step, uint8_t *head, size_t first);

#endif
