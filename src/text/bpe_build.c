/* Builds the block of tables from a vocabulary. */
#include "text/bpe.h"

#include "text/bpe_tables.h"
#include "text/normalize.h"
#include "text/splitter.h"
#include "text/vocabulary.h"

/* For the arenas' rounding, and for normalising one added token at a time. */
enum { BUILD_SLACK_BYTES = 512 * 1024 };

typedef struct builder {
    takt_vocabulary *vocabulary;
    takt_bpe_tables tables;
    takt_normalizer normalizer;
    takt_error *error;
    char decoded[2 * TAKT_MAX_TOKEN_BYTES]; /* One token, or both sides of a merge. */
} builder;

typedef struct listed_merge {
    uint32_t left;
    takt_merge merge;
} listed_merge;

/* ---- Tokens ---- */

typedef enum token_kind { KIND_MERGING, KIND_BYTE, KIND_OTHER } token_kind;

/* The text is valid until the next use of `decoded`. */
static token_kind decode_token(builder *b, size_t id, takt_text *text) {
    const takt_bpe_rules *rules = &b->vocabulary->rules;
    const takt_text spelling = b->vocabulary->spellings[id];
    const uint8_t flags = b->vocabulary->flags[id];
    *text = (takt_text){b->decoded, 0};
    if (!(flags & (TAKT_TOKEN_IN_MODEL | TAKT_TOKEN_ADDED)))
        return KIND_OTHER;
    if (flags & TAKT_TOKEN_IN_MODEL) {
        if (takt_spelling_is_byte(rules, spelling, (uint8_t *)b->decoded)) {
            text->size = 1;
            return KIND_BYTE;
        }
        const bool decoded = takt_spelling_decode(rules, spelling, b->decoded, &text->size);
        /* A control token keeps its spelling, unless it is a byte, which the caller must see. */
        const bool respelled = text->size > 1 && !takt_text_equal(*text, spelling);
        if (decoded && !(respelled && (flags & TAKT_TOKEN_CONTROL)))
            return KIND_MERGING;
    }
    if (rules->byte_level || (flags & TAKT_TOKEN_CONTROL))
        *text = spelling;
    else
        text->size = takt_unmark_spaces(spelling, b->decoded);
    return KIND_OTHER;
}

static takt_status index_string(builder *b, takt_string_table *table, size_t number) {
    if (takt_string_table_index(table, number))
        return TAKT_OK;
    return takt_fail(b->error, TAKT_ERR_LIMIT, "%s: too many tokens have the same hash",
                     b->vocabulary->path);
}

static takt_status set_byte_token(builder *b, takt_text text, size_t id) {
    if (b->vocabulary->flags[id] & TAKT_TOKEN_CONTROL)
        return takt_fail(b->error, TAKT_ERR_UNSUPPORTED,
                         "%s: control token %zu is also a byte, so any text could write it",
                         b->vocabulary->path, id);
    b->tables.header->byte_tokens[(uint8_t)text.bytes[0]] = (takt_token)id;
    return TAKT_OK;
}

static void note_joins(takt_bpe_header *header, takt_text text) {
    for (size_t at = 1; at < text.size; at++) {
        if (text.bytes[at] == ' ')
            header->joins_space[(uint8_t)text.bytes[at - 1]] = true;
    }
}

static takt_status fill_tokens(builder *b) {
    takt_bpe_header *header = b->tables.header;
    const bool byte_level = header->rules.byte_level;
    for (size_t byte = 0; byte < TAKT_BYTE_VALUES; byte++)
        header->byte_tokens[byte] = TAKT_NO_TOKEN;
    memcpy(b->tables.flags, b->vocabulary->flags, b->vocabulary->token_count);

    for (size_t id = 0; id < b->vocabulary->token_count; id++) {
        takt_text text;
        const token_kind kind = decode_token(b, id, &text);
        takt_string_table_set(&b->tables.texts, id, text);
        header->longest_token_bytes = (uint32_t)takt_max(header->longest_token_bytes, text.size);
        if (kind == KIND_MERGING) {
            TAKT_TRY(index_string(b, &b->tables.texts, id));
            note_joins(header, text);
        }
        if (kind == KIND_BYTE || (kind == KIND_MERGING && byte_level && text.size == 1))
            TAKT_TRY(set_byte_token(b, text, id));
    }
    if (!byte_level && takt_bpe_tables_find(&b->tables, takt_text_of(" ")) == TAKT_NO_TOKEN)
        return takt_fail(b->error, TAKT_ERR_UNSUPPORTED, "%s has no token for a space, U+2581",
                         b->vocabulary->path);
    return TAKT_OK;
}

