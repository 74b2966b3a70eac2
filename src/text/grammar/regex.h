/* Parses regular expressions into trees, in the builder's workspace. */
#ifndef TAKT_TEXT_GRAMMAR_REGEX_H
#define TAKT_TEXT_GRAMMAR_REGEX_H

#include "text/grammar/char_set.h"

typedef enum takt_regex_kind {
    TAKT_REGEX_SET,
    TAKT_REGEX_SEQUENCE,
    TAKT_REGEX_EITHER,
    TAKT_REGEX_REPEAT,
    TAKT_REGEX_START,
    TAKT_REGEX_END,
} takt_regex_kind;

#define TAKT_UNBOUNDED UINT32_MAX

typedef struct takt_count_range {
    uint32_t least;
    uint32_t most; /* Or TAKT_UNBOUNDED. */
} takt_count_range;

/* Children are linked from the last to the first, the order in which automata are made. */
typedef struct takt_regex {
    takt_regex_kind kind;
    takt_count_range repeats;
    takt_char_set *set;
    struct takt_regex *last_child;
    struct takt_regex *previous;
} takt_regex;

/* One thing that is asked of a text. */
typedef struct takt_text_condition {
    const takt_regex *regex;
    bool open_start; /* Any text may come before the match. */
    bool open_end;
    bool negated;
} takt_text_condition;

/* All that is asked of a text. Start one as `{.builder = builder}`. */
typedef struct takt_conditions {
    takt_builder *builder;
    takt_text_condition items[TAKT_MAX_PATTERN_CONDITIONS];
    size_t count;
    takt_char_set *sets;
    takt_char_set *ascii_sets[128]; /* Of one character each, shared. */
} takt_conditions;

/* The pattern must match the whole text, or else somewhere in it. */
takt_status takt_require_pattern(takt_conditions *conditions, takt_text pattern, bool whole);

/* The text must be none of these, which are valid UTF-8. */
takt_status takt_exclude_texts(takt_conditions *conditions, const takt_text *texts, size_t count);

#endif
