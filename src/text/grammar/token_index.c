#include "text/grammar/token_index.h"

#include "text/grammar/matcher.h"
#include "text/grammar/sort.h"

enum { TOKEN_BITS = 20, SORT_KEY_BYTES = 5 };

_Static_assert(TAKT_MAX_VOCABULARY <= 1 << TOKEN_BITS, "an entry holds a token");
_Static_assert(TAKT_MAX_GRAMMAR_FRAMES + TAKT_MAX_GRAMMAR_TOKEN_BYTES * TAKT_FRAMES_PER_BYTE <=
                   UINT16_MAX,
               "a reading can name any frame of a walk");

static const char indexing[] = "indexing the vocabulary";

static takt_text text_in_index(const takt_bpe *bpe, size_t id) {
    const takt_token token = (takt_token)id;
    if (takt_bpe_is_control(bpe, token) || takt_bpe_ends_turn(bpe, token))
        return (takt_text){0};
    return takt_bpe_token_text(bpe, token);
}

/* ---- What a token is made of ---- */

typedef struct makeup {
    takt_groups groups;
    uint8_t length;
    bool quoting; /* It belongs in the trie of that name. */
} makeup;

/* The groups of the character that the text starts with, or of those that it may turn out to be. 0
 * if it is not valid. */
static takt_groups read_character(takt_text text, size_t *at) {
    takt_reading reading = {0};
    const uint8_t lead = (uint8_t)text.bytes[*at];
    uint32_t character = lead;
    do {
        const uint8_t byte = (uint8_t)text.bytes[(*at)++];
        if (reading.string.bytes_left > 0)
            character = (uint32_t)reading.string.bits << 6 | (byte & 0x3FU);
        if (!takt_string_step(&takt_any_text, &reading, byte))
            return 0;
    } while (reading.string.bytes_left > 0 && *at < text.size);
    if (reading.string.bytes_left > 0)
        return TAKT_GROUP_NOT_ASCII | TAKT_GROUP_WIDE_SPACE;
    return takt_groups_between(character, character);
}

static makeup makeup_of(takt_text text) {
    makeup made = {0};
    size_t length = 0;
    for (size_t at = 0; at < text.size && length < TAKT_IRREGULAR; length++) {
        const takt_groups groups = takt_groups_at(read_character(text, &at), length);
        if (groups == 0) {
            length = TAKT_IRREGULAR;
            break;
        }
        made.quoting |= groups == TAKT_GROUP_QUOTING && (made.groups & ~TAKT_PLAIN_GROUPS) == 0;
        made.groups |= groups;
    }
    made.length = (uint8_t)length;
    made.quoting |= length == TAKT_IRREGULAR && made.groups != 0;
    return made;
}

static void record_makeup(takt_token_index *index, size_t token, makeup made) {
    for (unsigned groups = made.groups; groups != 0; groups &= groups - 1)
        takt_mask_set(index->with_group[__builtin_ctz(groups)], token);
    for (unsigned bits = made.length; bits != 0; bits &= bits - 1)
        takt_mask_set(index->with_length_bit[__builtin_ctz(bits)], token);
}

/* ---- Sorting ----
 * An item is a token below its first bytes, which decide most comparisons without a look-up. */

static uint64_t item_of(takt_text text, size_t token) {
    uint64_t key = 0;
    for (size_t i = 0; i < SORT_KEY_BYTES; i++)
        key = key << 8 | (i < text.size ? (uint8_t)text.bytes[i] : 0);
    return key << TOKEN_BITS | token;
}

static size_t token_of(uint64_t item) {
    return item % (1U << TOKEN_BITS);
}

static takt_text text_of(const takt_bpe *bpe, uint64_t item) {
    return takt_bpe_token_text(bpe, (takt_token)token_of(item));
}

static bool item_precedes(uint64_t a, uint64_t b, const void *bpe) {
    if (a >> TOKEN_BITS != b >> TOKEN_BITS)
        return a < b;
    return takt_text_precedes(text_of(bpe, a), text_of(bpe, b));
}

