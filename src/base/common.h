/* Small helpers that every folder uses. */
#ifndef TAKT_BASE_COMMON_H
#define TAKT_BASE_COMMON_H

#include "takt.h"

#define TAKT_KIB ((size_t)1024)
#define TAKT_MIB (1024 * TAKT_KIB)

#define TAKT_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* To GCC for Windows, plain "printf" means Microsoft's dialect. MinGW's library speaks C's. */
#if defined(_WIN32) && !defined(__clang__)
#define TAKT_PRINTF(format_at, first_at) __attribute__((format(gnu_printf, format_at, first_at)))
#else
#define TAKT_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#endif

static inline size_t takt_min(size_t a, size_t b) {
    return a < b ? a : b;
}

static inline size_t takt_max(size_t a, size_t b) {
    return a > b ? a : b;
}

static inline size_t takt_divide_up(size_t value, size_t divisor) {
    return (value + divisor - 1) / divisor;
}

static inline size_t takt_round_up(size_t value, size_t multiple) {
    return takt_divide_up(value, multiple) * multiple;
}

/* Rounded up, so that a message never understates a need. */
static inline size_t takt_mib(size_t bytes) {
    return takt_divide_up(bytes, TAKT_MIB);
}

static inline bool takt_text_equal(takt_text a, takt_text b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.bytes, b.bytes, a.size) == 0);
}

static inline bool takt_text_is(takt_text text, const char *string) {
    return takt_text_equal(text, takt_text_of(string));
}

static inline bool takt_text_contains(takt_text text, const char *string) {
    const size_t size = strlen(string);
    for (size_t at = 0; at + size <= text.size; at++)
        if (memcmp(text.bytes + at, string, size) == 0)
            return true;
    return false;
}

/* tolower() and strcasecmp() follow the host's locale, and in Turkish "I" is not "i". */
static inline int takt_ascii_lower(char byte) {
    return byte >= 'A' && byte <= 'Z' ? byte - 'A' + 'a' : byte;
}

static inline bool takt_equal_in_any_case(const char *a, const char *b) {
    while (*a && takt_ascii_lower(*a) == takt_ascii_lower(*b)) {
        a++;
        b++;
    }
    return *a == *b;
}

static inline bool takt_ends_with(const char *string, const char *suffix) {
    const size_t size = strlen(string);
    const size_t suffix_size = strlen(suffix);
    return size >= suffix_size && strcmp(string + size - suffix_size, suffix) == 0;
}

_Static_assert(sizeof(size_t) == 8, "sizes from files are held in size_t");
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "model files are read in place");

#endif
