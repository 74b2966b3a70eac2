/* What a reading in a string takes whatever the characters are, which a mask need not try. */
#ifndef TAKT_TEXT_GRAMMAR_STRETCH_H
#define TAKT_TEXT_GRAMMAR_STRETCH_H

#include "text/grammar/node.h"

/* Every text of at most `characters` from `groups` is taken, written without escapes. */
typedef struct takt_stretch {
    takt_groups groups; /* 0 if there is no such stretch. */
    size_t characters;
    bool exact;  /* No longer one is taken. */
    bool quoted; /* It is inside a JSON string. */
} takt_stretch;

/* Looks no further than `horizon` characters. */
takt_stretch takt_stretch_of(const takt_grammar *grammar, const takt_reading *reading,
                             size_t horizon);

#endif