/* ---- Added tokens ---- */

static takt_pass pass_of(uint8_t flags) {
    return flags & TAKT_TOKEN_NORMALIZED ? TAKT_PASS_NORMALIZED : TAKT_PASS_ORIGINAL;
}

/* What the token's pass looks for: nothing, unless it is an added one. */
static takt_status sought_spelling(builder *b, size_t id, takt_text *sought) {
    const uint8_t flags = b->vocabulary->flags[id];
    *sought = flags & TAKT_TOKEN_ADDED ? b->vocabulary->spellings[id] : (takt_text){0};
    if (pass_of(flags) == TAKT_PASS_NORMALIZED) {
        takt_marked_text text = {.bytes = sought->bytes, .size = sought->size};
        if (!takt_normalize(&b->normalizer, text, &text))
            return takt_fail_vocabulary_memory(b->error);
        *sought = (takt_text){text.bytes, text.size};
    }
    if (sought->size > TAKT_MAX_ADDED_TOKEN_BYTES)
        return takt_fail(b->error, TAKT_ERR_LIMIT,
                         "%s: added token %zu has %zu bytes, and the limit is %d",
                         b->vocabulary->path, id, sought->size, TAKT_MAX_ADDED_TOKEN_BYTES);
    return TAKT_OK;
}

static takt_status fill_added(builder *b) {
    size_t filled[TAKT_PASS_COUNT] = {0};
    for (size_t id = 0; id < b->vocabulary->token_count; id++) {
        takt_text sought;
        TAKT_TRY(sought_spelling(b, id, &sought));
        if (sought.size == 0)
            continue;
        const takt_pass pass = pass_of(b->vocabulary->flags[id]);
        takt_added_table *added = &b->tables.added[pass];
        const size_t number = filled[pass]++;
        takt_string_table_set(&added->spellings, number, sought);
        TAKT_TRY(index_string(b, &added->spellings, number));
        added->tokens[number] = (takt_token)id;

        uint16_t *longest = &added->filter->longest_by_first_byte[(uint8_t)sought.bytes[0]];
        *longest = (uint16_t)takt_max(*longest, sought.size);
        added->filter->has_size[sought.size] = true;
    }
    return TAKT_OK;
}

/* ---- Merges ---- */

/* Maps scores to integers in the opposite order, so that the best score is the lowest rank. */
static uint32_t rank_of_score(float score) {
    const float unsigned_zero = score + 0.0F;
    uint32_t bits;
    memcpy(&bits, &unsigned_zero, sizeof bits);
    return bits >> 31 ? bits : INT32_MAX - bits;
}

