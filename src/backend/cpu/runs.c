#include "backend/cpu/runs.h"

size_t takt_list_runs(const takt_step *step, takt_run *runs) {
    size_t count = 0;
    for (uint32_t index = 0; index < step->row_count; index++) {
        const takt_row *row = &step->rows[index];
        if (count == 0 || runs[count - 1].state != row->state)
            runs[count++] = (takt_run){row->state, index, row->position, row->position};
        takt_run *run = &runs[count - 1];
        run->end = row->position + 1;
        if (!row->is_draft)
            run->drafts_start = run->end;
    }
    return count;
}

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

size_t takt_first_kept(const takt_inputs *inputs) {
    const takt_run run = inputs->run;
    const size_t reach = inputs->step->shape.taps - 1;
    return run.drafts_start - takt_min(run.drafts_start - run.start, reach);
}

void takt_keep_inputs(const takt_inputs *inputs, size_t first, size_t count) {
    for (size_t position = takt_first_kept(inputs); position < inputs->run.end; position++)
        memcpy(takt_recent_input(inputs, position) + first,
               takt_run_vector(inputs->run, inputs->fresh, position) + first,
               count * sizeof(float));
}

/* ---- A draft head's inputs ---- */

static float *kept_hidden(const takt_step *step, const takt_row *row, size_t position) {
    float *ring = (float *)(row->state + step->state.hidden_offset);
    return ring + position % step->state.hidden_rows * step->shape.width;
}

void takt_recall_hidden(takt_step *step, takt_vectors out, takt_vectors hidden) {
    for (size_t index = 0; index < step->row_count; index++) {
        const takt_row *row = &step->rows[index];
        const float *before =
            index > 0 && row[-1].state == row->state
                ? takt_vector(hidden, index - 1)
                : kept_hidden(step, row, row->position + step->state.hidden_rows - 1);
        memcpy(takt_vector(out, index), before, out.width * sizeof(float));
    }
}

void takt_keep_hidden(takt_step *step, takt_vectors hidden) {
    for (size_t index = 0; index < step->row_count; index++) {
        const takt_row *row = &step->rows[index];
        memcpy(kept_hidden(step, row, row->position), takt_vector(hidden, index),
               hidden.width * sizeof(float));
    }
}
