/* Where a text stands in its grammar. Under anyOf it may have several readings at once. Each has a
 * stack of the arrays and objects that are open around it, and the stacks share their frames. */
#ifndef TAKT_TEXT_GRAMMAR_STATE_H
#define TAKT_TEXT_GRAMMAR_STATE_H

#include "base/common.h"
#include "base/limits.h"

/* The literals from `first` to before `end` agree with the `offset` bytes read so far. */
typedef struct takt_literal_cursor {
    uint16_t first;
    uint16_t end;
    uint16_t offset;
} takt_literal_cursor;

typedef struct takt_string_cursor {
    uint16_t state; /* Of the automaton; in prose, how much of the trigger has been spelt. */
    uint16_t bits;  /* Of a character that is not yet whole. */
    uint8_t bytes_left;
    uint8_t character_bytes;
} takt_string_cursor;

typedef struct takt_number_cursor {
    uint8_t digits;   /* In the current part of the number. */
    int8_t over_low;  /* How the digits so far compare with the lower bound's: -1, 0 or 1. */
    int8_t over_high; /* And with the upper bound's. */
    bool negative;
} takt_number_cursor;

/* A node that is being read. It starts with all but `node`, `parent` and `depth` at zero. */
typedef struct takt_reading {
    uint32_t count; /* Of characters, items, properties or calls. */
    uint16_t node;
    uint16_t parent; /* A frame, unless the depth is 0. */
    uint8_t depth;
    uint8_t phase; /* Each kind of node has its own. */
    union {
        takt_literal_cursor literal;
        takt_string_cursor string;
        takt_number_cursor number;
    };
} takt_reading;

/* How a node goes on once the value inside it is complete. */
typedef struct takt_frame {
    uint32_t count : 24;
    uint32_t phase : 8;
    uint16_t node;
    uint16_t parent;
} takt_frame;

typedef struct takt_readings {
    uint16_t count;
    uint16_t frame_count; /* The frames beyond are free. */
    takt_reading items[TAKT_MAX_GRAMMAR_READINGS];
} takt_readings;

/* How far a text has come. It is copied by assignment, and holds nothing that needs freeing. */
typedef struct takt_grammar_state {
    takt_readings readings;
    takt_frame frames[TAKT_MAX_GRAMMAR_FRAMES];
} takt_grammar_state;

_Static_assert(sizeof(takt_reading) == 16, "readings are hashed, so they have no padding");
_Static_assert(sizeof(takt_grammar_state) <= 2048, "every request holds a state");

#endif
