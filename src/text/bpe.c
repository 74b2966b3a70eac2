/* An open tokenizer. Encoding has the stages of `tokenizers`: added tokens are cut out of the
 * text, each stretch between them is normalised, the added tokens that belong to normalised text
 * are cut out of that, and what is left is split into pieces, which are merged one by one. */
#include "text/bpe.h"

#include "base/utf8.h"
#include "text/added_tokens.h"
#include "text/bpe_merge.h"
#include "text/normalize.h"
#include "text/splitter.h"
#include "text/vocabulary.h"

struct takt_bpe {
    takt_bpe_tables tables;
    pcre2_code *splitter; /* NULL unless byte-level. */
    takt_chat_template chat_template;
    takt_template_constant constants[TAKT_ROLE_COUNT];
};

static void describe_chat_template(takt_bpe *bpe) {
    takt_chat_template *described = &bpe->chat_template;
    described->source = takt_string_table_get(&bpe->tables.notes, TAKT_NOTE_TEMPLATE);
    described->constants = bpe->constants;
    for (size_t role = 0; role < TAKT_ROLE_COUNT; role++) {
        const takt_text spelling = takt_string_table_get(&bpe->tables.notes, role);
        if (spelling.size > 0)
            bpe->constants[described->constant_count++] =
                (takt_template_constant){takt_role_names[role].constant, spelling};
    }
}

takt_status takt_bpe_open(takt_text tables, takt_arena *arena, takt_bpe **out, takt_error *error) {
    *out = NULL;
    takt_bpe *bpe = takt_arena_alloc(arena, 1, sizeof *bpe);
    if (!bpe)
        return takt_fail_memory(error, "opening the tokenizer");
    if (!takt_bpe_tables_place(&bpe->tables, tables))
        return takt_fail(error, TAKT_ERR_FORMAT,
                         "the tokenizer's tables are damaged, or from another version of takt");
    describe_chat_template(bpe);

    const takt_bpe_rules *rules = &bpe->tables.header->rules;
    if (rules->byte_level) {
        bpe->splitter = takt_splitter_compile(&takt_splitters[rules->splitter], arena);
        if (!bpe->splitter)
            return takt_fail_memory(error, "opening the tokenizer");
    }
    *out = bpe;
    return TAKT_OK;
}

void takt_bpe_close(takt_bpe *bpe) {
    if (bpe)
        pcre2_code_free(bpe->splitter);
}

/* One call of takt_bpe_encode(). Its functions return false only when memory is short. */
typedef struct encoder {
    const takt_bpe_tables *tables;
    const takt_bpe_rules *rules;
    takt_arena *arena;
    takt_token_list *list;
    takt_normalizer normalizer;
    takt_split_state split;
    takt_scratch_buffer stretch;
    takt_scratch_buffer symbols;
    bool at_start;
} encoder;

/* Gives a stretch its leading space, and plain spaces for marks, as the tables have them. */
static bool respace(encoder *e, takt_text *stretch) {
    const uint8_t lead = e->rules->lead;
    const bool leads = lead == TAKT_LEAD_ALWAYS || (lead == TAKT_LEAD_FIRST && e->at_start);
    if (e->rules->byte_level && !leads)
        return true;

    char *room = takt_scratch_reserve(&e->stretch, e->arena, 1 + stretch->size);
    if (!room)
        return false;
    room[0] = ' ';
    size_t size = stretch->size;
    if (e->rules->byte_level)
        memcpy(room + 1, stretch->bytes, size);
    else
        size = takt_unmark_spaces(*stretch, room + 1);
    *stretch = leads && room[1] != ' ' ? (takt_text){room, 1 + size} : (takt_text){room + 1, size};
    return true;
}

/* SentencePiece merges a stretch whole. Cutting it where no merge can cross gives the same tokens
 * in far less memory. */
static size_t end_of_word(const encoder *e, takt_text stretch, size_t start) {
    const bool *joins_space = e->tables->header->joins_space;
    for (size_t at = start + 1; at < stretch.size; at++) {
        if (stretch.bytes[at] != ' ')
            continue;
        if (e->rules->split_at_spaces || !joins_space[(uint8_t)stretch.bytes[at - 1]])
            return at;
    }
    return stretch.size;
}

static bool encode_pieces(encoder *e, takt_marked_text text) {
    takt_text stretch = {text.bytes, text.size};
    if (!respace(e, &stretch))
        return false;
    for (size_t start = 0, end = 0; start < stretch.size; start = end) {
        if (!e->rules->byte_level)
            end = end_of_word(e, stretch, start);
        else if (!takt_split_next(&e->split, stretch, start, &end))
            return false;
        const takt_text piece = {stretch.bytes + start, end - start};
        if (!takt_bpe_merge(e->tables, piece, &e->symbols, e->arena, e->list))
            return false;
    }
    return true;
}

