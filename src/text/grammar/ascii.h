/* Tests of single bytes which, unlike <ctype.h>, do not depend on the host's locale. */
#ifndef TAKT_TEXT_GRAMMAR_ASCII_H
#define TAKT_TEXT_GRAMMAR_ASCII_H

#include "base/common.h"

/* Like strchr(), but it never finds the terminator. */
static inline const char *takt_find_byte(const char *bytes, int byte) {
    return byte > 0 ? strchr(bytes, byte) : NULL;
}

/* Its value, or -1. */
static inline int takt_hex_digit(int byte) {
    if (byte >= '0' && byte <= '9')
        return byte - '0';
    const int lower = byte | 0x20;
    return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
}

#endif
