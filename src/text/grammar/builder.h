/* What every part of the compiler shares: its memory, and the count of work that bounds its time.
 */
#ifndef TAKT_TEXT_GRAMMAR_BUILDER_H
#define TAKT_TEXT_GRAMMAR_BUILDER_H

#include "base/limits.h"
#include "base/memory.h"

typedef struct takt_builder {
    takt_arena *arena;    /* For the grammar itself. */
    takt_arena scratch;   /* Until compiling ends. */
    takt_arena workspace; /* Until the automaton in hand is built. */
    takt_error *error;    /* Never NULL. */
    size_t arena_bytes_before;
    size_t steps;
    struct takt_node **nodes;
    size_t node_count;
    const struct takt_category_runs *categories; /* Found on first use. */
} takt_builder;

takt_status takt_builder_spend(takt_builder *builder, size_t steps);

/* Zeroed room in one of the builder's arenas; or NULL, with the error set. */
void *takt_builder_alloc(takt_builder *builder, takt_arena *arena, size_t count, size_t item_size);

/* Points `pointer` at `count` new items, or returns from the calling function. */
#define TAKT_NEW_IN(builder, arena, pointer, count)                                                \
    do {                                                                                           \
        (pointer) = takt_builder_alloc(builder, arena, count, sizeof(__typeof__(*(pointer))));     \
        if (!(pointer))                                                                            \
            return takt_builder_failure(builder);                                                  \
    } while (0)

#define TAKT_NEW_KEPT(builder, pointer, count)                                                     \
    TAKT_NEW_IN(builder, (builder)->arena, pointer, count)
#define TAKT_NEW_SCRATCH(builder, pointer, count)                                                  \
    TAKT_NEW_IN(builder, &(builder)->scratch, pointer, count)
#define TAKT_NEW_WORK(builder, pointer, count)                                                     \
    TAKT_NEW_IN(builder, &(builder)->workspace, pointer, count)

/* Why the allocation failed. A macro, so that analysers see that it is never TAKT_OK. */
#define takt_builder_failure(builder)                                                              \
    ((builder)->error->status == TAKT_ERR_LIMIT    ? TAKT_ERR_LIMIT                                \
     : (builder)->error->status == TAKT_ERR_SYSTEM ? TAKT_ERR_SYSTEM                               \
                                                   : TAKT_ERR_BUDGET)

/* The error for a limit. `what` reads like "states in a pattern". */
#define takt_fail_limit(builder, limit, what)                                                      \
    takt_fail((builder)->error, TAKT_ERR_LIMIT, "it passes the limit of %d %s", limit, what)

/* Moves a text into the grammar. */
takt_status takt_builder_keep_text(takt_builder *builder, takt_text *text);

/* Adds a copy of `node` to the grammar. */
takt_status takt_builder_add(takt_builder *builder, const struct takt_node *node,
                             struct takt_node **out);

#endif
