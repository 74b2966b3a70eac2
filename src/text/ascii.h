/* Tests of single bytes which, unlike <ctype.h>, do not depend on the host's locale. */
#ifndef TAKT_TEXT_ASCII_H
#define TAKT_TEXT_ASCII_H

#include "base/common.h"

/* Like strchr(), but it takes any character, and never finds the terminator. */
static inline const char *takt_find_byte(const char *ascii, int character) {
    return character > 0 && character < 0x80 ? strchr(ascii, character) : NULL;
}

static inline bool takt_is_one_of(int character, const char *ascii) {
    return takt_find_byte(ascii, character) != NULL;
}

static inline bool takt_is_digit(int byte) {
    return byte >= '0' && byte <= '9';
}

static inline bool takt_is_letter(int byte) {
    return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z');
}

/* Its value, or -1. */
static inline int takt_hex_digit(int byte) {
    if (takt_is_digit(byte))
        return byte - '0';
    const int lower = byte | 0x20;
    return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
}

#endif
