/* The inputs of a convolution, which reach back from a step's rows into its sequences' states. */
#ifndef TAKT_BACKEND_CPU_RINGS_H
#define TAKT_BACKEND_CPU_RINGS_H

#include "backend/backend.h"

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

/* These two take `count` channels from `first` on. `weights` has every channel of each tap. */
void takt_convolve(const takt_inputs *inputs, const float *weights, size_t position, size_t first,
                   size_t count, float *restrict out);
/* Puts them in the ring, once they have all been convolved. */
void takt_keep_inputs(const takt_inputs *inputs, size_t first, size_t count);

#endif
