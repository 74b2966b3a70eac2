#include "cli/train/features.h"

#include <math.h>
#include <stdlib.h>

#include "base/os.h"
#include "classic/ngrams.h"
#include "cli/interrupt.h"

enum { FIRST_TABLE_BITS = 12 };

typedef struct entry {
    uint64_t key;
    uint32_t texts; /* That have it. 0 in a free slot. */
    uint32_t last_text;
} entry;

/* A hash table that counts the texts that have each n-gram. */
typedef struct census {
    takt_arena arena;
    entry *slots;
    unsigned bits;
    size_t count;
    uint32_t text; /* The one being read, from 1. */
    bool out_of_memory;
} census;

static size_t capacity_of(const census *c) {
    return (size_t)1 << c->bits;
}

static entry *slot_for(const census *c, uint64_t key) {
    size_t at = key >> (64 - c->bits);
    while (c->slots[at].texts != 0 && c->slots[at].key != key)
        at = (at + 1) & (capacity_of(c) - 1);
    return &c->slots[at];
}

static void resize(census *c, unsigned bits) {
    census old = *c;
    c->arena = (takt_arena){.budget = old.arena.budget};
    c->bits = bits;
    c->slots = takt_arena_alloc(&c->arena, capacity_of(c), sizeof *c->slots);
    c->out_of_memory = !c->slots;
    for (size_t i = 0; c->slots && old.slots && i < capacity_of(&old); i++)
        if (old.slots[i].texts != 0)
            *slot_for(c, old.slots[i].key) = old.slots[i];
    takt_arena_release(&old.arena);
}

static void count_ngram(void *user, const takt_ngram *ngram) {
    census *c = user;
    if (c->out_of_memory)
        return;
    entry *slot = slot_for(c, ngram->key);
    if (slot->last_text == c->text)
        return;
    c->count += slot->texts == 0;
    *slot = (entry){ngram->key, slot->texts + 1, c->text};
    if (c->count > capacity_of(c) / 4 * 3)
        resize(c, c->bits + 1);
}

static size_t count_commoner(const census *c, size_t texts) {
    size_t count = 0;
    for (size_t i = 0; i < capacity_of(c); i++)
        count += c->slots[i].texts > texts;
    return count;
}

/* Gathers the `count` commonest entries at the start of the table, which is then spent. */
static void gather_commonest(census *c, size_t count) {
    size_t low = 0;
    size_t cutoff = c->text;
    while (low < cutoff) {
        const size_t middle = (low + cutoff) / 2;
        if (count_commoner(c, middle) <= count)
            cutoff = middle;
        else
            low = middle + 1;
    }

    size_t room_at_cutoff = count - count_commoner(c, cutoff);
    for (size_t i = 0, kept = 0; kept < count; i++) {
        const bool takes_room = c->slots[i].texts == cutoff && room_at_cutoff > 0;
        room_at_cutoff -= takes_room;
        if (c->slots[i].texts > cutoff || takes_room)
            c->slots[kept++] = c->slots[i];
    }
}

static int compare_keys(const void *left, const void *right) {
    const entry *a = left;
    const entry *b = right;
    return (a->key > b->key) - (a->key < b->key);
}

/* As if one more text had every n-gram, so that one that none has is not infinitely rare. */
static float rarity(size_t texts, size_t all_texts) {
    return (float)(1 + log((double)(all_texts + 1) / (double)(texts + 1)));
}

static takt_status choose(census *c, const cli_examples *examples, size_t most, takt_arena *arena,
                          takt_ngram_vocabulary *vocabulary, takt_error *error) {
    resize(c, FIRST_TABLE_BITS);
    for (size_t i = 0; i < examples->count && !c->out_of_memory; i++) {
        if (cli_interrupted())
            return cli_fail_interrupted(error);
        c->text++;
        takt_visit_ngrams(examples->items[i].text, count_ngram, c);
    }
    const size_t count = takt_min(c->count, most);
    uint64_t *keys = takt_arena_alloc(arena, count, sizeof *keys);
    float *rarities = takt_arena_alloc(arena, count, sizeof *rarities);
    /* qsort() may take as much again as it sorts. */
    const bool can_sort = takt_budget_has_room(arena->budget, count * sizeof(entry));
    if (c->out_of_memory || !keys || !rarities || !can_sort)
        return takt_fail_memory(error, "counting the n-grams");

    gather_commonest(c, count);
    qsort(c->slots, count, sizeof *c->slots, compare_keys);
    takt_os_trim_heap();
    for (size_t i = 0; i < count; i++) {
        keys[i] = c->slots[i].key;
        rarities[i] = rarity(c->slots[i].texts, examples->count);
    }
    *vocabulary = (takt_ngram_vocabulary){count, keys, rarities, rarity(0, examples->count)};
    if (!takt_ngram_vocabulary_index(vocabulary, arena))
        return takt_fail_memory(error, "counting the n-grams");
    return TAKT_OK;
}

takt_status cli_choose_features(const cli_examples *examples, size_t most, takt_arena *arena,
                                takt_ngram_vocabulary *vocabulary, size_t *found_count,
                                takt_error *error) {
    census c = {.arena.budget = arena->budget};
    const takt_status status = choose(&c, examples, most, arena, vocabulary, error);
    *found_count = c.count;
    takt_arena_release(&c.arena);
    return status;
}
