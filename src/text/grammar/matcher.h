/* Moves every reading of a text over one byte. */
#ifndef TAKT_TEXT_GRAMMAR_MATCHER_H
#define TAKT_TEXT_GRAMMAR_MATCHER_H

#include "text/grammar/grammar.h"
#include "text/grammar/node.h"

/* The most frames that one byte adds, one of them only for a moment. */
enum { TAKT_FRAMES_PER_BYTE = TAKT_MAX_GRAMMAR_READINGS + 1 };

/* Frames are added after those that `from` uses, and none is changed, so `from` stays valid and
 * another byte can be tried. False if no reading is left. */
bool takt_match_byte(const takt_grammar *grammar, takt_frame *frames, const takt_readings *from,
                     uint8_t byte, takt_readings *to);

bool takt_match_may_end(const takt_grammar *grammar, const takt_frame *frames,
                        const takt_readings *readings);

/* The byte that must come next, where that is plain at a glance; otherwise -1. */
int takt_match_obvious_byte(const takt_grammar *grammar, const takt_readings *readings);

#endif
