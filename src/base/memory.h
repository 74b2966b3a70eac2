/* The one counted allocator. A budget counts bytes; an arena takes whole pages from the system,
 * charges them to a budget, and gives them all back at once. */
#ifndef TAKT_BASE_MEMORY_H
#define TAKT_BASE_MEMORY_H

#include <errno.h>
#include <stdatomic.h>

#include "base/error.h"

typedef struct takt_budget {
    size_t limit_bytes;
    atomic_size_t used_bytes;
} takt_budget;

/* Takes all of `bytes`, or none and sets errno to ERANGE. Safe from any thread. */
bool takt_budget_reserve(takt_budget *budget, size_t bytes);
void takt_budget_release(takt_budget *budget, size_t bytes);
size_t takt_budget_free(const takt_budget *budget);
/* For what a dependency takes and frees again. It fails as takt_budget_reserve() would. */
bool takt_budget_has_room(const takt_budget *budget, size_t bytes);

/* An arena grows by at least this much, so it holds at most this much more than each request. */
enum { TAKT_ARENA_CHUNK_BYTES = 64 * 1024 };

/* Start one as `takt_arena arena = {.budget = budget};`. It belongs to one thread at a time. */
typedef struct takt_arena {
    takt_budget *budget;
    struct takt_arena_chunk *chunks;
    uint8_t *next;
    size_t left_bytes;
    size_t held_bytes; /* What it has charged to the budget. */
} takt_arena;

/* Zeroed room for `count` items, aligned to 16 bytes; NULL if the budget or the system refuses,
 * or the size overflows. Pages become resident only when they are touched. */
void *takt_arena_alloc(takt_arena *arena, size_t count, size_t item_size);

/* A NUL-terminated copy, or NULL. */
char *takt_arena_copy(takt_arena *arena, takt_text text);

/* Frees all that the arena holds. It can then be used again. */
void takt_arena_release(takt_arena *arena);

/* The error for an allocation that has just failed. As with malloc(), errno is ENOMEM if it was the
 * system that refused. `doing` reads like "reading the tokenizer". */
#define takt_fail_memory(error, doing)                                                             \
    (errno == ENOMEM                                                                               \
         ? takt_fail(error, TAKT_ERR_SYSTEM, "the system refused memory for %s", doing)            \
         : takt_fail(error, TAKT_ERR_BUDGET, "%s needs more memory than the budget leaves for it", \
                     doing))

/* Lays out buffers in one block, each on a cache line. Run the same code twice: with a NULL base
 * to learn the size for the plan, then over the memory. The plan cannot then drift from the use. */
typedef struct takt_layout {
    uint8_t *base;
    size_t bytes;
} takt_layout;

enum { TAKT_CACHE_LINE_BYTES = 64 };

void *takt_layout_take(takt_layout *layout, size_t count, size_t item_size);

#endif