/* ---- Tries ---- */

static takt_trie_entry entry_of(takt_text previous, takt_text text, size_t token, makeup made) {
    size_t shared = 0;
    while (shared < previous.size && previous.bytes[shared] == text.bytes[shared])
        shared++;
    return (takt_trie_entry){
        .token = token & 0xFFFFF,
        .shared_bytes = shared & 0x3FF,
        .own_bytes = takt_min(text.size - shared, 2) & 3,
        .first_own_byte = shared < text.size ? (uint8_t)text.bytes[shared] : 0,
        .branch_groups = made.groups,
        .branch_length = made.length,
    };
}

static void link_branches(const takt_trie *trie) {
    for (size_t i = trie->count; i-- > 0;) {
        takt_trie_entry *entry = &trie->entries[i];
        size_t end = i + 1;
        while (end < trie->count && trie->entries[end].shared_bytes > entry->shared_bytes) {
            const takt_trie_entry *inner = &trie->entries[end];
            entry->branch_groups |= inner->branch_groups;
            entry->branch_length = (uint8_t)takt_max(entry->branch_length, inner->branch_length);
            end = inner->branch_end;
        }
        entry->branch_end = end & 0xFFFFFF;
    }
}

static takt_status build_trie(const takt_bpe *bpe, const uint64_t *items, size_t count,
                              const makeup *makeups, takt_arena *arena, takt_trie *trie,
                              takt_error *error) {
    *trie = (takt_trie){takt_arena_alloc(arena, count, sizeof *trie->entries), count};
    if (!trie->entries)
        return takt_fail_memory(error, indexing);
    takt_text previous = {0};
    for (size_t i = 0; i < count; i++) {
        const size_t token = token_of(items[i]);
        const takt_text text = text_of(bpe, items[i]);
        trie->entries[i] = entry_of(previous, text, token, makeups[token]);
        trie->longest_bytes = takt_max(trie->longest_bytes, text.size);
        previous = text;
    }
    link_branches(trie);
    return TAKT_OK;
}

static takt_status build_tries(takt_token_index *index, takt_arena *arena, takt_arena *scratch,
                               takt_error *error) {
    const size_t token_count = takt_bpe_token_count(index->bpe);
    uint64_t *items = takt_arena_alloc(scratch, 2 * token_count, sizeof *items);
    makeup *makeups = takt_arena_alloc(scratch, token_count, sizeof *makeups);
    if (!items || !makeups)
        return takt_fail_memory(error, indexing);

    size_t count = 0;
    for (size_t token = 0; token < index->mask_words * 64; token++) {
        const takt_text text = text_in_index(index->bpe, token);
        if (text.size == 0) {
            record_makeup(index, token, (makeup){.length = TAKT_IRREGULAR});
            continue;
        }
        makeups[token] = makeup_of(text);
        record_makeup(index, token, makeups[token]);
        items[count++] = item_of(text, token);
    }
    takt_sort(items, items + count, count, item_precedes, index->bpe);
    TAKT_TRY(build_trie(index->bpe, items, count, makeups, arena, &index->all, error));

    size_t quoting_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (makeups[token_of(items[i])].quoting)
            items[quoting_count++] = items[i];
    }
    return build_trie(index->bpe, items, quoting_count, makeups, arena, &index->quoting, error);
}

/* ---- The index ---- */

/* Some vocabularies, such as SmolLM2's, lack rare control characters and the lead bytes of planes 4
 * to 16. Only a source that insists on such a character can miss them. */
static bool is_needed(unsigned byte) {
    return byte == '\t' || byte == '\n' || byte == '\r' || (byte >= ' ' && byte < 0xC0) ||
           (byte >= 0xC2 && byte <= 0xF0);
}

