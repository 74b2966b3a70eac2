#include "text/grammar/char_group.h"

static takt_groups group_of_ascii(uint32_t character) {
    if (character >= 'a' && character <= 'z')
        return TAKT_GROUP_LOWER;
    if (character >= 'A' && character <= 'Z')
        return TAKT_GROUP_UPPER;
    if (character >= '0' && character <= '9')
        return TAKT_GROUP_DIGIT;
    switch (character) {
    case ' ':
        return TAKT_GROUP_SPACE | TAKT_GROUP_FIRST_SPACE;
    case '_':
        return TAKT_GROUP_UNDERSCORE;
    case '-':
        return TAKT_GROUP_HYPHEN;
    case '.':
        return TAKT_GROUP_DOT;
    case ',':
        return TAKT_GROUP_COMMA;
    case '<':
    case '>':
        return TAKT_GROUP_ANGLE;
    case '"':
    case '\\':
        return TAKT_GROUP_QUOTING;
    case '\n':
    case '\r':
        return TAKT_GROUP_LINE_END;
    default:
        return character < ' ' ? TAKT_GROUP_CONTROL : TAKT_GROUP_OTHER_ASCII;
    }
}

/* In order, and no two touch. */
static const struct {
    uint32_t first;
    uint32_t last;
} wide_spaces[] = {
    {0x85, 0x85},     {0xA0, 0xA0},     {0x1680, 0x1680}, {0x2000, 0x200A}, {0x2028, 0x2029},
    {0x202F, 0x202F}, {0x205F, 0x205F}, {0x3000, 0x3000}, {0xFEFF, 0xFEFF},
};

takt_groups takt_groups_between(uint32_t first, uint32_t last) {
    takt_groups groups = 0;
    for (; first <= last && first < 0x80; first++)
        groups |= group_of_ascii(first);
    if (first > last)
        return groups;
    for (size_t i = 0; i < TAKT_COUNT(wide_spaces) && wide_spaces[i].first <= last; i++) {
        if (first >= wide_spaces[i].first && last <= wide_spaces[i].last)
            return groups | TAKT_GROUP_WIDE_SPACE;
        if (first <= wide_spaces[i].last)
            groups |= TAKT_GROUP_WIDE_SPACE;
    }
    return groups | TAKT_GROUP_NOT_ASCII;
}
