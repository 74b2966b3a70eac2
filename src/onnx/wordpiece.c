#include "onnx/wordpiece.h"

#include "base/utf8.h"
#include "onnx/wordpiece_text.h"
#include "text/added_tokens.h"
#include "text/bpe_merge.h"
#include "text/tokenizer_json.h"

struct takt_wordpiece {
    takt_bert_rules rules;
    takt_bpe_markers markers;
    size_t most_word_characters; /* A longer word is unknown. */
    size_t longest_piece_bytes;
    takt_string_table first_pieces;
    takt_string_table later_pieces; /* Without their prefix. */
    takt_bpe_tables added;          /* Only what the search for added tokens reads. */
};

/* ---- Building ---- */

static takt_status read_rules(takt_wordpiece *wordpiece, const takt_vocabulary *vocabulary,
                              const json_t *root, takt_error *error) {
    const json_t *splitter = json_object_get(root, "pre_tokenizer");
    if (!takt_json_member_is(splitter, "type", "BertPreTokenizer"))
        return takt_stage_refuse(vocabulary, "pre-tokenizer", splitter, error);
    const json_t *step = json_object_get(root, "normalizer");
    if (takt_json_is_set(step) && !takt_json_member_is(step, "type", "BertNormalizer"))
        return takt_stage_refuse(vocabulary, "normalizer", step, error);

    const json_t *lowers = json_object_get(step, "lowercase");
    const json_t *strips = json_object_get(step, "strip_accents");
    wordpiece->rules = (takt_bert_rules){
        .cleans = json_is_true(json_object_get(step, "clean_text")),
        .isolates_hanzi = json_is_true(json_object_get(step, "handle_chinese_chars")),
        .strips_accents = json_is_true(takt_json_is_set(strips) ? strips : lowers),
        .lowers_case = json_is_true(lowers),
    };
    return TAKT_OK;
}

static bool make_table(takt_string_table *table, size_t strings, size_t bytes, takt_arena *arena) {
    const takt_string_counts counts = {(uint32_t)strings, (uint32_t)bytes};
    takt_layout layout = {0};
    takt_string_table_lay_out(&layout, counts);
    layout = (takt_layout){.base = takt_arena_alloc(arena, layout.bytes, 1)};
    *table = takt_string_table_lay_out(&layout, counts);
    return layout.base != NULL;
}

static takt_status put(const takt_vocabulary *vocabulary, takt_string_table *table, size_t number,
                       takt_text text, takt_error *error) {
    takt_string_table_set(table, number, text);
    if (text.size > 0 && !takt_string_table_index(table, number))
        return takt_fail(error, TAKT_ERR_LIMIT, "%s: too many tokens have the same hash",
                         vocabulary->path);
    return TAKT_OK;
}

/* What a token matches after `prefix`, or nothing. */
static takt_text piece_of(const takt_vocabulary *vocabulary, size_t token, takt_text prefix) {
    const takt_text spelling = vocabulary->spellings[token];
    const uint8_t kind = vocabulary->flags[token] & (TAKT_TOKEN_IN_MODEL | TAKT_TOKEN_CONTROL);
    const takt_text start = {spelling.bytes, takt_min(spelling.size, prefix.size)};
    if (kind != TAKT_TOKEN_IN_MODEL || !takt_text_equal(start, prefix))
        return (takt_text){0};
    return (takt_text){spelling.bytes + prefix.size, spelling.size - prefix.size};
}

static takt_status index_pieces(takt_string_table *table, const takt_vocabulary *vocabulary,
                                takt_text prefix, takt_arena *arena, takt_error *error) {
    size_t bytes = 0;
    for (size_t token = 0; token < vocabulary->token_count; token++)
        bytes += piece_of(vocabulary, token, prefix).size;
    if (!make_table(table, vocabulary->token_count, bytes, arena))
        return takt_fail_vocabulary_memory(error);
    for (size_t token = 0; token < vocabulary->token_count; token++)
        TAKT_TRY(put(vocabulary, table, token, piece_of(vocabulary, token, prefix), error));
    return TAKT_OK;
}

