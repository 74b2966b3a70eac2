/* Moves readings between a state and a longer list of frames, in which they can advance. */
#ifndef TAKT_TEXT_GRAMMAR_FRAMES_H
#define TAKT_TEXT_GRAMMAR_FRAMES_H

#include "text/grammar/state.h"

void takt_state_unpack(const takt_grammar_state *state, takt_frame *frames,
                       takt_readings *readings);

/* Keeps only the frames in use, and as many of the readings, from the first, as there is room
 * for. The first always fits. */
void takt_state_pack(takt_grammar_state *state, const takt_frame *frames,
                     const takt_readings *readings);

#endif
