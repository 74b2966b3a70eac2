/* A deterministic automaton over code points. A match can be reached from every state but 0. */
#ifndef TAKT_TEXT_GRAMMAR_AUTOMATON_H
#define TAKT_TEXT_GRAMMAR_AUTOMATON_H

#include "text/grammar/alphabet.h"
#include "text/grammar/regex.h"

enum { TAKT_DEAD_STATE = 0, TAKT_START_STATE = 1, TAKT_NO_DISTANCE = UINT16_MAX };

typedef struct takt_automaton {
    takt_alphabet alphabet;
    size_t state_count;
    uint16_t *next;      /* [state][class] */
    uint16_t *distances; /* The fewest characters from each state to a match. */
} takt_automaton;

/* Matches the texts that meet all the conditions; if no text does, its start has TAKT_NO_DISTANCE.
 * The workspace is given back, and the conditions with it. */
takt_status takt_automaton_build(const takt_conditions *conditions, const takt_automaton **out);

static inline const uint16_t *takt_automaton_row(const takt_automaton *automaton, size_t state) {
    return automaton->next + state * automaton->alphabet.class_count;
}

#endif
