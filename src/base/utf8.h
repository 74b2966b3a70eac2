/* Steps through UTF-8. */
#ifndef TAKT_BASE_UTF8_H
#define TAKT_BASE_UTF8_H

#include <utf8proc.h>

#include "base/common.h"

/* The size of the character at `at`, which is before the end; 0 if it is not valid UTF-8. */
static inline size_t takt_utf8_read(takt_text text, size_t at, int32_t *character) {
    const utf8proc_ssize_t size = utf8proc_iterate((const uint8_t *)text.bytes + at,
                                                   (utf8proc_ssize_t)(text.size - at), character);
    return size > 0 ? (size_t)size : 0;
}

/* The size of the character that ends at `end`, which is above 0, in valid text. */
static inline size_t takt_utf8_read_before(takt_text text, size_t end, int32_t *character) {
    size_t at = end - 1;
    while (at > 0 && ((uint8_t)text.bytes[at] & 0xC0) == 0x80)
        at--;
    return takt_utf8_read(text, at, character);
}

/* Counts the bytes that start a character. */
static inline size_t takt_utf8_count(takt_text text) {
    size_t count = 0;
    for (size_t at = 0; at < text.size; at++)
        count += ((uint8_t)text.bytes[at] & 0xC0) != 0x80;
    return count;
}

/* The offset of the first byte that is not part of a valid character, or the text's size. */
static inline size_t takt_utf8_valid_bytes(takt_text text) {
    size_t at = 0;
    while (at < text.size) {
        int32_t character;
        const size_t size = takt_utf8_read(text, at, &character);
        if (size == 0)
            break;
        at += size;
    }
    return at;
}

#endif
