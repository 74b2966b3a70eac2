/* Conditions as one nondeterministic automaton, with a start and a match for each. */
#ifndef TAKT_TEXT_GRAMMAR_NFA_H
#define TAKT_TEXT_GRAMMAR_NFA_H

#include "text/grammar/regex.h"

typedef enum takt_nfa_kind {
    TAKT_NFA_CHARACTER,
    TAKT_NFA_FORK,
    TAKT_NFA_AT_START,
    TAKT_NFA_AT_END,
    TAKT_NFA_MATCH,
    TAKT_NFA_MATCH_ANY_REST, /* Takes every character, and stays a match. */
} takt_nfa_kind;

typedef struct takt_nfa_node {
    const takt_char_set *set; /* NULL for any character. */
    uint16_t next;
    uint16_t other; /* Of a fork. */
    uint8_t kind;
    uint8_t condition;
} takt_nfa_node;

typedef struct takt_nfa {
    takt_nfa_node *nodes; /* In the workspace. */
    size_t count;
    uint16_t starts[TAKT_MAX_PATTERN_CONDITIONS];
    size_t condition_count;
    uint32_t required; /* A bit for each condition that is not negated. */
} takt_nfa;

takt_status takt_nfa_build(const takt_conditions *conditions, takt_nfa *out);

#endif
