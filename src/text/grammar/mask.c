/* A mask is found by walking the trie of tokens with the matcher, which leaves a branch at the
 * first byte that it refuses. Inside a string it refuses little, so the tokens of the string's
 * stretch are set a word at a time, and the walk passes them by. What still took long is kept. */
#include <xxhash.h>

#include "text/grammar/frames.h"
#include "text/grammar/matcher.h"
#include "text/grammar/stretch.h"
#include "text/grammar/token_index.h"

/* A walk of fewer steps is not worth the place of another mask. */
enum { STEPS_WORTH_KEEPING = 2000 };

/* ---- Stretches ---- */

static size_t horizon_of(const takt_token_index *index) {
    return takt_min(index->all.longest_bytes, TAKT_IRREGULAR - 1);
}

static size_t worth_of(takt_stretch stretch) {
    return (size_t)__builtin_popcount(stretch.groups) * stretch.characters;
}

/* The frame of the call whose value a reading is in, or -1. */
static int call_around(const takt_grammar *grammar, const takt_grammar_state *state,
                       const takt_reading *reading) {
    if (reading->depth == 0)
        return -1;
    uint16_t outermost = reading->parent;
    for (size_t depth = reading->depth; depth > 1; depth--)
        outermost = state->frames[outermost].parent;
    return grammar->nodes[state->frames[outermost].node]->kind == TAKT_NODE_CALLS ? outermost : -1;
}

/* Readings of one JSON value are all inside a string or all outside. Inside they do not multiply,
 * so none can crowd another out. */
static bool share_one_value(const takt_grammar *grammar, const takt_grammar_state *state) {
    const takt_reading *readings = state->readings.items;
    const int call = call_around(grammar, state, &readings[0]);
    for (size_t i = 0; i < state->readings.count; i++) {
        if (grammar->nodes[readings[i].node]->kind == TAKT_NODE_CALLS ||
            call_around(grammar, state, &readings[i]) != call)
            return false;
    }
    return true;
}

static takt_stretch best_stretch(const takt_grammar *grammar, const takt_grammar_state *state,
                                 size_t horizon) {
    const takt_readings *readings = &state->readings;
    if (readings->count > 1 && !share_one_value(grammar, state))
        return (takt_stretch){0};
    takt_stretch best = takt_stretch_of(grammar, &readings->items[0], horizon);
    for (size_t i = 1; i < readings->count; i++) {
        const takt_stretch other = takt_stretch_of(grammar, &readings->items[i], horizon);
        if (worth_of(other) > worth_of(best))
            best = other;
        best.exact = false;
    }
    return best;
}

static void write_stretch(const takt_token_index *index, takt_stretch stretch,
                          uint64_t *restrict mask) {
    const size_t words = index->mask_words;
    if (worth_of(stretch) == 0) {
        memset(mask, 0, words * sizeof *mask);
        return;
    }
    /* Compares 64 lengths at once, from the lowest bit: a higher bit that differs overrules. */
    memset(mask, 0xFF, words * sizeof *mask);
    for (size_t bit = 0; bit < TAKT_LENGTH_BITS; bit++) {
        const uint64_t *has_bit = index->with_length_bit[bit];
        if (stretch.characters >> bit & 1) {
            for (size_t i = 0; i < words; i++)
                mask[i] |= ~has_bit[i];
        } else {
            for (size_t i = 0; i < words; i++)
                mask[i] &= ~has_bit[i];
        }
    }
    for (unsigned others = TAKT_ALL_GROUPS ^ stretch.groups; others != 0; others &= others - 1) {
        const uint64_t *has_group = index->with_group[__builtin_ctz(others)];
        for (size_t i = 0; i < words; i++)
            mask[i] &= ~has_group[i];
    }
}

/* ---- The walk ---- */

typedef struct walk {
    const takt_grammar *grammar;
    takt_token_index *index;
    takt_stretch stretch;
    size_t depth; /* The bytes of the path that have been taken. */
    size_t steps;
} walk;

static bool stretch_decides(takt_stretch stretch, const takt_trie_entry *entry) {
    const size_t longest = stretch.exact ? TAKT_IRREGULAR - 1 : stretch.characters;
    return (entry->branch_groups & ~stretch.groups) == 0 && entry->branch_length <= longest;
}

static bool take_byte(walk *w, uint8_t byte) {
    takt_readings *from = &w->index->path[w->depth];
    w->steps += from->count;
    if (!takt_match_byte(w->grammar, w->index->frames, from, byte, from + 1))
        return false;
    w->depth++;
    return true;
}