/* Appends a merge as ids, unless no text could reach it or it has to do with a control token. */
static takt_status resolve_merge(builder *b, size_t rank, listed_merge *listed, size_t *count) {
    const takt_bpe_rules *rules = &b->vocabulary->rules;
    const takt_merge_spelling pair = b->vocabulary->merges[rank];
    if (pair.left.size > TAKT_MAX_TOKEN_BYTES || pair.right.size > TAKT_MAX_TOKEN_BYTES)
        return takt_fail(b->error, TAKT_ERR_FORMAT, "%s: merge %zu is longer than any token",
                         b->vocabulary->path, rank);
    size_t left_bytes;
    size_t right_bytes;
    if (!takt_spelling_decode(rules, pair.left, b->decoded, &left_bytes) ||
        !takt_spelling_decode(rules, pair.right, b->decoded + left_bytes, &right_bytes))
        return TAKT_OK;

    enum { LEFT, RIGHT, MERGED, PARTS };
    const takt_text parts[PARTS] = {
        [LEFT] = {b->decoded, left_bytes},
        [RIGHT] = {b->decoded + left_bytes, right_bytes},
        [MERGED] = {b->decoded, left_bytes + right_bytes},
    };
    uint32_t ids[PARTS];
    for (size_t i = 0; i < PARTS; i++) {
        const int32_t found = takt_string_table_find(&b->tables.texts, parts[i]);
        if (found == TAKT_NO_STRING)
            return takt_fail(b->error, TAKT_ERR_FORMAT,
                             "%s: the merge of \"%.*s\" and \"%.*s\" needs a token that is missing",
                             b->vocabulary->path, TAKT_SHOWN(pair.left), TAKT_SHOWN(pair.right));
        if (b->tables.flags[found] & TAKT_TOKEN_CONTROL)
            return TAKT_OK;
        ids[i] = (uint32_t)found;
    }
    const takt_merge merge = {
        .right = ids[RIGHT] & 0xFFFFF,
        .merged = ids[MERGED] & 0xFFFFF,
        .rank = rank & 0xFFFFFF,
    };
    listed[(*count)++] = (listed_merge){ids[LEFT], merge};
    return TAKT_OK;
}

/* Turns each token's count into the end of its range. */
static void accumulate(uint32_t *counts, size_t token_count) {
    for (size_t id = 0; id < token_count; id++)
        counts[id + 1] += counts[id];
}

/* Two stable counting sorts: by the right token, and then by the left. Filling each range from its
 * end leaves `first_merges` at the starts. */
static takt_status sort_merges(builder *b, const listed_merge *listed, size_t count) {
    const size_t token_count = b->vocabulary->token_count;
    uint32_t *left_ends = b->tables.first_merges;
    uint32_t *right_ends =
        takt_arena_alloc(&b->vocabulary->arena, token_count + 1, sizeof(uint32_t));
    uint32_t *by_right = takt_arena_alloc(&b->vocabulary->arena, count, sizeof(uint32_t));
    if (!right_ends || !by_right)
        return takt_fail_vocabulary_memory(b->error);

    for (size_t i = 0; i < count; i++) {
        left_ends[listed[i].left]++;
        right_ends[listed[i].merge.right]++;
    }
    accumulate(left_ends, token_count);
    accumulate(right_ends, token_count);
    for (size_t i = count; i > 0; i--)
        by_right[--right_ends[listed[i - 1].merge.right]] = (uint32_t)(i - 1);
    for (size_t i = count; i > 0; i--) {
        const listed_merge *next = &listed[by_right[i - 1]];
        b->tables.merges[--left_ends[next->left]] = next->merge;
    }
    return TAKT_OK;
}

static takt_status fill_merges(builder *b) {
    takt_vocabulary *vocabulary = b->vocabulary;
    if (vocabulary->rules.scored) {
        for (size_t id = 0; id < vocabulary->token_count; id++)
            b->tables.ranks[id] = rank_of_score(vocabulary->scores[id]);
        return TAKT_OK;
    }
    listed_merge *listed =
        takt_arena_alloc(&vocabulary->arena, vocabulary->merge_count, sizeof *listed);
    if (!listed)
        return takt_fail_vocabulary_memory(b->error);
    size_t count = 0;
    for (size_t rank = 0; rank < vocabulary->merge_count; rank++)
        TAKT_TRY(resolve_merge(b, rank, listed, &count));
    return sort_merges(b, listed, count);
}

/* ---- The block ---- */

static takt_text note_of(const takt_vocabulary *vocabulary, size_t note) {
    return note == TAKT_NOTE_TEMPLATE ? vocabulary->chat_template : vocabulary->roles[note];
}

static void count_string(takt_string_counts *counts, takt_text text) {
    counts->strings++;
    counts->bytes += (uint32_t)text.size;
}