static bool is_added_in(const takt_vocabulary *vocabulary, size_t token, takt_pass pass) {
    const uint8_t flags = vocabulary->flags[token];
    const bool is_normalized = flags & TAKT_TOKEN_NORMALIZED;
    return (flags & TAKT_TOKEN_ADDED) && is_normalized == (pass == TAKT_PASS_NORMALIZED);
}

static takt_status add_token(const takt_wordpiece *wordpiece, takt_vocabulary *vocabulary,
                             takt_pass pass, takt_added_table *table, size_t number,
                             takt_error *error) {
    takt_text spelling = vocabulary->spellings[table->tokens[number]];
    if (pass == TAKT_PASS_NORMALIZED &&
        !takt_bert_normalize(&wordpiece->rules, spelling, &vocabulary->arena, &spelling))
        return takt_fail_vocabulary_memory(error);
    if (spelling.size > TAKT_MAX_ADDED_TOKEN_BYTES)
        return takt_fail(error, TAKT_ERR_LIMIT,
                         "%s: an added token has %zu bytes, and the limit is %d", vocabulary->path,
                         spelling.size, TAKT_MAX_ADDED_TOKEN_BYTES);
    if (spelling.size > 0) {
        uint16_t *longest = &table->filter->longest_by_first_byte[(uint8_t)spelling.bytes[0]];
        *longest = (uint16_t)takt_max(*longest, spelling.size);
        table->filter->has_size[spelling.size] = true;
    }
    return put(vocabulary, &table->spellings, number, spelling, error);
}

static takt_status index_added(takt_wordpiece *wordpiece, takt_vocabulary *vocabulary,
                               takt_pass pass, takt_arena *arena, takt_error *error) {
    size_t count = 0;
    for (size_t token = 0; token < vocabulary->token_count; token++)
        count += is_added_in(vocabulary, token, pass);
    takt_added_table *table = &wordpiece->added.added[pass];
    table->tokens = takt_arena_alloc(arena, count, sizeof *table->tokens);
    table->filter = takt_arena_alloc(arena, 1, sizeof *table->filter);
    if (!table->tokens || !table->filter ||
        !make_table(&table->spellings, count, count * TAKT_MAX_ADDED_TOKEN_BYTES, arena))
        return takt_fail_vocabulary_memory(error);

    size_t number = 0;
    for (size_t token = 0; token < vocabulary->token_count; token++) {
        if (!is_added_in(vocabulary, token, pass))
            continue;
        table->tokens[number] = (takt_token)token;
        TAKT_TRY(add_token(wordpiece, vocabulary, pass, table, number++, error));
    }
    return TAKT_OK;
}

takt_status takt_wordpiece_build(takt_vocabulary *vocabulary, const json_t *root, takt_arena *arena,
                                 takt_wordpiece **out, takt_error *error) {
    const json_t *model = json_object_get(root, "model");
    const json_int_t most = json_integer_value(json_object_get(model, "max_input_chars_per_word"));
    if (most <= 0 || vocabulary->markers.unknown == TAKT_NO_TOKEN)
        return takt_fail(error, TAKT_ERR_FORMAT,
                         "%s: WordPiece needs an unk_token and max_input_chars_per_word",
                         vocabulary->path);
    takt_wordpiece *wordpiece = takt_arena_alloc(arena, 1, sizeof *wordpiece);
    uint8_t *flags = takt_arena_alloc(arena, vocabulary->token_count, 1);
    if (!wordpiece || !flags)
        return takt_fail_vocabulary_memory(error);
    *out = wordpiece;
    wordpiece->markers = vocabulary->markers;
    wordpiece->most_word_characters = (size_t)most;
    wordpiece->added.flags = memcpy(flags, vocabulary->flags, vocabulary->token_count);
    for (size_t token = 0; token < vocabulary->token_count; token++)
        wordpiece->longest_piece_bytes =
            takt_max(wordpiece->longest_piece_bytes, vocabulary->spellings[token].size);

    const takt_text prefix = takt_json_member_text(model, "continuing_subword_prefix");
    TAKT_TRY(read_rules(wordpiece, vocabulary, root, error));
    TAKT_TRY(index_pieces(&wordpiece->first_pieces, vocabulary, (takt_text){0}, arena, error));
    TAKT_TRY(index_pieces(&wordpiece->later_pieces, vocabulary, prefix, arena, error));
    TAKT_TRY(index_added(wordpiece, vocabulary, TAKT_PASS_ORIGINAL, arena, error));
    return index_added(wordpiece, vocabulary, TAKT_PASS_NORMALIZED, arena, error);
}

