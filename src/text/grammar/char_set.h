/* Sets of code points, as patterns name them. They live in the builder's workspace. */
#ifndef TAKT_TEXT_GRAMMAR_CHAR_SET_H
#define TAKT_TEXT_GRAMMAR_CHAR_SET_H

#include "text/grammar/builder.h"

enum {
    TAKT_FIRST_SURROGATE = 0xD800,
    TAKT_FIRST_LOW_SURROGATE = 0xDC00,
    TAKT_LAST_SURROGATE = 0xDFFF,
    TAKT_LAST_CHARACTER = 0x10FFFF,
};

typedef struct takt_char_set {
    uint64_t *ranges; /* The first character above the last, so that they sort as numbers. */
    size_t count;
    size_t capacity;
    struct takt_char_set *next; /* Among those of one automaton. */
    uint64_t classes[4];        /* Its members in that automaton's alphabet, as bits. */
} takt_char_set;

static inline uint32_t takt_range_first(uint64_t range) {
    return (uint32_t)(range >> 32);
}

static inline uint32_t takt_range_last(uint64_t range) {
    return (uint32_t)range;
}

takt_status takt_char_set_add(takt_builder *builder, takt_char_set *set, uint32_t first,
                              uint32_t last);

/* Adds the members of `other`, or else all but them. */
takt_status takt_char_set_join(takt_builder *builder, takt_char_set *set, takt_char_set *other,
                               bool inverted);

/* Adds \d, \s or \w. Regex engines disagree on them outside ASCII: `widest` asks for what any
 * engine takes, and otherwise it is what all of them take. */
takt_status takt_char_set_add_shorthand(takt_builder *builder, takt_char_set *set, char letter,
                                        bool widest);

/* Adds a general category, such as L or Nd. */
takt_status takt_char_set_add_category(takt_builder *builder, takt_char_set *set, takt_text name);

#endif
