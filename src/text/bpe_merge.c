#include "text/bpe_merge.h"

#include "base/utf8.h"

#define NOWHERE  UINT32_MAX
#define NO_MERGE UINT64_MAX

/* A token so far. It is stored at the offset of its first byte. */
typedef struct symbol {
    takt_token token;
    takt_token merged; /* What it would become with the next. */
    uint32_t previous;
    uint32_t next;
} symbol;

typedef struct merger {
    const takt_bpe_tables *tables;
    takt_text piece;
    symbol *symbols;
    uint32_t first;
    uint32_t last;
    /* A tournament. Leaf `piece.size + offset` is that symbol's merge, as its rank above its
     * offset, and every other node is the lesser of its two children. So node 1 is the merge to do
     * next: the leftmost of the lowest rank. */
    uint64_t *merges;
} merger;

static void append_symbol(merger *m, size_t at, takt_token token) {
    m->symbols[at] = (symbol){.token = token, .previous = m->last, .next = NOWHERE};
    if (m->last == NOWHERE)
        m->first = (uint32_t)at;
    else
        m->symbols[m->last].next = (uint32_t)at;
    m->last = (uint32_t)at;
}

/* Appends a token for each byte, if each has one. */
static bool append_bytes(merger *m, size_t start, size_t end) {
    const takt_token *byte_tokens = m->tables->header->byte_tokens;
    const uint8_t *bytes = (const uint8_t *)m->piece.bytes;
    for (size_t at = start; at < end; at++) {
        if (byte_tokens[bytes[at]] == TAKT_NO_TOKEN)
            return false;
    }
    for (size_t at = start; at < end; at++)
        append_symbol(m, at, byte_tokens[bytes[at]]);
    return true;
}

static void append_unknown(merger *m, size_t at) {
    const takt_token unknown = m->tables->header->markers.unknown;
    if (at != NOWHERE && unknown != TAKT_NO_TOKEN)
        append_symbol(m, at, unknown);
}

/* The token for the byte or the character at `at`, and its size. */
static takt_token read_unit(const merger *m, size_t at, size_t *size) {
    const takt_bpe_header *header = m->tables->header;
    if (header->rules.byte_level) {
        *size = 1;
        return header->byte_tokens[(uint8_t)m->piece.bytes[at]];
    }
    int32_t character;
    *size = takt_utf8_read(m->piece, at, &character);
    return takt_bpe_tables_find(m->tables, (takt_text){m->piece.bytes + at, *size});
}

/* As in `tokenizers`, an unknown token waits for the next character that has a token of its own,
 * and bytes that fall back go ahead of it. */
static void append_units(merger *m) {
    size_t unknown_at = NOWHERE;
    for (size_t at = 0, size = 0; at < m->piece.size; at += size) {
        const takt_token token = read_unit(m, at, &size);
        if (token != TAKT_NO_TOKEN) {
            append_unknown(m, unknown_at);
            unknown_at = NOWHERE;
            append_symbol(m, at, token);
        } else if (!append_bytes(m, at, at + size)) {
            if (!m->tables->header->rules.fuse_unknown)
                append_unknown(m, unknown_at);
            unknown_at = at;
        }
    }
    append_unknown(m, unknown_at);
}

/* The size of a symbol that is spelled by its own bytes; 0 for a fallback or an unknown. */
static size_t spelled_bytes(const merger *m, uint32_t at) {
    const takt_bpe_header *header = m->tables->header;
    const takt_token token = m->symbols[at].token;
    if (token == header->markers.unknown ||
        token == header->byte_tokens[(uint8_t)m->piece.bytes[at]])
        return 0;
    return takt_string_table_get(&m->tables->texts, (size_t)token).size;
}

static uint64_t plan_scored_merge(merger *m, uint32_t at) {
    symbol *left = &m->symbols[at];
    const size_t right_bytes = spelled_bytes(m, left->next);
    if (right_bytes == 0 || spelled_bytes(m, at) == 0)
        return NO_MERGE;
    const takt_text both = {m->piece.bytes + at, left->next + right_bytes - at};
    left->merged = takt_bpe_tables_find(m->tables, both);
    if (left->merged == TAKT_NO_TOKEN)
        return NO_MERGE;
    return (uint64_t)m->tables->ranks[left->merged] << 32 | at;
}

/* Notes what a symbol would become with the next, and returns that merge's leaf. */
static uint64_t plan_merge(merger *m, uint32_t at) {
    symbol *left = &m->symbols[at];
    if (left->next == NOWHERE)
        return NO_MERGE;
    if (m->tables->header->rules.scored)
        return plan_scored_merge(m, at);
    const takt_merge *merge =
        takt_bpe_tables_find_merge(m->tables, left->token, m->symbols[left->next].token);
    if (!merge)
        return NO_MERGE;
    left->merged = (takt_token)merge->merged;
    return (uint64_t)merge->rank << 32 | at;
}

static void play_match(uint64_t *merges, size_t node) {
    merges[node] = takt_min(merges[2 * node], merges[2 * node + 1]);
}

static void start_tournament(merger *m) {
    uint64_t *leaves = m->merges + m->piece.size;
    for (size_t at = 0; at < m->piece.size; at++)
        leaves[at] = NO_MERGE;
    for (uint32_t at = m->first; at != NOWHERE; at = m->symbols[at].next)
        leaves[at] = plan_merge(m, at);
    for (size_t node = m->piece.size - 1; node > 0; node--)
        play_match(m->merges, node);
}

static void set_leaf(merger *m, uint32_t at, uint64_t leaf) {
    size_t node = m->piece.size + at;
    m->merges[node] = leaf;
    for (node /= 2; node > 0; node /= 2)
        play_match(m->merges, node);
}

static void merge_with_next(merger *m, uint32_t at) {
    symbol *left = &m->symbols[at];
    set_leaf(m, left->next, NO_MERGE);
    left->token = left->merged;
    left->next = m->symbols[left->next].next;
    if (left->next != NOWHERE)
        m->symbols[left->next].previous = at;

    set_leaf(m, at, plan_merge(m, at));
    if (left->previous != NOWHERE)
        set_leaf(m, left->previous, plan_merge(m, left->previous));
}

bool takt_bpe_merge(const takt_bpe_tables *tables, takt_text piece, takt_scratch_buffer *buffer,
                    takt_arena *arena, takt_token_list *list) {
    const takt_token whole =
        tables->header->rules.whole_pieces ? takt_bpe_tables_find(tables, piece) : TAKT_NO_TOKEN;
    if (whole != TAKT_NO_TOKEN) {
        takt_token_list_append(list, whole);
        return true;
    }

    merger m = {.tables = tables, .piece = piece, .first = NOWHERE, .last = NOWHERE};
    const size_t bytes = piece.size * (2 * sizeof *m.merges + sizeof *m.symbols);
    m.merges = takt_scratch_reserve(buffer, arena, bytes);
    if (!m.merges)
        return false;
    m.symbols = (symbol *)(m.merges + 2 * piece.size);

    append_units(&m);
    start_tournament(&m);
    while (m.merges[1] != NO_MERGE)
        merge_with_next(&m, (uint32_t)m.merges[1]);
    for (uint32_t at = m.first; at != NOWHERE; at = m.symbols[at].next)
        takt_token_list_append(list, m.symbols[at].token);
    return true;
}