/* ---- Encoding ---- */

static size_t count_characters(takt_text text) {
    size_t count = 0;
    for (size_t at = 0; at < text.size; count++) {
        int32_t character;
        at += takt_utf8_read(text, at, &character);
    }
    return count;
}

/* Every piece is valid UTF-8, so one that is found ends where a character does. */
static bool append_pieces(const takt_wordpiece *wordpiece, takt_text word, takt_token_list *list) {
    const takt_string_table *table = &wordpiece->first_pieces;
    while (word.size > 0) {
        takt_text piece = {word.bytes, takt_min(word.size, wordpiece->longest_piece_bytes)};
        while (piece.size > 0 && takt_string_table_find(table, piece) == TAKT_NO_STRING)
            piece.size--;
        if (piece.size == 0)
            return false;
        takt_token_list_append(list, takt_string_table_find(table, piece));
        word = (takt_text){word.bytes + piece.size, word.size - piece.size};
        table = &wordpiece->later_pieces;
    }
    return true;
}

static void append_words(const takt_wordpiece *wordpiece, takt_text text, takt_token_list *list) {
    while (text.size > 0) {
        const takt_text word = takt_bert_next_word(&text);
        const size_t count_before = list->count;
        if (count_characters(word) > wordpiece->most_word_characters ||
            !append_pieces(wordpiece, word, list)) {
            list->count = count_before;
            takt_token_list_append(list, wordpiece->markers.unknown);
        }
    }
}

static void append_if_any(takt_token_list *list, takt_token token) {
    if (token != TAKT_NO_TOKEN)
        takt_token_list_append(list, token);
}

static takt_added_search search_in(const takt_wordpiece *wordpiece, takt_pass pass,
                                   takt_text text) {
    return (takt_added_search){
        .tables = &wordpiece->added,
        .pass = pass,
        .text = {.bytes = text.bytes, .size = text.size},
    };
}

static void append_normalized(const takt_wordpiece *wordpiece, takt_text text,
                              takt_token_list *list) {
    takt_added_search search = search_in(wordpiece, TAKT_PASS_NORMALIZED, text);
    takt_token added;
    do {
        takt_marked_text before;
        added = takt_added_next(&search, &before);
        append_words(wordpiece, (takt_text){before.bytes, before.size}, list);
        append_if_any(list, added);
    } while (added != TAKT_NO_TOKEN);
}

bool takt_wordpiece_encode(const takt_wordpiece *wordpiece, takt_text text, takt_arena *scratch,
                           takt_token_list *list) {
    append_if_any(list, wordpiece->markers.start);
    takt_added_search search = search_in(wordpiece, TAKT_PASS_ORIGINAL, text);
    takt_token added;
    do {
        takt_marked_text before;
        added = takt_added_next(&search, &before);
        takt_text stretch = {before.bytes, before.size};
        if (!takt_bert_normalize(&wordpiece->rules, stretch, scratch, &stretch))
            return false;
        append_normalized(wordpiece, stretch, list);
        append_if_any(list, added);
    } while (added != TAKT_NO_TOKEN);
    append_if_any(list, wordpiece->markers.end);
    return true;
}