static takt_status count_contents(builder *b, takt_bpe_counts *counts) {
    *counts = (takt_bpe_counts){.merges = (uint32_t)b->vocabulary->merge_count};
    for (size_t id = 0; id < b->vocabulary->token_count; id++) {
        takt_text text;
        decode_token(b, id, &text);
        count_string(&counts->tokens, text);
        TAKT_TRY(sought_spelling(b, id, &text));
        if (text.size > 0)
            count_string(&counts->added[pass_of(b->vocabulary->flags[id])], text);
    }
    for (size_t note = 0; note < TAKT_NOTE_COUNT; note++)
        count_string(&counts->notes, note_of(b->vocabulary, note));
    return TAKT_OK;
}

takt_status takt_vocabulary_build(takt_vocabulary *vocabulary, takt_arena *arena, takt_text *block,
                                  takt_error *error) {
    builder b = {
        .vocabulary = vocabulary,
        .normalizer = {.rules = &vocabulary->rules, .arena = &vocabulary->arena},
        .error = error,
    };
    takt_bpe_counts counts;
    TAKT_TRY(count_contents(&b, &counts));
    const size_t bytes = takt_bpe_tables_lay_out(&b.tables, NULL, &counts);
    char *base = takt_arena_alloc(arena, bytes, 1);
    if (!base)
        return takt_fail_vocabulary_memory(error);
    takt_bpe_tables_lay_out(&b.tables, base, &counts);
    *block = (takt_text){base, bytes};

    /* Member by member, so that the header's padding stays zero. */
    b.tables.header->version = TAKT_BPE_TABLES_VERSION;
    b.tables.header->counts = counts;
    b.tables.header->markers = vocabulary->markers;
    b.tables.header->rules = vocabulary->rules;
    if (vocabulary->second_start != TAKT_NO_TOKEN) {
        b.tables.header->has_second_start = true;
        b.tables.header->second_start = vocabulary->second_start;
    }
    for (size_t note = 0; note < TAKT_NOTE_COUNT; note++)
        takt_string_table_set(&b.tables.notes, note, note_of(vocabulary, note));
    TAKT_TRY(fill_tokens(&b));
    TAKT_TRY(fill_added(&b));
    return fill_merges(&b);
}

takt_status takt_bpe_build(const takt_source *source, takt_arena *arena, takt_text *tables,
                           takt_error *error) {
    takt_vocabulary vocabulary;
    takt_status status = takt_vocabulary_read(&vocabulary, source, arena->budget, error);
    if (status == TAKT_OK)
        status = takt_vocabulary_build(&vocabulary, arena, tables, error);
    takt_vocabulary_free(&vocabulary);
    return status;
}

static size_t most_table_bytes(const takt_vocabulary_bounds *bounds) {
    const size_t added_bytes = bounds->added_tokens * TAKT_MAX_ADDED_TOKEN_BYTES;
    const size_t note_bytes = TAKT_ROLE_COUNT * TAKT_MAX_TOKEN_BYTES + bounds->template_bytes;
    const takt_bpe_counts counts = {
        .tokens = {(uint32_t)bounds->tokens, (uint32_t)bounds->token_bytes},
        .added = {{(uint32_t)bounds->added_tokens, (uint32_t)added_bytes}},
        .notes = {TAKT_NOTE_COUNT, (uint32_t)note_bytes},
        .merges = (uint32_t)bounds->merges,
    };
    /* The extra page covers the padding when the added tokens are shared between the passes. */
    takt_bpe_tables tables;
    return takt_bpe_tables_lay_out(&tables, NULL, &counts) + TAKT_OS_PAGE_BYTES;
}

takt_status takt_bpe_measure(const takt_source *source, takt_bpe_cost *cost, takt_error *error) {
    takt_vocabulary_bounds bounds;
    TAKT_TRY(takt_vocabulary_measure(source, &bounds, error));
    const size_t sort_bytes = bounds.merges * (sizeof(listed_merge) + sizeof(uint32_t)) +
                              bounds.tokens * sizeof(uint32_t);
    cost->table_bytes = most_table_bytes(&bounds);
    cost->open_bytes = TAKT_ARENA_CHUNK_BYTES + TAKT_SPLITTER_COMPILE_BYTES;
    cost->build_bytes = bounds.read_bytes + sort_bytes + cost->table_bytes + BUILD_SLACK_BYTES;
    return TAKT_OK;
}
