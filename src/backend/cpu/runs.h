/* A step's rows by sequence, for the operations that go from one token to the next. */
#ifndef TAKT_BACKEND_CPU_RUNS_H
#define TAKT_BACKEND_CPU_RUNS_H

#include "backend/backend.h"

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

/* One convolution's inputs in one sequence: the step's own, and before those the state's ring. */
typedef struct takt_inputs {
    const takt_step *step;
    takt_run run;
    takt_vectors fresh;
    float *ring;
} takt_inputs;

takt_inputs takt_inputs_of(const takt_step *step, takt_run run, size_t layer, takt_vectors fresh);

static inline float *takt_recent_input(const takt_inputs *inputs, size_t position) {
    const takt_state_layout *state = &inputs->step->state;
    return inputs->ring + position % state->recent_rows * state->recent_width;
}

static inline float *takt_run_vector(takt_run run, takt_vectors vectors, size_t position) {
    return takt_vector(vectors, run.first_row + position - run.start);
}

/* The first of the run's positions that a later step may need. */
size_t takt_first_kept(const takt_inputs *inputs);

/* These two take `count` channels from `first` on. `weights` has every channel of each tap. */
void takt_convolve(const takt_inputs *inputs, const float *weights, size_t position, size_t first,
                   size_t count, float *restrict out);
/* Puts them in the ring, once they have all been convolved. */
void takt_keep_inputs(const takt_inputs *inputs, size_t first, size_t count);

#endif
