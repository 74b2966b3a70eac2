#include "base/memory.h"

#include "base/os.h"

enum { ALIGNMENT = 16 };

/* Under AddressSanitizer a poisoned gap follows each allocation, as it does with malloc. */
#if defined(__SANITIZE_ADDRESS__)
#include <sanitizer/asan_interface.h>
enum { GUARD_BYTES = ALIGNMENT };
#else
#define ASAN_POISON_MEMORY_REGION(start, bytes)   ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(start, bytes) ((void)0)
enum { GUARD_BYTES = 0 };
#endif

typedef struct takt_arena_chunk {
    struct takt_arena_chunk *previous;
    size_t bytes;
} chunk;

bool takt_budget_reserve(takt_budget *budget, size_t bytes) {
    size_t used = atomic_load(&budget->used_bytes);
    do {
        if (bytes > budget->limit_bytes - used) {
            errno = ERANGE;
            return false;
        }
    } while (!atomic_compare_exchange_weak(&budget->used_bytes, &used, used + bytes));
    return true;
}

void takt_budget_release(takt_budget *budget, size_t bytes) {
    atomic_fetch_sub(&budget->used_bytes, bytes);
}

size_t takt_budget_free(const takt_budget *budget) {
    return budget->limit_bytes - atomic_load(&budget->used_bytes);
}

bool takt_budget_has_room(const takt_budget *budget, size_t bytes) {
    if (bytes <= takt_budget_free(budget))
        return true;
    errno = ERANGE;
    return false;
}

static chunk *add_chunk(takt_arena *arena, size_t room_bytes) {
    const size_t bytes = takt_round_up(sizeof(chunk) + room_bytes, TAKT_OS_PAGE_BYTES);
    if (!takt_budget_reserve(arena->budget, bytes))
        return NULL;
    chunk *added = takt_os_pages_take(bytes);
    if (!added) {
        takt_budget_release(arena->budget, bytes);
        errno = ENOMEM;
        return NULL;
    }
    *added = (chunk){.previous = arena->chunks, .bytes = bytes};
    arena->chunks = added;
    arena->held_bytes += bytes;
    ASAN_POISON_MEMORY_REGION(added + 1, bytes - sizeof(chunk));
    return added;
}

static void *take_room(takt_arena *arena, size_t bytes) {
    if (bytes > arena->left_bytes) {
        /* A large block gets a chunk to itself, so the current chunk's remainder is not lost. */
        const bool large = bytes > TAKT_ARENA_CHUNK_BYTES / 8;
        chunk *added = add_chunk(arena, large ? bytes : TAKT_ARENA_CHUNK_BYTES - sizeof(chunk));
        if (!added)
            return NULL;
        if (large)
            return added + 1;
        arena->next = (uint8_t *)(added + 1);
        arena->left_bytes = added->bytes - sizeof(chunk);
    }
    void *room = arena->next;
    arena->next += bytes;
    arena->left_bytes -= bytes;
    return room;
}

void *takt_arena_alloc(takt_arena *arena, size_t count, size_t item_size) {
    if (item_size != 0 && count > SIZE_MAX / 2 / item_size) {
        errno = ERANGE;
        return NULL;
    }
    const size_t bytes = count * item_size;
    void *room = take_room(arena, takt_round_up(takt_max(bytes, 1), ALIGNMENT) + GUARD_BYTES);
    if (room)
        ASAN_UNPOISON_MEMORY_REGION(room, bytes);
    return room;
}

char *takt_arena_copy(takt_arena *arena, takt_text text) {
    char *copy = takt_arena_alloc(arena, text.size + 1, 1);
    if (copy && text.size > 0)
        memcpy(copy, text.bytes, text.size);
    return copy;
}

void takt_arena_release(takt_arena *arena) {
    /* The arena itself may live in one of its chunks. */
    const takt_arena held = *arena;
    *arena = (takt_arena){.budget = held.budget};
    for (chunk *current = held.chunks; current;) {
        const chunk header = *current;
        ASAN_UNPOISON_MEMORY_REGION(current, header.bytes);
        takt_os_pages_free(current, header.bytes);
        current = header.previous;
    }
    if (held.held_bytes > 0)
        takt_budget_release(held.budget, held.held_bytes);
}

void *takt_layout_take(takt_layout *layout, size_t count, size_t item_size) {
    void *room = layout->base ? layout->base + layout->bytes : NULL;
    layout->bytes += takt_round_up(count * item_size, TAKT_CACHE_LINE_BYTES);
    return room;
}
