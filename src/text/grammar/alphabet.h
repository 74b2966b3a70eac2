/* Sorts all characters into the few classes that an automaton tells apart. */
#ifndef TAKT_TEXT_GRAMMAR_ALPHABET_H
#define TAKT_TEXT_GRAMMAR_ALPHABET_H

#include "text/grammar/char_group.h"
#include "text/grammar/char_set.h"

/* Class 0 is the surrogates, which no text holds. */
typedef struct takt_alphabet {
    size_t class_count;
    takt_groups *class_groups;
    uint8_t ascii_classes[128];
    /* The code space, cut into spans of one class each. */
    size_t span_count;
    uint32_t *span_firsts;
    uint8_t *span_classes;
} takt_alphabet;

/* Also fills in the classes of each set, whose ranges are in order and do not overlap. */
takt_status takt_alphabet_build(takt_builder *builder, takt_char_set *sets, takt_alphabet *out);

size_t takt_alphabet_span(const takt_alphabet *alphabet, uint32_t character);

static inline size_t takt_alphabet_class(const takt_alphabet *alphabet, uint32_t character) {
    if (character < TAKT_COUNT(alphabet->ascii_classes))
        return alphabet->ascii_classes[character];
    return alphabet->span_classes[takt_alphabet_span(alphabet, character)];
}

#endif
