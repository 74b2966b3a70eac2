#include "text/grammar/frames.h"

_Static_assert(TAKT_MAX_GRAMMAR_DEPTH <= TAKT_MAX_GRAMMAR_FRAMES, "one reading always fits");

void takt_state_unpack(const takt_grammar_state *state, takt_frame *frames,
                       takt_readings *readings) {
    readings->count = state->readings.count;
    readings->frame_count = state->readings.frame_count;
    memcpy(readings->items, state->readings.items, readings->count * sizeof *readings->items);
    memcpy(frames, state->frames, readings->frame_count * sizeof *frames);
}

/* Copies the frames above a reading, up to one that is there already. `sources` holds where each
 * of the state's frames came from. */
static bool pack_stack(takt_grammar_state *state, uint16_t *sources, const takt_frame *frames,
                       takt_reading *reading) {
    const uint16_t count_before = state->readings.frame_count;
    uint16_t count = count_before;
    uint16_t *link = &reading->parent;
    for (size_t depth = reading->depth; depth > 0; depth--) {
        uint16_t known = 0;
        while (known < count_before && sources[known] != *link)
            known++;
        if (known < count_before) {
            *link = known;
            break;
        }
        if (count == TAKT_MAX_GRAMMAR_FRAMES)
            return false;
        sources[count] = *link;
        state->frames[count] = frames[*link];
        *link = count;
        link = &state->frames[count++].parent;
    }
    state->readings.frame_count = count;
    return true;
}

void takt_state_pack(takt_grammar_state *state, const takt_frame *frames,
                     const takt_readings *readings) {
    uint16_t sources[TAKT_MAX_GRAMMAR_FRAMES];
    state->readings.count = 0;
    state->readings.frame_count = 0;
    for (size_t i = 0; i < readings->count; i++) {
        takt_reading reading = readings->items[i];
        if (!pack_stack(state, sources, frames, &reading))
            return;
        state->readings.items[state->readings.count++] = reading;
    }
}
