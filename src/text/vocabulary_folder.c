/* Reads a vocabulary from a Hugging Face folder: tokenizer.json, and the files beside it that name
 * special tokens and hold the chat template. */
#include "base/text_file.h"
#include "text/tokenizer_json.h"

static const char *const document_names[TAKT_DOCUMENT_COUNT] = {
    [TAKT_DOCUMENT_TOKENIZER] = "tokenizer.json",
    [TAKT_DOCUMENT_TOKENIZER_CONFIG] = "tokenizer_config.json",
    [TAKT_DOCUMENT_SPECIAL_TOKENS] = "special_tokens_map.json",
    [TAKT_DOCUMENT_CHAT_TEMPLATE] = "chat_template.json",
    [TAKT_DOCUMENT_PROCESSOR_CONFIG] = "processor_config.json",
    [TAKT_DOCUMENT_GENERATION_CONFIG] = "generation_config.json",
    [TAKT_DOCUMENT_CONFIG] = "config.json",
};

static takt_status find_tokenizer(const char *folder, takt_path *path, takt_error *error) {
    const char *name = document_names[TAKT_DOCUMENT_TOKENIZER];
    TAKT_TRY(takt_path_format(path, error, "%s/%s", folder, name));
    if (!takt_path_is_absent(path->text))
        return TAKT_OK;
    return takt_fail(error, TAKT_ERR_FORMAT, "%s has no %s", folder, name);
}

static takt_status template_path(const char *folder, takt_path *path, takt_error *error) {
    return takt_path_format(path, error, "%s/chat_template.jinja", folder);
}

static void count_document(takt_vocabulary_bounds *bounds, takt_document document,
                           const takt_json_census *census) {
    bounds->read_bytes += takt_json_load_bytes(census);
    if (document == TAKT_DOCUMENT_TOKENIZER || document == TAKT_DOCUMENT_TOKENIZER_CONFIG) {
        /* A token is a member of the vocabulary, or an object with members of its own. */
        bounds->tokens += census->members + census->objects;
        bounds->token_bytes += census->string_bytes;
        bounds->added_tokens += census->objects;
    }
    if (document == TAKT_DOCUMENT_TOKENIZER)
        bounds->merges = census->strings - takt_min(census->strings, census->members);
    if (document == TAKT_DOCUMENT_TOKENIZER_CONFIG || document == TAKT_DOCUMENT_CHAT_TEMPLATE ||
        document == TAKT_DOCUMENT_PROCESSOR_CONFIG)
        bounds->template_bytes = takt_max(bounds->template_bytes, census->string_bytes);
}

takt_status takt_vocabulary_measure_folder(const char *folder, takt_vocabulary_bounds *bounds,
                                           takt_error *error) {
    takt_path path;
    TAKT_TRY(find_tokenizer(folder, &path, error));
    for (takt_document document = 0; document < TAKT_DOCUMENT_COUNT; document++) {
        TAKT_TRY(takt_path_format(&path, error, "%s/%s", folder, document_names[document]));
        if (takt_path_is_absent(path.text))
            continue;
        takt_json_census census;
        TAKT_TRY(takt_json_census_file(path.text, &census, error));
        count_document(bounds, document, &census);
    }
    bounds->read_bytes += bounds->tokens * sizeof(takt_text);

    TAKT_TRY(template_path(folder, &path, error));
    if (!takt_path_is_absent(path.text)) {
        takt_file file;
        TAKT_TRY(takt_file_open(&file, path.text, error));
        const size_t file_bytes = takt_min(file.size, TAKT_MAX_TOKENIZER_VALUE_BYTES);
        bounds->template_bytes = takt_max(bounds->template_bytes, file_bytes);
        bounds->read_bytes += file_bytes;
        takt_file_close(&file);
    }
    return TAKT_OK;
}

static const json_t *member_of(const takt_vocabulary *vocabulary, takt_document document,
                               const char *key) {
    return json_object_get(vocabulary->documents[document].root, key);
}

/* As in `transformers`, the older special_tokens_map.json gives way only to a config that lists
 * the added tokens itself. */
static void read_roles(takt_vocabulary *vocabulary, bool config_first) {
    for (size_t role = 0; role < TAKT_ROLE_COUNT; role++) {
        const char *key = takt_role_names[role].constant;
        const json_t *configured = member_of(vocabulary, TAKT_DOCUMENT_TOKENIZER_CONFIG, key);
        const json_t *mapped = member_of(vocabulary, TAKT_DOCUMENT_SPECIAL_TOKENS, key);
        const json_t *token = !mapped || (configured && config_first) ? configured : mapped;
        vocabulary->roles[role] =
            json_is_object(token) ? takt_json_member_text(token, "content") : takt_json_text(token);
    }
}

static takt_status end_turn_at(takt_vocabulary *vocabulary, const json_t *id, takt_error *error) {
    if (!json_is_integer(id))
        return takt_fail(error, TAKT_ERR_FORMAT, "%s: the model's eos_token_id is not an integer",
                         vocabulary->path);
    const json_int_t token = json_integer_value(id);
    TAKT_TRY(takt_vocabulary_check_id(vocabulary, "the model's eos_token_id", token, error));
    vocabulary->flags[token] |= TAKT_TOKEN_ENDS_TURN;
    return TAKT_OK;
}

