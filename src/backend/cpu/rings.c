#include "backend/cpu/rings.h"

#include "backend/cpu/operations.h"

takt_inputs takt_inputs_of(const takt_step *step, takt_run run, size_t layer, takt_vectors fresh) {
    const takt_state_layout *state = &step->state;
    float *rings = (float *)(run.state + state->recent_offset);
    return (takt_inputs){step, run, fresh,
                         rings + layer * state->recent_rows * state->recent_width};
}

/* Before the sequence's start the ring still has its first zeros. */
static const float *input_before(const takt_inputs *inputs, size_t position, size_t distance) {
    if (position >= inputs->run.start + distance)
        return takt_run_vector(inputs->run, inputs->fresh, position - distance);
    return takt_recent_input(inputs, position + inputs->step->state.recent_rows - distance);
}

void takt_convolve(const takt_inputs *inputs, const float *weights, size_t position, size_t first,
                   size_t count, float *restrict out) {
    const size_t taps = inputs->step->shape.taps;
    memset(out, 0, count * sizeof *out);
    for (size_t tap = 0; tap < taps; tap++) {
        const float *values = input_before(inputs, position, taps - 1 - tap) + first;
        const float *factors = weights + tap * inputs->fresh.width + first;
        for (size_t i = 0; i < count; i++)
            out[i] += values[i] * factors[i];
    }
}

/* The first of the run's positions that a later step may need. */
static size_t first_kept(const takt_inputs *inputs) {
    const takt_run run = inputs->run;
    const size_t reach = inputs->step->shape.taps - 1;
    return run.drafts_start - takt_min(run.drafts_start - run.start, reach);
}

void takt_keep_inputs(const takt_inputs *inputs, size_t first, size_t count) {
    for (size_t position = first_kept(inputs); position < inputs->run.end; position++)
        memcpy(takt_recent_input(inputs, position) + first,
               takt_run_vector(inputs->run, inputs->fresh, position) + first,
               count * sizeof(float));
}

/* ---- A draft head's inputs ---- */

static float *kept_hidden(const takt_step *step, const takt_row *row, size_t position) {
    float *ring = (float *)(row->state + step->state.hidden_offset);
    return ring + position % step->state.hidden_rows * step->shape.width;
}

void takt_cpu_recall_hidden(takt_step *step, takt_vectors out, takt_vectors hidden) {
    for (size_t index = 0; index < step->row_count; index++) {
        const takt_row *row = &step->rows[index];
        const float *before =
            index > 0 && row[-1].state == row->state
                ? takt_vector(hidden, index - 1)
                : kept_hidden(step, row, row->position + step->state.hidden_rows - 1);
        memcpy(takt_vector(out, index), before, out.width * sizeof(float));
    }
}

void takt_cpu_keep_hidden(takt_step *step, takt_vectors hidden) {
    for (size_t index = 0; index < step->row_count; index++) {
        const takt_row *row = &step->rows[index];
        memcpy(kept_hidden(step, row, row->position), takt_vector(hidden, index),
               hidden.width * sizeof(float));
    }
}
