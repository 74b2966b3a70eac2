/* tokenizer.json, as a language model and as an encoder read it, and a text there and back. */
#include <ctype.h>
#include <stdlib.h>
#include <utf8proc.h>

#include "../fuzz.h"
#include "onnx/text_reader.h"
#include "text/bpe_tables.h"
#include "text/tokenizer_json.h"

enum { TOKENIZER, TEXT, CONFIG, SPECIAL_TOKENS, TEMPLATES };

static takt_token_list list_for(takt_text text) {
    /* Normalising may lengthen a text, and each stretch of it may gain a space. */
    const size_t capacity = 16 * text.size + 16;
    return (takt_token_list){fuzz_alloc(capacity, sizeof(takt_token)), capacity};
}

/* ---- BPE ---- */

static takt_text decode(const takt_bpe *bpe, takt_token_list list) {
    char *bytes = fuzz_alloc(list.count, takt_bpe_longest_token_bytes(bpe));
    size_t size = 0;
    for (size_t i = 0; i < list.count; i++) {
        const takt_text piece = takt_bpe_token_text(bpe, list.tokens[i]);
        memcpy(bytes + size, piece.bytes, piece.size);
        size += piece.size;
    }
    return (takt_text){bytes, size};
}

/* Without spaces and their marks, which tokenizers add and swap, and decomposed. For free(). */
static takt_text essence_of(takt_text text) {
    uint8_t *bytes = fuzz_alloc(text.size, 1);
    utf8proc_ssize_t size = 0;
    for (size_t at = 0; at < text.size; at++) {
        const takt_text next = {text.bytes + at, takt_min(text.size - at, TAKT_SPACE_MARK_BYTES)};
        if (takt_text_is(next, TAKT_SPACE_MARK))
            at += TAKT_SPACE_MARK_BYTES - 1;
        else if (text.bytes[at] != ' ')
            bytes[size++] = (uint8_t)text.bytes[at];
    }
    uint8_t *decomposed = NULL;
    size = utf8proc_map(bytes, size, &decomposed, UTF8PROC_DECOMPOSE);
    FUZZ_CHECK(size >= 0);
    return (takt_text){(char *)decomposed, (size_t)size};
}

/* True unless a byte of the text may become unknown, or go with an added token. */
static bool keeps_every_byte(const takt_bpe_tables *tables) {
    for (size_t byte = 0; byte < TAKT_BYTE_VALUES; byte++)
        if (tables->header->byte_tokens[byte] == TAKT_NO_TOKEN)
            return false;
    for (size_t token = 0; token < tables->header->counts.tokens.strings; token++)
        if (tables->flags[token] & (TAKT_TOKEN_STRIP_LEFT | TAKT_TOKEN_STRIP_RIGHT))
            return false;
    return true;
}

static void check_round_trip(const takt_bpe_rules *rules, takt_text text, takt_text decoded) {
    if (rules->byte_level && !rules->nfc && rules->lead == TAKT_LEAD_NEVER) {
        FUZZ_CHECK(takt_text_equal(text, decoded));
        return;
    }
    const takt_text before = essence_of(text);
    const takt_text after = essence_of(decoded);
    FUZZ_CHECK(takt_text_equal(before, after));
    free((char *)before.bytes);
    free((char *)after.bytes);
}

static void encode(const takt_bpe *bpe, const takt_bpe_tables *tables, takt_marked_text marked) {
    const takt_text text = {marked.bytes, marked.size};
    takt_token_list list = list_for(text);
    takt_arena scratch = {.budget = &fuzz_budget};
    const takt_status status = takt_bpe_encode(bpe, marked, false, &scratch, &list, &fuzz_error);
    takt_arena_release(&scratch);
    FUZZ_CHECK(fuzz_ok(status) == fuzz_is_utf8(text) && list.count <= list.capacity);
    for (size_t i = 0; i < list.count; i++) {
        const takt_token token = list.tokens[i];
        FUZZ_CHECK(token >= 0 && (size_t)token < takt_bpe_token_count(bpe));
        FUZZ_CHECK(marked.all_trusted || !takt_bpe_is_control(bpe, token) ||
                   token == tables->header->markers.unknown);
    }
    if (status == TAKT_OK && keeps_every_byte(tables))
        check_round_trip(&tables->header->rules, text, decode(bpe, list));
}

static void use_tables(takt_text block, takt_text text, takt_arena *arena) {
    takt_bpe *bpe = NULL;
    fuzz_must(takt_bpe_open(block, arena, &bpe, &fuzz_error));
    takt_bpe_tables tables;
    FUZZ_CHECK(takt_bpe_tables_are_sound(block) && takt_bpe_tables_place(&tables, block));
    encode(bpe, &tables, (takt_marked_text){text.bytes, NULL, false, text.size});
    encode(bpe, &tables, (takt_marked_text){text.bytes, NULL, true, text.size});
    takt_bpe_close(bpe);
}