/* Otherwise a text that the grammar has accepted could be one that no token goes on from. */
static takt_status check_vocabulary(const takt_bpe *bpe, size_t *longest_bytes, takt_error *error) {
    bool spelt[UINT8_MAX + 1] = {0};
    for (size_t token = 0; token < takt_bpe_token_count(bpe); token++) {
        const takt_text text = text_in_index(bpe, token);
        *longest_bytes = takt_max(*longest_bytes, text.size);
        if (text.size == 1)
            spelt[(uint8_t)text.bytes[0]] = true;
    }
    if (*longest_bytes > TAKT_MAX_GRAMMAR_TOKEN_BYTES)
        return takt_fail(error, TAKT_ERR_LIMIT, "a token has %zu bytes, and the limit is %d",
                         *longest_bytes, TAKT_MAX_GRAMMAR_TOKEN_BYTES);
    for (unsigned byte = 0; byte <= UINT8_MAX; byte++) {
        if (is_needed(byte) && !spelt[byte])
            return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                             "formats need a token for every byte, and this model has none for "
                             "0x%02X",
                             byte);
    }
    return TAKT_OK;
}

static void lay_out(takt_token_index *index, size_t longest_bytes, takt_layout *layout) {
    const size_t frame_count = TAKT_MAX_GRAMMAR_FRAMES + longest_bytes * TAKT_FRAMES_PER_BYTE;
    for (size_t i = 0; i < TAKT_GROUP_COUNT; i++)
        index->with_group[i] = takt_layout_take(layout, index->mask_words, sizeof(uint64_t));
    for (size_t i = 0; i < TAKT_LENGTH_BITS; i++)
        index->with_length_bit[i] = takt_layout_take(layout, index->mask_words, sizeof(uint64_t));
    for (size_t i = 0; i < TAKT_KEPT_MASKS; i++)
        index->kept[i].mask = takt_layout_take(layout, index->mask_words, sizeof(uint64_t));
    index->path = takt_layout_take(layout, longest_bytes + 1, sizeof *index->path);
    index->frames = takt_layout_take(layout, frame_count, sizeof *index->frames);
}

takt_status takt_token_index_build(const takt_bpe *bpe, takt_arena *arena, takt_token_index **out,
                                   takt_error *error) {
    *out = NULL;
    size_t longest_bytes = 0;
    TAKT_TRY(check_vocabulary(bpe, &longest_bytes, error));
    takt_token_index *index = takt_arena_alloc(arena, 1, sizeof *index);
    if (!index)
        return takt_fail_memory(error, indexing);
    index->bpe = bpe;
    index->mask_words = takt_mask_words(takt_bpe_token_count(bpe));

    takt_layout layout = {0};
    lay_out(index, longest_bytes, &layout);
    layout = (takt_layout){.base = takt_arena_alloc(arena, layout.bytes, 1)};
    if (!layout.base)
        return takt_fail_memory(error, indexing);
    lay_out(index, longest_bytes, &layout);

    takt_arena scratch = {.budget = arena->budget};
    const takt_status status = build_tries(index, arena, &scratch, error);
    takt_arena_release(&scratch);
    if (status == TAKT_OK)
        *out = index;
    return status;
}

static takt_text text_at(const takt_token_index *index, size_t place) {
    return takt_bpe_token_text(index->bpe, (takt_token)index->all.entries[place].token);
}

/* The first place from `first` to `end` whose byte at `offset` is at least `byte`. */
static size_t first_reaching(const takt_token_index *index, size_t first, size_t end, size_t offset,
                             unsigned byte) {
    while (first < end) {
        const size_t middle = (first + end) / 2;
        const takt_text text = text_at(index, middle);
        if (offset >= text.size || (uint8_t)text.bytes[offset] < byte)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

takt_token takt_token_index_longest(const takt_token_index *index, takt_text text) {
    takt_token longest = TAKT_NO_TOKEN;
    size_t first = 0;
    size_t end = index->all.count;
    for (size_t offset = 0; offset < text.size && first < end; offset++) {
        const unsigned byte = (uint8_t)text.bytes[offset];
        first = first_reaching(index, first, end, offset, byte);
        end = first_reaching(index, first, end, offset, byte + 1);
        if (first < end && text_at(index, first).size == offset + 1)
            longest = (takt_token)index->all.entries[first].token;
    }
    return longest;
}