static bool encode_between_added(encoder *e, takt_pass pass, takt_marked_text text,
                                 bool (*encode_stretch)(encoder *, takt_marked_text)) {
    takt_added_search search = {.tables = e->tables, .pass = pass, .text = text};
    for (;;) {
        takt_marked_text stretch;
        const takt_token token = takt_added_next(&search, &stretch);
        if (stretch.size > 0 && !encode_stretch(e, stretch))
            return false;
        e->at_start = false;
        if (token == TAKT_NO_TOKEN)
            return true;
        takt_token_list_append(e->list, token);
    }
}

static bool normalize_and_encode(encoder *e, takt_marked_text text) {
    takt_marked_text normalized;
    return takt_normalize(&e->normalizer, text, &normalized) &&
           encode_between_added(e, TAKT_PASS_NORMALIZED, normalized, encode_pieces);
}

static bool encode_text(const takt_bpe *bpe, takt_marked_text text, takt_arena *scratch,
                        takt_token_list *list) {
    const takt_bpe_rules *rules = &bpe->tables.header->rules;
    encoder e = {
        .tables = &bpe->tables,
        .rules = rules,
        .arena = scratch,
        .list = list,
        .normalizer = {.rules = rules, .arena = scratch},
        .at_start = true,
    };
    if (bpe->splitter && !takt_split_begin(&e.split, bpe->splitter, scratch))
        return false;
    return encode_between_added(&e, TAKT_PASS_ORIGINAL, text, normalize_and_encode);
}

takt_status takt_bpe_encode(const takt_bpe *bpe, takt_marked_text text, bool add_markers,
                            takt_arena *scratch, takt_token_list *list, takt_error *error) {
    if (text.size > TAKT_MAX_TEXT_BYTES)
        return takt_fail(error, TAKT_ERR_LIMIT, "the text has %zu bytes, and the limit is %d",
                         text.size, TAKT_MAX_TEXT_BYTES);
    const size_t valid_bytes = takt_utf8_valid_bytes((takt_text){text.bytes, text.size});
    if (valid_bytes < text.size)
        return takt_fail(error, TAKT_ERR_ARGUMENT,
                         "the text is not valid UTF-8: byte 0x%02X at offset %zu",
                         (uint8_t)text.bytes[valid_bytes], valid_bytes);

    const takt_bpe_header *header = bpe->tables.header;
    const takt_bpe_markers *markers = &header->markers;
    if (add_markers && markers->start != TAKT_NO_TOKEN)
        takt_token_list_append(list, markers->start);
    if (add_markers && header->has_second_start)
        takt_token_list_append(list, header->second_start);
    if (text.size > 0 && !encode_text(bpe, text, scratch, list))
        return takt_fail_memory(error, "tokenizing the text");
    if (add_markers && markers->end != TAKT_NO_TOKEN)
        takt_token_list_append(list, markers->end);
    return TAKT_OK;
}

size_t takt_bpe_token_count(const takt_bpe *bpe) {
    return bpe->tables.header->counts.tokens.strings;
}

size_t takt_bpe_longest_token_bytes(const takt_bpe *bpe) {
    return bpe->tables.header->longest_token_bytes;
}

takt_token takt_bpe_find_added(const takt_bpe *bpe, takt_text spelling) {
    for (size_t pass = 0; pass < TAKT_PASS_COUNT; pass++) {
        const takt_added_table *added = &bpe->tables.added[pass];
        const int32_t found = takt_string_table_find(&added->spellings, spelling);
        if (found != TAKT_NO_STRING)
            return added->tokens[found];
    }
    return TAKT_NO_TOKEN;
}

static bool is_token(const takt_bpe *bpe, takt_token token) {
    return token >= 0 && (size_t)token < takt_bpe_token_count(bpe);
}

takt_text takt_bpe_token_text(const takt_bpe *bpe, takt_token token) {
    if (!is_token(bpe, token))
        return takt_text_of("");
    return takt_string_table_get(&bpe->tables.texts, (size_t)token);
}

bool takt_bpe_is_ordinary(const takt_bpe *bpe, takt_token token) {
    return is_token(bpe, token) && bpe->tables.flags[token] == TAKT_TOKEN_IN_MODEL;
}

bool takt_bpe_is_control(const takt_bpe *bpe, takt_token token) {
    return is_token(bpe, token) && (bpe->tables.flags[token] & TAKT_TOKEN_CONTROL);
}

bool takt_bpe_ends_turn(const takt_bpe *bpe, takt_token token) {
    return is_token(bpe, token) && (bpe->tables.flags[token] & TAKT_TOKEN_ENDS_TURN);
}

size_t takt_bpe_end_tokens(const takt_bpe *bpe, takt_token *ends) {
    size_t count = 0;
    for (takt_token token = 0; (size_t)token < takt_bpe_token_count(bpe); token++)
        if (takt_bpe_ends_turn(bpe, token) && count < TAKT_MOST_END_TOKENS)
            ends[count++] = token;
    return count;
}

bool takt_bpe_adds_leading_space(const takt_bpe *bpe) {
    const takt_bpe_rules *rules = &bpe->tables.header->rules;
    return rules->prepend_mark || rules->lead != TAKT_LEAD_NEVER;
}

const takt_chat_template *takt_bpe_chat_template(const takt_bpe *bpe) {
    return bpe->chat_template.source.size > 0 ? &bpe->chat_template : NULL;
}
