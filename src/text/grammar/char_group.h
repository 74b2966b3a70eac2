/* Sixteen fixed groups of characters. A token is known by the groups that it draws on, so a string
 * that takes whole groups takes most of the vocabulary without reading it. */
#ifndef TAKT_TEXT_GRAMMAR_CHAR_GROUP_H
#define TAKT_TEXT_GRAMMAR_CHAR_GROUP_H

#include "base/common.h"

typedef uint16_t takt_groups;

enum {
    TAKT_GROUP_LOWER = 1 << 0,
    TAKT_GROUP_UPPER = 1 << 1,
    TAKT_GROUP_DIGIT = 1 << 2,
    TAKT_GROUP_SPACE = 1 << 3,
    TAKT_GROUP_UNDERSCORE = 1 << 4,
    TAKT_GROUP_HYPHEN = 1 << 5,
    TAKT_GROUP_DOT = 1 << 6,
    TAKT_GROUP_COMMA = 1 << 7,
    TAKT_GROUP_ANGLE = 1 << 8,
    TAKT_GROUP_FIRST_SPACE = 1 << 9, /* A space that starts a token is in this group alone. */
    TAKT_GROUP_OTHER_ASCII = 1 << 10,
    TAKT_GROUP_NOT_ASCII = 1 << 11,
    TAKT_GROUP_WIDE_SPACE = 1 << 12, /* Kept from the group above, since `.` and \S refuse some. */
    TAKT_GROUP_QUOTING = 1 << 13,    /* The quote and the backslash. */
    TAKT_GROUP_LINE_END = 1 << 14,
    TAKT_GROUP_CONTROL = 1 << 15,

    TAKT_GROUP_COUNT = 16,
    TAKT_ALL_GROUPS = (1 << TAKT_GROUP_COUNT) - 1,
    TAKT_PLAIN_GROUPS = TAKT_GROUP_QUOTING - 1, /* What a JSON string holds unescaped. */
};

/* Those of `groups` that apply to a token's character at this index. */
static inline takt_groups takt_groups_at(takt_groups groups, size_t index) {
    return groups & (takt_groups) ~(index == 0 ? TAKT_GROUP_SPACE : TAKT_GROUP_FIRST_SPACE);
}

/* The groups of all the characters from `first` to `last`. */
takt_groups takt_groups_between(uint32_t first, uint32_t last);

#endif
