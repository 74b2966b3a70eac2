#include "onnx/text_reader.h"

#include "base/utf8.h"
#include "text/tokenizer_json.h"

/* The oldest files give no type, and are BPE if they have merges. */
static bool is_wordpiece(const json_t *model) {
    if (json_object_get(model, "type"))
        return takt_json_member_is(model, "type", "WordPiece");
    return json_object_get(model, "max_input_chars_per_word") != NULL;
}

/* BERT's and RoBERTa's own post-processors give each marker as a spelling and an id. */
static takt_status read_marker(const takt_vocabulary *vocabulary, const json_t *step,
                               const char *key, takt_token *marker, takt_error *error) {
    const json_t *id = json_array_get(json_object_get(step, key), 1);
    const json_int_t value = json_is_integer(id) ? json_integer_value(id) : -1;
    TAKT_TRY(takt_vocabulary_check_id(vocabulary, "an id in the post-processor", value, error));
    *marker = (takt_token)value;
    return TAKT_OK;
}

/* The language models' reader does most of it, once the file is put in their terms. */
static takt_status read_tokens(takt_vocabulary *vocabulary, json_t *root, takt_error *error) {
    json_t *model = json_object_get(root, "model");
    if (is_wordpiece(model))
        json_object_set_new(model, "merges", json_array());
    else
        TAKT_TRY(takt_tokenizer_json_read_rules(vocabulary, root, error));

    json_t *step = json_object_get(root, "post_processor");
    if (!takt_json_member_is(step, "type", "BertProcessing") &&
        !takt_json_member_is(step, "type", "RobertaProcessing"))
        return takt_tokenizer_json_read_tokens(vocabulary, root, NULL, error);

    json_incref(step);
    json_object_del(root, "post_processor");
    takt_status status = takt_tokenizer_json_read_tokens(vocabulary, root, NULL, error);
    if (status == TAKT_OK)
        status = read_marker(vocabulary, step, "cls", &vocabulary->markers.start, error);
    if (status == TAKT_OK)
        status = read_marker(vocabulary, step, "sep", &vocabulary->markers.end, error);
    json_decref(step);
    return status;
}

static takt_status build(takt_text_reader *reader, takt_vocabulary *vocabulary, takt_arena *arena,
                         takt_error *error) {
    takt_json *document = &vocabulary->documents[TAKT_DOCUMENT_TOKENIZER];
    TAKT_TRY(takt_json_load(document, vocabulary->path, arena->budget, error));
    TAKT_TRY(read_tokens(vocabulary, document->root, error));
    for (size_t token = 0; token < vocabulary->token_count; token++)
        if (vocabulary->spellings[token].size > TAKT_MAX_TOKEN_BYTES)
            return takt_fail(error, TAKT_ERR_LIMIT,
                             "%s: a token has %zu bytes, and the limit is %d", vocabulary->path,
                             vocabulary->spellings[token].size, TAKT_MAX_TOKEN_BYTES);

    const bool cuts_words = is_wordpiece(json_object_get(document->root, "model"));
    if (cuts_words && vocabulary->second_start != TAKT_NO_TOKEN)
        return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                         "%s: its post-processor puts two tokens before a text", vocabulary->path);
    if (cuts_words)
        return takt_wordpiece_build(vocabulary, document->root, arena, &reader->wordpiece, error);
    takt_text tables;
    TAKT_TRY(takt_vocabulary_build(vocabulary, arena, &tables, error));
    return takt_bpe_open(tables, arena, &reader->bpe, error);
}

takt_status takt_text_reader_open(takt_text_reader *reader, const char *folder, takt_arena *arena,
                                  takt_error *error) {
    *reader = (takt_text_reader){0};
    takt_path path;
    TAKT_TRY(takt_path_format(&path, error, "%s/tokenizer.json", folder));
    takt_vocabulary vocabulary = {
        .path = path.text,
        .markers = {.start = TAKT_NO_TOKEN, .end = TAKT_NO_TOKEN, .unknown = TAKT_NO_TOKEN},
        .second_start = TAKT_NO_TOKEN,
        .arena = {.budget = arena->budget},
    };
    const takt_status status = build(reader, &vocabulary, arena, error);
    takt_vocabulary_free(&vocabulary);
    return status;
}

void takt_text_reader_close(takt_text_reader *reader) {
    if (reader->bpe)
        takt_bpe_close(reader->bpe);
    *reader = (takt_text_reader){0};
}

size_t takt_text_reader_scratch_bytes(size_t text_bytes) {
    /* BPE's merging is the greediest, with a buffer that grows as the pieces do. */
    return 2 * (size_t)TAKT_ARENA_CHUNK_BYTES + 64 * text_bytes;
}

takt_status takt_text_reader_encode(const takt_text_reader *reader, takt_text text,
                                    takt_arena *scratch, takt_token_list *list, takt_error *error) {
    if (reader->bpe) {
        const takt_marked_text untrusted = {.bytes = text.bytes, .size = text.size};
        return takt_bpe_encode(reader->bpe, untrusted, true, scratch, list, error);
    }
    const size_t valid_bytes = takt_utf8_valid_bytes(text);
    if (valid_bytes < text.size)
        return takt_fail(error, TAKT_ERR_ARGUMENT,
                         "the text is not valid UTF-8: byte 0x%02X at offset %zu",
                         (uint8_t)text.bytes[valid_bytes], valid_bytes);
    if (!takt_wordpiece_encode(reader->wordpiece, text, scratch, list))
        return takt_fail_memory(error, "tokenizing the text");
    return TAKT_OK;
}
