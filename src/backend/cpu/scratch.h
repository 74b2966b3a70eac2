/* What the CPU's operations need from takt_step_lay_out(), and the little that they share. */
#ifndef TAKT_BACKEND_CPU_SCRATCH_H
#define TAKT_BACKEND_CPU_SCRATCH_H

#include "backend/cpu/operations.h"

size_t takt_matmul_thread_bytes(size_t most_rows);
size_t takt_attention_thread_bytes(const takt_shape *shape);
size_t takt_delta_thread_bytes(const takt_shape *shape);
size_t takt_attention_span_floats(const takt_shape *shape, size_t context_tokens);

static inline void *takt_thread_scratch(const takt_step *step, size_t thread) {
    return step->thread_scratch + thread * step->thread_scratch_bytes;
}

/* Runs a light task for each row: on this thread if the rows are too few to be worth sharing. */
void takt_for_each_row(const takt_step *step, size_t row_count, takt_pool_task task,
                       const void *job);

static inline void takt_multiply_by(float *restrict out, const float *restrict factors,
                                    size_t count) {
    for (size_t i = 0; i < count; i++)
        out[i] *= factors[i];
}

static inline float takt_fold_lanes(float lanes[TAKT_SUM_LANES]) {
    for (size_t half = TAKT_SUM_LANES / 2; half >= 1; half /= 2)
        for (size_t lane = 0; lane < half; lane++)
            lanes[lane] += lanes[lane + half];
    return lanes[0];
}

/* `count` is a multiple of the lanes. */
static inline float takt_dot(const float *a, const float *b, size_t count) {
    float lanes[TAKT_SUM_LANES] = {0};
    for (size_t start = 0; start < count; start += TAKT_SUM_LANES)
        for (size_t lane = 0; lane < TAKT_SUM_LANES; lane++)
            lanes[lane] += a[start + lane] * b[start + lane];
    return takt_fold_lanes(lanes);
}

#endif
