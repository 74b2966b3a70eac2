/* What the CPU's operations need from takt_step_lay_out(). */
#ifndef TAKT_BACKEND_CPU_SCRATCH_H
#define TAKT_BACKEND_CPU_SCRATCH_H

#include "backend/backend.h"

size_t takt_matmul_thread_bytes(size_t most_rows);
size_t takt_attention_thread_bytes(const takt_shape *shape);
size_t takt_attention_span_floats(const takt_shape *shape, size_t context_tokens);

static inline void *takt_thread_scratch(const takt_step *step, size_t thread) {
    return step->thread_scratch + thread * step->thread_scratch_bytes;
}

/* Runs a light task for each row: on this thread if the rows are too few to be worth sharing. */
void takt_for_each_row(const takt_step *step, size_t row_count, takt_pool_task task,
                       const void *job);

#endif
