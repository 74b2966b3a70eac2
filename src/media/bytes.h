/* Numbers and names as files spell them. The caller has checked that the bytes are there. */
#ifndef TAKT_MEDIA_BYTES_H
#define TAKT_MEDIA_BYTES_H

#include "base/common.h"

static inline size_t takt_big_endian(const uint8_t *bytes, size_t count) {
    size_t value = 0;
    for (size_t i = 0; i < count; i++)
        value = value << 8 | bytes[i];
    return value;
}

static inline size_t takt_little_endian(const uint8_t *bytes, size_t count) {
    size_t value = 0;
    memcpy(&value, bytes, count);
    return value;
}

static inline bool takt_spells(const uint8_t *bytes, const char *name) {
    return memcmp(bytes, name, strlen(name)) == 0;
}

/* Each of these writes, and returns the place after what it wrote. */

static inline uint8_t *takt_put_bytes(uint8_t *to, const void *bytes, size_t count) {
    memcpy(to, bytes, count);
    return to + count;
}

static inline uint8_t *takt_put_big_endian(uint8_t *to, size_t value, size_t count) {
    for (size_t i = 0; i < count; i++)
        to[i] = (uint8_t)(value >> 8 * (count - 1 - i));
    return to + count;
}

static inline uint8_t *takt_put_little_endian(uint8_t *to, size_t value, size_t count) {
    return takt_put_bytes(to, &value, count);
}

#endif
