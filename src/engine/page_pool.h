/* The one pool of KV pages, which is also the prefix cache.
 *
 * Keys and values depend on every token before them, so pages form a tree: a page's parent holds
 * the 64 tokens before its own. Sequences share whole pages, and copy one that matches in part.
 * A page that no sequence holds stays in the tree, idle, until its room is needed. */
#ifndef TAKT_ENGINE_PAGE_POOL_H
#define TAKT_ENGINE_PAGE_POOL_H

#include "base/memory.h"

typedef struct takt_sequence {
    uint64_t scope;
    bool is_uncached; /* Its pages never join the tree. */
    takt_token *tokens;
    size_t token_count;
    size_t computed_count; /* Tokens whose keys and values are stored. */
    uint32_t *pages;
    size_t page_count;
    struct takt_state *state; /* While it has pages, if its model has states. */
} takt_sequence;

typedef struct takt_page takt_page;

struct takt_page {
    size_t holders; /* A pin is one. */
    bool is_pinned;
    uint64_t scope;
    size_t token_count;
    takt_token tokens[TAKT_PAGE_TOKENS];
    uint64_t key; /* See takt_page_key(). The root's is 0. */

    /* The tokens that a draft model has computed too. The engine thread's. */
    size_t drafted_count;

    takt_page *parent; /* NULL until it holds a computed token. */
    takt_page *first_child;
    takt_page *next_sibling;

    takt_page *older;
    takt_page *newer;
    uint64_t idle_since_ns;
};

typedef struct takt_page_pool {
    takt_page *pages;
    size_t page_count;
    /* The parent of every first page, and both ends of the ring of idle ones. A sequence lets go
     * of its last page first, so the oldest idle page never has children. */
    takt_page root;
    size_t idle_count;
    size_t pinned_count;

    uint32_t *free_pages;
    size_t free_count;
    /* The last so many have never been resident. Only sequences may make them so, not the cache. */
    size_t untouched_count;
} takt_page_pool;

static inline size_t takt_pages_for(size_t tokens) {
    return takt_divide_up(tokens, TAKT_PAGE_TOKENS);
}

static inline uint32_t takt_page_id(const takt_page_pool *pool, const takt_page *page) {
    return (uint32_t)(page - pool->pages);
}

/* Those that are held or idle. */
static inline size_t takt_pages_in_use(const takt_page_pool *pool) {
    return pool->page_count - pool->free_count - pool->untouched_count;
}

/* Names what a page holds, in any run: a hash of its scope and tokens, and its ancestors'. */
uint64_t takt_page_key(uint64_t parent_key, uint64_t scope, const takt_token *tokens, size_t count);

/* Whether the page still has this key, and no step can be writing to it. */
static inline bool takt_page_is_settled(const takt_page *page, uint64_t key) {
    return page->parent && page->key == key &&
           (page->token_count == TAKT_PAGE_TOKENS || page->holders == 0 || page->is_pinned);
}

void takt_page_pool_lay_out(takt_page_pool *pool, size_t page_count, takt_layout *layout);
void takt_page_pool_open(takt_page_pool *pool, bool is_resident);

/* The cached start of a sequence. It is good until the pool next changes. */
typedef struct takt_page_match {
    takt_page *last; /* The page with its last token, or NULL if it has none. */
    size_t token_count;
} takt_page_match;

/* Among the sequence's first `most` tokens. */
takt_page_match takt_pages_match(const takt_page_pool *pool, const takt_sequence *sequence,
                                 size_t most);
/* Its first so many tokens. */
takt_page_match takt_page_match_cut(takt_page_match found, size_t token_count);

/* To be made before the next step writes to any page. None if the two are equal. */
typedef struct takt_page_copy {
    uint32_t from;
    uint32_t to;
} takt_page_copy;

/* Gives a sequence with no pages those for all its tokens, with those that were found
 * already computed. False, with nothing changed, if there are too few. */
bool takt_pages_start(takt_page_pool *pool, takt_sequence *sequence, takt_page_match found,
                      takt_page_copy *copy);

/* Adds any pages that so many tokens need. False if there are too few. */
bool takt_pages_grow(takt_page_pool *pool, takt_sequence *sequence, size_t token_count);

/* After a step: counts more tokens as computed, and offers them to other sequences. */
void takt_pages_record(takt_page_pool *pool, takt_sequence *sequence, size_t added_count);

/* Holds the sequence's pages for good, and shows them to every scope. */
void takt_pages_pin(takt_page_pool *pool, const takt_sequence *sequence);

void takt_pages_release(takt_page_pool *pool, takt_sequence *sequence, uint64_t now_ns);

/* Forgets the pages that have been idle for `ttl_ns`. */
void takt_pages_expire(takt_page_pool *pool, uint64_t now_ns, uint64_t ttl_ns);

/* ---- Pages from an earlier run ---- */

/* Holds a page that is free and resident, for the caller to fill. NULL if there is none. */
takt_page *takt_pages_take_spare(takt_page_pool *pool);
void takt_pages_return_spare(takt_page_pool *pool, takt_page *spare);

/* Makes a spare that has been given its scope and tokens the oldest idle page, at least `idle_ns`
 * old. Returns it, or else a page that has all of that already, and the spare is then free. */
takt_page *takt_pages_adopt(takt_page_pool *pool, takt_page *spare, takt_page *parent,
                            uint64_t now_ns, uint64_t idle_ns);

#endif
