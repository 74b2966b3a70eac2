#ifndef TAKT_TEXT_SCRATCH_BUFFER_H
#define TAKT_TEXT_SCRATCH_BUFFER_H

#include "base/memory.h"

/* Room that is used again for each piece of a text, so that only the longest costs memory. */
typedef struct takt_scratch_buffer {
    void *room;
    size_t bytes;
} takt_scratch_buffer;

/* Room for `bytes`, or NULL. What the buffer held may be lost. */
static inline void *takt_scratch_reserve(takt_scratch_buffer *buffer, takt_arena *arena,
                                         size_t bytes) {
    if (!buffer->room || bytes > buffer->bytes) {
        buffer->bytes = takt_max(bytes, 2 * buffer->bytes);
        buffer->room = takt_arena_alloc(arena, buffer->bytes, 1);
    }
    return buffer->room;
}

#endif
