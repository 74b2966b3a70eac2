/* A step: its rows, and the buffers that they pass through. */
#ifndef TAKT_BACKEND_STEP_H
#define TAKT_BACKEND_STEP_H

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

/* The output head runs on only so many rows at a time, since each row of logits is large. */
enum { TAKT_LOGIT_ROWS = 8, TAKT_MOST_GPU_LOGIT_ROWS = 128 };

/* Layers with a window have a RoPE of their own. */
enum { TAKT_ROPES = 2 };

typedef struct takt_rope_angles {
    float frequencies[TAKT_MAX_HEAD_SIZE / 2]; /* Radians a position, for each pair of a head. */
    double gain;
} takt_rope_angles;

/* A position's cosines, and then its sines. */
void takt_find_turns(const takt_rope_angles *rope, size_t position, size_t pairs, float *turns);

typedef struct takt_step {
    const struct takt_backend *backend;
    const takt_kernels *kernels;
    takt_pool *pool;
    struct takt_gpu_model *gpu; /* Or NULL. */
    takt_shape shape;
    takt_kv kv;
    takt_state_layout state;
    takt_rope_angles ropes[TAKT_ROPES];

    takt_row *rows;
    size_t row_count;
    size_t logit_rows;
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

    size_t vector_bytes; /* Of all those but the logits, which lie together from `x` on. */

    /* The CPU's own. */
    size_t threads;
    takt_vectors turns[TAKT_ROPES]; /* Each row's cosines, then its sines. */
    takt_input_block *quantized;
    float *span_results;
    uint8_t *thread_scratch;
    size_t thread_scratch_bytes;
} takt_step;

static inline size_t takt_state_room(const takt_step *step) {
    return takt_state_pages(&step->state, &step->kv) * step->kv.page_bytes;
}

/* Lays out the buffers of a step whose shape is set, and gives it to the CPU. */
void takt_step_lay_out(takt_step *step, size_t most_rows, size_t context_tokens, size_t threads,
                       takt_layout *layout);

/* One sequence's rows. The last three members are positions. */
typedef struct takt_run {
    uint8_t *state;
    uint32_t first_row;
    uint32_t start;
    uint32_t drafts_start;
    uint32_t end;
} takt_run;

/* Returns their number, which is at most TAKT_MAX_STREAMS. */
size_t takt_list_runs(const takt_step *step, takt_run *runs);

/* Drops the rows that want no logits from the list alone. */
void takt_drop_from_list(takt_step *step);

#endif
