#include "engine/page_pool.h"

#include <xxhash.h>

uint64_t takt_page_key(uint64_t parent_key, uint64_t scope, const takt_token *tokens,
                       size_t count) {
    const uint64_t origin[] = {parent_key, scope};
    return XXH3_64bits_withSeed(tokens, count * sizeof *tokens, XXH3_64bits(origin, sizeof origin));
}

void takt_page_pool_lay_out(takt_page_pool *pool, size_t page_count, takt_layout *layout) {
    pool->page_count = page_count;
    pool->pages = takt_layout_take(layout, page_count, sizeof(takt_page));
    pool->free_pages = takt_layout_take(layout, page_count, sizeof(uint32_t));
}

void takt_page_pool_open(takt_page_pool *pool, bool is_resident) {
    pool->root.older = &pool->root;
    pool->root.newer = &pool->root;
    pool->untouched_count = is_resident ? 0 : pool->page_count;
    for (size_t id = pool->page_count - pool->untouched_count; id-- > 0;)
        pool->free_pages[pool->free_count++] = (uint32_t)id;
}

/* ---- A page's life: free, held, idle, and free again ---- */

static void join_tree(takt_page *page, takt_page *parent) {
    page->parent = parent;
    page->next_sibling = parent->first_child;
    parent->first_child = page;
}

static void join_idle(takt_page_pool *pool, takt_page *page, takt_page *newer, uint64_t since_ns) {
    page->idle_since_ns = since_ns;
    page->older = newer->older;
    page->newer = newer;
    page->older->newer = page;
    page->newer->older = page;
    pool->idle_count++;
}

static void leave_idle(takt_page_pool *pool, takt_page *page) {
    page->older->newer = page->newer;
    page->newer->older = page->older;
    pool->idle_count--;
}

static void free_page(takt_page_pool *pool, takt_page *page) {
    if (page->parent) {
        takt_page **link = &page->parent->first_child;
        while (*link != page)
            link = &(*link)->next_sibling;
        *link = page->next_sibling;
    }
    page->parent = NULL;
    page->holders = 0;
    pool->free_pages[pool->free_count++] = takt_page_id(pool, page);
}

static void evict_oldest(takt_page_pool *pool) {
    takt_page *oldest = pool->root.newer;
    leave_idle(pool, oldest);
    free_page(pool, oldest);
}

static size_t available_pages(const takt_page_pool *pool) {
    return pool->free_count + pool->idle_count + pool->untouched_count;
}

static uint32_t take_page(takt_page_pool *pool) {
    if (pool->free_count == 0 && pool->idle_count > 0)
        evict_oldest(pool);
    const uint32_t id = pool->free_count > 0
                            ? pool->free_pages[--pool->free_count]
                            : (uint32_t)(pool->page_count - pool->untouched_count--);
    pool->pages[id].holders = 1;
    pool->pages[id].drafted_count = 0;
    return id;
}

static uint32_t hold(takt_page_pool *pool, takt_page *page) {
    if (page->holders++ == 0)
        leave_idle(pool, page);
    return takt_page_id(pool, page);
}

/* ---- Finding a prefix ---- */

typedef struct likeness {
    takt_page *page;
    size_t token_count;
} likeness;

/* The child of `parent`, other than `except`, that starts with the most of these tokens. Of two
 * whole pages the pinned one, which may lead further. */
static likeness likest_child(const takt_page *parent, uint64_t scope, const takt_token *tokens,
                             size_t most, const takt_page *except) {
    likeness best = {0};
    for (takt_page *child = parent->first_child; child; child = child->next_sibling) {
        if (child == except || (child->scope != scope && !child->is_pinned))
            continue;
        size_t count = 0;
        while (count < takt_min(most, child->token_count) && child->tokens[count] == tokens[count])
            count++;
        if (count > best.token_count || (count == TAKT_PAGE_TOKENS && child->is_pinned))
            best = (likeness){child, count};
    }
    return best;
}

/* Another page that has all that this one has, or NULL. */
static takt_page *find_twin(const takt_page *page) {
    const likeness twin =
        likest_child(page->parent, page->scope, page->tokens, page->token_count, page);
    return twin.token_count == page->token_count ? twin.page : NULL;
}

takt_page_match takt_pages_match(const takt_page_pool *pool, const takt_sequence *sequence,
                                 size_t most) {
    takt_page_match found = {0};
    while (found.token_count % TAKT_PAGE_TOKENS == 0) {
        const likeness next =
            likest_child(found.last ? found.last : &pool->root, sequence->scope,
                         sequence->tokens + found.token_count, most - found.token_count, NULL);
        if (!next.page)
            break;
        found = (takt_page_match){next.page, found.token_count + next.token_count};
    }
    return found;
}

takt_page_match takt_page_match_cut(takt_page_match found, size_t token_count) {
    for (size_t i = takt_pages_for(token_count); i < takt_pages_for(found.token_count); i++)
        found.last = found.last->parent;
    return (takt_page_match){token_count > 0 ? found.last : NULL, token_count};
}

/* ---- Sequences ---- */

/* A page that nobody holds, and that matches to its end, is simply written on. */
static uint32_t continue_page(takt_page_pool *pool, likeness part, takt_page_copy *copy) {
    if (part.page->holders == 0 && part.token_count == part.page->token_count)
        return hold(pool, part.page);
    const size_t drafted_count = takt_min(part.page->drafted_count, part.token_count);
    copy->from = takt_page_id(pool, part.page);
    copy->to = take_page(pool);
    pool->pages[copy->to].drafted_count = drafted_count;
    return copy->to;
}