static bool take_token(walk *w, const takt_trie_entry *entry) {
    w->depth = entry->shared_bytes;
    if (entry->own_bytes > 0 && !take_byte(w, entry->first_own_byte))
        return false;
    if (entry->own_bytes <= 1)
        return true;
    const takt_text text = takt_bpe_token_text(w->index->bpe, (takt_token)entry->token);
    while (w->depth < text.size) {
        if (!take_byte(w, (uint8_t)text.bytes[w->depth]))
            return false;
    }
    return true;
}

/* Then only tokens of one byte are still tried, so that there is always a way on. */
static bool is_spent(const walk *w) {
    return w->steps > TAKT_MAX_MASK_STEPS;
}

static void walk_trie(walk *w, const takt_trie *trie, uint64_t *mask) {
    for (size_t i = 0; i < trie->count; w->steps++) {
        const takt_trie_entry *entry = &trie->entries[i];
        const bool is_one_byte = entry->shared_bytes == 0 && entry->own_bytes == 1;
        if (entry->shared_bytes > w->depth || stretch_decides(w->stretch, entry) ||
            (is_spent(w) && !is_one_byte)) {
            i = entry->branch_end;
            continue;
        }
        if (take_token(w, entry))
            takt_mask_set(mask, entry->token);
        /* A token that failed at its first own byte takes its whole branch with it. */
        i = w->depth == entry->shared_bytes && entry->own_bytes > 0 ? entry->branch_end : i + 1;
    }
}

/* Returns the number of steps that it took. */
static size_t find_mask(const takt_grammar *grammar, const takt_grammar_state *state,
                        takt_token_index *index, uint64_t *mask) {
    const size_t horizon = horizon_of(index);
    walk w = {.grammar = grammar, .index = index, .stretch = best_stretch(grammar, state, horizon)};
    write_stretch(index, w.stretch, mask);
    const bool decides_plain_text = w.stretch.quoted && w.stretch.groups == TAKT_PLAIN_GROUPS &&
                                    (w.stretch.exact || w.stretch.characters == horizon);
    takt_state_unpack(state, index->frames, &index->path[0]);
    walk_trie(&w, decides_plain_text ? &index->quoting : &index->all, mask);
    return w.steps;
}

/* ---- Masks that are kept ---- */

/* A string's count makes no difference to a mask while no token can bring it near a bound. */
static uint32_t count_that_matters(const takt_node *node, uint32_t count, size_t longest_bytes) {
    if (node->kind != TAKT_NODE_STRING || count < node->string.length.least)
        return count;
    const takt_automaton *automaton = node->string.automaton;
    const size_t farthest = count + longest_bytes + (automaton ? automaton->state_count : 0);
    return farthest <= node->string.length.most ? node->string.length.least : count;
}

static XXH128_hash_t key_of(const takt_grammar *grammar, const takt_grammar_state *state,
                            size_t longest_bytes) {
    uint8_t bytes[sizeof grammar->source_hash + sizeof *state];
    size_t size = sizeof grammar->source_hash;
    memcpy(bytes, grammar->source_hash, size);
    for (size_t i = 0; i < state->readings.count; i++, size += sizeof(takt_reading)) {
        takt_reading reading = state->readings.items[i];
        const takt_node *node = grammar->nodes[reading.node];
        reading.count = count_that_matters(node, reading.count, longest_bytes);
        memcpy(bytes + size, &reading, sizeof reading);
    }
    const size_t frame_bytes = state->readings.frame_count * sizeof *state->frames;
    memcpy(bytes + size, state->frames, frame_bytes);
    return XXH3_128bits_withSeed(bytes, size + frame_bytes, state->readings.count);
}

void takt_grammar_mask(const takt_grammar *grammar, const takt_grammar_state *state,
                       takt_token_index *index, uint64_t *mask) {
    const size_t mask_bytes = index->mask_words * sizeof *mask;
    const XXH128_hash_t key = key_of(grammar, state, index->all.longest_bytes);
    takt_kept_mask *oldest = index->kept;
    for (takt_kept_mask *kept = index->kept; kept < index->kept + TAKT_KEPT_MASKS; kept++) {
        if (kept->last_used > 0 && kept->key[0] == key.low64 && kept->key[1] == key.high64) {
            kept->last_used = ++index->clock;
            memcpy(mask, kept->mask, mask_bytes);
            return;
        }
        if (kept->last_used < oldest->last_used)
            oldest = kept;
    }
    if (find_mask(grammar, state, index, mask) < STEPS_WORTH_KEEPING)
        return;
    *oldest = (takt_kept_mask){{key.low64, key.high64}, ++index->clock, oldest->mask};
    memcpy(oldest->mask, mask, mask_bytes);
}
