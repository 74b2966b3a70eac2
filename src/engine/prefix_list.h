/* The pages that a save or a restore is about, in the order added, and found by their keys. */
#ifndef TAKT_ENGINE_PREFIX_LIST_H
#define TAKT_ENGINE_PREFIX_LIST_H

#include "engine/state_pool.h"

#define TAKT_NO_SLOT SIZE_MAX

typedef struct takt_prefix {
    uint64_t key;
    uint64_t parent_key;
    uint64_t idle_ns;
    bool is_pinned;
    size_t slot;     /* In the file, or TAKT_NO_SLOT. */
    takt_page *page; /* In the pool, or NULL. It may have been dropped since. */

    /* For a save, in place of `page`. */
    takt_state *state;
    size_t piece;

    /* For a restore. */
    bool is_state;
    bool is_tried;
    uint64_t page_key; /* Not `key`, if a pinned page of another scope stands in for it. */
    struct takt_prefix *next_to_try;
} takt_prefix;

typedef enum takt_slot_use { TAKT_SLOT_BLANK, TAKT_SLOT_STALE, TAKT_SLOT_WANTED } takt_slot_use;

typedef struct takt_prefix_list {
    size_t capacity;
    size_t count;
    takt_prefix *items;
    takt_prefix **buckets;    /* Twice the capacity. */
    takt_slot_use *slot_uses; /* For a save. */
} takt_prefix_list;

void takt_prefix_list_lay_out(takt_prefix_list *list, size_t capacity, takt_layout *layout);
void takt_prefix_list_clear(takt_prefix_list *list);

/* Does nothing if the list has that key. It must not be full. */
void takt_prefix_list_add(takt_prefix_list *list, takt_prefix prefix);
takt_prefix *takt_prefix_list_find(const takt_prefix_list *list, uint64_t key);

#endif