static size_t count_idle(takt_page_match whole) {
    size_t count = 0;
    for (const takt_page *page = whole.last; page && page->parent; page = page->parent)
        count += page->holders == 0;
    return count;
}

bool takt_pages_start(takt_page_pool *pool, takt_sequence *sequence, takt_page_match found,
                      takt_page_copy *copy) {
    *copy = (takt_page_copy){0};
    const size_t whole_count = found.token_count / TAKT_PAGE_TOKENS;
    const takt_page_match whole = takt_page_match_cut(found, whole_count * TAKT_PAGE_TOKENS);
    const size_t needed = takt_pages_for(sequence->token_count);
    if (needed - whole_count > available_pages(pool) - count_idle(whole))
        return false;

    takt_page *page = whole.last;
    for (size_t i = whole_count; page && i-- > 0; page = page->parent)
        sequence->pages[i] = hold(pool, page);
    sequence->page_count = whole_count;
    const likeness part = {found.last, found.token_count - whole.token_count};
    if (part.page && part.token_count > 0)
        sequence->pages[sequence->page_count++] = continue_page(pool, part, copy);
    while (sequence->page_count < needed)
        sequence->pages[sequence->page_count++] = take_page(pool);
    sequence->computed_count = found.token_count;
    return true;
}

bool takt_pages_grow(takt_page_pool *pool, takt_sequence *sequence, size_t token_count) {
    while (sequence->page_count < takt_pages_for(token_count)) {
        if (available_pages(pool) == 0)
            return false;
        sequence->pages[sequence->page_count++] = take_page(pool);
    }
    return true;
}

static void record_page(takt_page_pool *pool, takt_sequence *sequence, size_t index) {
    takt_page *page = &pool->pages[sequence->pages[index]];
    if (!page->parent) {
        page->scope = sequence->scope;
        join_tree(page, index > 0 ? &pool->pages[sequence->pages[index - 1]] : &pool->root);
    }
    const size_t start = index * TAKT_PAGE_TOKENS;
    page->token_count = takt_min(sequence->computed_count - start, TAKT_PAGE_TOKENS);
    memcpy(page->tokens, sequence->tokens + start, page->token_count * sizeof(takt_token));
    page->key = takt_page_key(page->parent->key, page->scope, page->tokens, page->token_count);

    /* Two sequences that computed the same tokens got the same bits, and one page will do. */
    takt_page *twin = page->token_count == TAKT_PAGE_TOKENS ? find_twin(page) : NULL;
    if (twin) {
        sequence->pages[index] = hold(pool, twin);
        free_page(pool, page);
    }
}

void takt_pages_record(takt_page_pool *pool, takt_sequence *sequence, size_t added_count) {
    const size_t first = sequence->computed_count / TAKT_PAGE_TOKENS;
    sequence->computed_count += added_count;
    if (sequence->is_uncached)
        return;
    for (size_t index = first; index < takt_pages_for(sequence->computed_count); index++)
        record_page(pool, sequence, index);

    /* What a draft model computed beyond that was for tokens that were rejected. */
    for (size_t index = first; index < sequence->page_count; index++) {
        takt_page *page = &pool->pages[sequence->pages[index]];
        page->drafted_count = takt_min(page->drafted_count, page->parent ? page->token_count : 0);
    }
}

void takt_pages_pin(takt_page_pool *pool, const takt_sequence *sequence) {
    for (size_t i = 0; i < sequence->page_count; i++) {
        takt_page *page = &pool->pages[sequence->pages[i]];
        if (page->is_pinned)
            continue;
        page->is_pinned = true;
        page->holders++;
        pool->pinned_count++;
    }
}

static bool is_worth_keeping(const takt_page *page) {
    return page->parent && (page->token_count == TAKT_PAGE_TOKENS || !find_twin(page));
}

void takt_pages_release(takt_page_pool *pool, takt_sequence *sequence, uint64_t now_ns) {
    sequence->computed_count = 0;
    while (sequence->page_count > 0) {
        takt_page *page = &pool->pages[sequence->pages[--sequence->page_count]];
        if (--page->holders > 0)
            continue;
        if (is_worth_keeping(page))
            join_idle(pool, page, &pool->root, now_ns);
        else
            free_page(pool, page);
    }
}

void takt_pages_expire(takt_page_pool *pool, uint64_t now_ns, uint64_t ttl_ns) {
    while (pool->idle_count > 0 && now_ns - pool->root.newer->idle_since_ns >= ttl_ns)
        evict_oldest(pool);
}

/* ---- Pages from an earlier run ---- */

takt_page *takt_pages_take_spare(takt_page_pool *pool) {
    return pool->free_count > 0 ? &pool->pages[take_page(pool)] : NULL;
}

void takt_pages_return_spare(takt_page_pool *pool, takt_page *spare) {
    free_page(pool, spare);
}

takt_page *takt_pages_adopt(takt_page_pool *pool, takt_page *spare, takt_page *parent,
                            uint64_t now_ns, uint64_t idle_ns) {
    join_tree(spare, parent);
    takt_page *twin = find_twin(spare);
    if (twin) {
        free_page(pool, spare);
        return twin;
    }
    spare->key = takt_page_key(parent->key, spare->scope, spare->tokens, spare->token_count);
    spare->holders = 0;

    /* It may be older than the clock, so that the time wraps round. Only differences are used. */
    takt_page *oldest = pool->root.newer;
    if (pool->idle_count > 0)
        idle_ns = takt_max(idle_ns, now_ns - oldest->idle_since_ns);
    join_idle(pool, spare, oldest, now_ns - idle_ns);
    return spare;
}