/* Within what the plan would give it. */
static void build_and_use(const takt_source *source, takt_bpe_cost cost, takt_text text) {
    takt_budget budget = {.limit_bytes = cost.build_bytes};
    takt_arena arena = {.budget = &budget};
    takt_text block;
    const takt_status status = takt_bpe_build(source, &arena, &block, &fuzz_error);
    FUZZ_CHECK(status != TAKT_ERR_BUDGET);
    if (fuzz_ok(status)) {
        FUZZ_CHECK(block.size <= cost.table_bytes);
        takt_budget open_budget = {.limit_bytes = cost.open_bytes};
        takt_arena open_arena = {.budget = &open_budget};
        use_tables(block, text, &open_arena);
        takt_arena_release(&open_arena);
    }
    takt_arena_release(&arena);
    FUZZ_CHECK(takt_budget_free(&budget) == budget.limit_bytes);
}

static void read_as_language_model(takt_text text) {
    takt_source source;
    fuzz_must(takt_source_open(&source, fuzz_folder(), &fuzz_budget, &fuzz_error));
    takt_bpe_cost cost;
    if (fuzz_ok(takt_bpe_measure(&source, &cost, &fuzz_error)))
        build_and_use(&source, cost, text);
    takt_source_close(&source);
}

/* ---- WordPiece ---- */

/* Appends the letters and digits, in lower case. */
static void append_letters(char *letters, takt_text text) {
    letters += strlen(letters);
    for (size_t at = 0; at < text.size; at++)
        if (isalnum((uint8_t)text.bytes[at]))
            *letters++ = (char)tolower(text.bytes[at]);
}

static bool is_ascii(takt_text text) {
    for (size_t at = 0; at < text.size; at++)
        if ((uint8_t)text.bytes[at] > INT8_MAX)
            return false;
    return true;
}

/* Empty unless the file gives the id to one spelling alone, which is ASCII. */
static takt_text spelling_of(const json_t *root, takt_token token) {
    const json_t *added = json_object_get(root, "added_tokens");
    for (size_t i = 0; i < json_array_size(added); i++)
        if (json_integer_value(json_object_get(json_array_get(added, i), "id")) == token)
            return (takt_text){0};
    takt_text found = {0};
    size_t count = 0;
    const char *spelling = NULL;
    json_t *id = NULL;
    json_object_foreach(json_object_get(json_object_get(root, "model"), "vocab"), spelling, id) {
        if (json_integer_value(id) == token && count++ == 0)
            found = takt_text_of(spelling);
    }
    return count == 1 && is_ascii(found) ? found : (takt_text){0};
}

/* WordPiece drops spaces and case, so only the letters of a plain text can come back. The list
 * starts and ends with a marker. */
static void check_letters(const json_t *root, takt_text text, takt_token_list list) {
    const json_t *model = json_object_get(root, "model");
    if (!is_ascii(text) || !takt_json_member_is(model, "continuing_subword_prefix", "##"))
        return;
    char *before = fuzz_alloc(text.size + 1, 1);
    char *after = fuzz_alloc(list.count + 1, TAKT_MAX_TOKEN_BYTES);
    append_letters(before, text);
    for (size_t i = 1; i + 1 < list.count; i++) {
        const takt_text spelling = spelling_of(root, list.tokens[i]);
        if (!spelling.bytes || takt_text_equal(spelling, takt_json_member_text(model, "unk_token")))
            return;
        append_letters(after, spelling);
    }
    FUZZ_CHECK(strcmp(before, after) == 0);
}

static void encode_for_encoder(const takt_text_reader *reader, takt_text file, takt_text text) {
    takt_budget budget = {.limit_bytes = takt_text_reader_scratch_bytes(text.size)};
    takt_arena scratch = {.budget = &budget};
    takt_token_list list = list_for(text);
    const takt_status status = takt_text_reader_encode(reader, text, &scratch, &list, &fuzz_error);
    takt_arena_release(&scratch);
    FUZZ_CHECK(fuzz_ok(status) == fuzz_is_utf8(text) && list.count <= list.capacity);

    json_t *root = json_loadb(file.bytes, file.size, 0, NULL);
    const json_t *processor = json_object_get(root, "post_processor");
    if (status == TAKT_OK && reader->wordpiece &&
        takt_json_member_is(processor, "type", "BertProcessing"))
        check_letters(root, text, list);
    json_decref(root);
}

static void read_as_encoder(takt_text file, takt_text text) {
    takt_arena arena = {.budget = &fuzz_budget};
    takt_text_reader reader;
    if (fuzz_ok(takt_text_reader_open(&reader, fuzz_folder(), &arena, &fuzz_error)))
        encode_for_encoder(&reader, file, text);
    takt_text_reader_close(&reader);
    takt_arena_release(&arena);
}

void fuzz_one(const takt_text parts[FUZZ_PARTS]) {
    fuzz_write("tokenizer.json", parts[TOKENIZER]);
    if (takt_text_contains(parts[TOKENIZER], "\"cls\"") || random_below(&fuzz_random, 8) == 0) {
        read_as_encoder(parts[TOKENIZER], parts[TEXT]);
        return;
    }
    fuzz_write("tokenizer_config.json", parts[CONFIG]);
    fuzz_write("special_tokens_map.json", parts[SPECIAL_TOKENS]);
    fuzz_write("chat_template.json", parts[TEMPLATES]);
    read_as_language_model(parts[TEXT]);
}