static takt_status read_turn_endings(takt_vocabulary *vocabulary, takt_document document,
                                     takt_error *error) {
    const json_t *ids = member_of(vocabulary, document, "eos_token_id");
    /* A model that also takes pictures describes its text model one level down. */
    if (!takt_json_is_set(ids))
        ids = json_object_get(member_of(vocabulary, document, "text_config"), "eos_token_id");
    if (!json_is_array(ids))
        return takt_json_is_set(ids) ? end_turn_at(vocabulary, ids, error) : TAKT_OK;
    for (size_t i = 0; i < json_array_size(ids); i++)
        TAKT_TRY(end_turn_at(vocabulary, json_array_get(ids, i), error));
    return TAKT_OK;
}

/* A template is a string, or the one named "default" in a list. */
static takt_text template_in(const takt_vocabulary *vocabulary, takt_document document) {
    const json_t *templates = member_of(vocabulary, document, "chat_template");
    for (size_t i = 0; i < json_array_size(templates); i++) {
        const json_t *named = json_array_get(templates, i);
        if (takt_json_member_is(named, "name", "default"))
            return takt_json_member_text(named, "template");
    }
    return takt_json_text(templates);
}

/* A processor prefers these two files to chat_template.jinja. Without a processor it is empty. */
static takt_status read_processors_template(takt_vocabulary *vocabulary, const char *folder,
                                            takt_error *error) {
    takt_path path;
    TAKT_TRY(takt_path_format(&path, error, "%s/preprocessor_config.json", folder));
    if (!vocabulary->documents[TAKT_DOCUMENT_PROCESSOR_CONFIG].root &&
        takt_path_is_absent(path.text))
        return TAKT_OK;
    vocabulary->chat_template = template_in(vocabulary, TAKT_DOCUMENT_PROCESSOR_CONFIG);
    if (vocabulary->chat_template.size == 0)
        vocabulary->chat_template = template_in(vocabulary, TAKT_DOCUMENT_CHAT_TEMPLATE);
    return TAKT_OK;
}

static takt_status read_chat_template(takt_vocabulary *vocabulary, const char *folder,
                                      takt_error *error) {
    TAKT_TRY(read_processors_template(vocabulary, folder, error));
    if (vocabulary->chat_template.size > 0)
        return TAKT_OK;
    takt_path path;
    TAKT_TRY(template_path(folder, &path, error));
    if (!takt_path_is_absent(path.text))
        return takt_read_text_file(path.text, TAKT_MAX_TOKENIZER_VALUE_BYTES, &vocabulary->arena,
                                   &vocabulary->chat_template, error);
    vocabulary->chat_template = template_in(vocabulary, TAKT_DOCUMENT_TOKENIZER_CONFIG);
    if (vocabulary->chat_template.size == 0)
        vocabulary->chat_template = template_in(vocabulary, TAKT_DOCUMENT_CHAT_TEMPLATE);
    return TAKT_OK;
}

/* Gemma 3's text models share their tokenizer with those that take pictures, but have no embedding
 * for its last token. */
static void drop_unembedded_picture_token(takt_vocabulary *vocabulary) {
    const size_t last = vocabulary->token_count - 1;
    const json_t *embedded = member_of(vocabulary, TAKT_DOCUMENT_CONFIG, "vocab_size");
    const takt_bpe_markers markers = vocabulary->markers;
    const takt_token token = (takt_token)last;
    const bool is_marker = token == markers.start || token == vocabulary->second_start ||
                           token == markers.end || token == markers.unknown;
    if (json_integer_value(embedded) == (json_int_t)last && !is_marker &&
        !(vocabulary->flags[last] & TAKT_TOKEN_IN_MODEL) &&
        takt_text_is(vocabulary->spellings[last], "<image_soft_token>"))
        vocabulary->token_count = last;
}

takt_status takt_vocabulary_read_folder(takt_vocabulary *vocabulary, const char *folder,
                                        takt_error *error) {
    takt_path path;
    TAKT_TRY(find_tokenizer(folder, &path, error));
    vocabulary->path = takt_arena_copy(&vocabulary->arena, takt_text_of(path.text));
    if (!vocabulary->path)
        return takt_fail_vocabulary_memory(error);
    for (size_t i = 0; i < TAKT_DOCUMENT_COUNT; i++)
        TAKT_TRY(takt_json_load_optional(&vocabulary->documents[i], folder, document_names[i],
                                         vocabulary->arena.budget, error));

    const json_t *root = vocabulary->documents[TAKT_DOCUMENT_TOKENIZER].root;
    const json_t *more_added =
        member_of(vocabulary, TAKT_DOCUMENT_TOKENIZER_CONFIG, "added_tokens_decoder");
    TAKT_TRY(takt_tokenizer_json_read_rules(vocabulary, root, error));
    TAKT_TRY(takt_tokenizer_json_read_tokens(vocabulary, root, more_added, error));
    drop_unembedded_picture_token(vocabulary);
    read_roles(vocabulary, more_added != NULL);

    const takt_token eos = takt_vocabulary_find(vocabulary, vocabulary->roles[TAKT_ROLE_EOS]);
    if (eos != TAKT_NO_TOKEN)
        vocabulary->flags[eos] |= TAKT_TOKEN_ENDS_TURN;
    TAKT_TRY(read_turn_endings(vocabulary, TAKT_DOCUMENT_GENERATION_CONFIG, error));
    TAKT_TRY(read_turn_endings(vocabulary, TAKT_DOCUMENT_CONFIG, error));
    return read_chat_template(vocabulary, folder, error);
}
