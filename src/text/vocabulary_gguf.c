/* Reads a vocabulary from the tokenizer.* values of a GGUF file. */
#include "text/vocabulary.h"

#include <math.h>

#include "text/gguf_keys.h"
#include "text/splitter.h"

#define ARCHITECTURE_KEY "general.architecture"

/* The values that are read into memory. */
static const char *const loaded_keys[] = {
    ARCHITECTURE_KEY,    TAKT_GGUF_MODEL_KEY,  TAKT_GGUF_PRE_KEY,    TAKT_GGUF_TOKENS_KEY,
    TAKT_GGUF_TYPES_KEY, TAKT_GGUF_SCORES_KEY, TAKT_GGUF_MERGES_KEY, TAKT_GGUF_TEMPLATE_KEY,
};

/* The official GGUF of BitNet b1.58 names no pre-tokenizer, and carries an earlier model's
 * template, which drops system messages and ends the text after the prompt. */
static const char bitnet_splitter[] = "llama-bpe";
static const char stale_bitnet_template_mark[] = "BITNETAssistant";
static const char bitnet_template[] =
    "{% for turn in messages %}"
    "{{ turn.role | capitalize }}: {{ turn.content | trim }}<|eot_id|>"
    "{% endfor %}"
    "{% if add_generation_prompt %}Assistant: {% endif %}";

static takt_status ask_if_bitnet(takt_vocabulary *vocabulary, const takt_gguf *gguf,
                                 bool *is_bitnet, takt_error *error) {
    takt_text name = takt_text_of("");
    TAKT_TRY(takt_gguf_get_string(gguf, ARCHITECTURE_KEY, &vocabulary->arena, &name, error));
    *is_bitnet = strncmp(name.bytes, "bitnet", strlen("bitnet")) == 0;
    return TAKT_OK;
}

/* An absent value is an empty one. */
static takt_gguf_value value_of(const takt_gguf *gguf, const char *key) {
    const takt_gguf_value *value = takt_gguf_find(gguf, key);
    return value ? *value : (takt_gguf_value){0};
}

static takt_status check_sizes(const takt_gguf *gguf, takt_error *error) {
    for (size_t i = 0; i < TAKT_COUNT(loaded_keys); i++) {
        const size_t size = value_of(gguf, loaded_keys[i]).size;
        if (size > TAKT_MAX_TOKENIZER_VALUE_BYTES)
            return takt_fail(error, TAKT_ERR_LIMIT, "%s: %s has %zu bytes, and the limit is %d",
                             gguf->file->path, loaded_keys[i], size,
                             TAKT_MAX_TOKENIZER_VALUE_BYTES);
    }
    return TAKT_OK;
}

static bool is_added_type(int32_t type) {
    return type == TAKT_GGUF_TOKEN_UNKNOWN || type == TAKT_GGUF_TOKEN_CONTROL ||
           type == TAKT_GGUF_TOKEN_USER_DEFINED;
}

static takt_status count_added_tokens(const takt_gguf *gguf, size_t *count, takt_error *error) {
    const takt_gguf_value types = value_of(gguf, TAKT_GGUF_TYPES_KEY);
    int32_t piece[4096];
    for (size_t offset = 0; offset < types.size; offset += sizeof piece) {
        const size_t size = takt_min(sizeof piece, types.size - offset);
        TAKT_TRY(takt_file_read(gguf->file, types.offset + offset, piece, size, error));
        for (size_t i = 0; i < size / sizeof *piece; i++)
            *count += is_added_type(piece[i]);
    }
    return TAKT_OK;
}

takt_status takt_vocabulary_measure_gguf(const takt_gguf *gguf, takt_vocabulary_bounds *bounds,
                                         takt_error *error) {
    TAKT_TRY(check_sizes(gguf, error));
    const takt_gguf_value tokens = value_of(gguf, TAKT_GGUF_TOKENS_KEY);
    bounds->tokens = tokens.count;
    bounds->token_bytes = tokens.size - takt_min(tokens.size, tokens.count * sizeof(uint64_t));
    bounds->merges = value_of(gguf, TAKT_GGUF_MERGES_KEY).count;
    bounds->template_bytes =
        takt_max(value_of(gguf, TAKT_GGUF_TEMPLATE_KEY).size, sizeof bitnet_template);
    bounds->read_bytes = (bounds->tokens + bounds->merges) * sizeof(takt_text);
    for (size_t i = 0; i < TAKT_COUNT(loaded_keys); i++)
        bounds->read_bytes += value_of(gguf, loaded_keys[i]).size;
    return count_added_tokens(gguf, &bounds->added_tokens, error);
}

static takt_status read_splitter(takt_vocabulary *vocabulary, const takt_gguf *gguf, bool is_bitnet,
                                 takt_error *error) {
    takt_text name = takt_text_of(is_bitnet ? bitnet_splitter : "");
    TAKT_TRY(takt_gguf_get_string(gguf, TAKT_GGUF_PRE_KEY, &vocabulary->arena, &name, error));
    if (name.size == 0)
        return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                         "%s does not name its pre-tokenizer in " TAKT_GGUF_PRE_KEY
                         "; convert it again",
                         vocabulary->path);
    for (size_t row = 0; row < TAKT_SPLITTER_COUNT; row++) {
        const takt_splitter *splitter = &takt_splitters[row];
        for (size_t i = 0; i < TAKT_COUNT(splitter->gguf_names); i++) {
            if (!takt_text_is(name, splitter->gguf_names[i]))
                continue;
            vocabulary->rules.splitter = (uint8_t)row;
            vocabulary->rules.nfc = splitter->nfc;
            vocabulary->rules.whole_pieces = splitter->whole_pieces;
            return takt_gguf_get_bool(gguf, TAKT_GGUF_WHOLE_PIECES_KEY,
                                      &vocabulary->rules.whole_pieces, error);
        }
    }
    return takt_fail(error, TAKT_ERR_UNSUPPORTED, "%s: the pre-tokenizer \"%.*s\" is not supported",
                     vocabulary->path, TAKT_SHOWN(name));
}

static takt_status refuse_if_set(const takt_gguf *gguf, const char *key, takt_error *error) {
    const takt_gguf_value value = value_of(gguf, key);
    if (value.integer == 0 && value.count == 0)
        return TAKT_OK;
    return takt_fail(error, TAKT_ERR_UNSUPPORTED, "%s: %s is not supported in such a tokenizer",
                     gguf->file->path, key);
}

static takt_status read_rules(takt_vocabulary *vocabulary, const takt_gguf *gguf, bool is_bitnet,
                              takt_error *error) {
    takt_text model = {0};
    TAKT_TRY(takt_gguf_get_string(gguf, TAKT_GGUF_MODEL_KEY, &vocabulary->arena, &model, error));
    if (model.size == 0)
        return takt_fail(error, TAKT_ERR_FORMAT,
                         "%s has no tokenizer: " TAKT_GGUF_MODEL_KEY " is missing",
                         vocabulary->path);
    if (takt_text_is(model, "gpt2")) {
        vocabulary->rules.byte_level = true;
        TAKT_TRY(read_splitter(vocabulary, gguf, is_bitnet, error));
        TAKT_TRY(refuse_if_set(gguf, TAKT_GGUF_SPACE_PREFIX_KEY, error));
    } else if (takt_text_is(model, "llama")) {
        vocabulary->rules = (takt_bpe_rules){
            .prepend_mark = true,
            .mark_spaces = true,
            .scored = true,
            .byte_fallback = true,
            .fuse_unknown = true,
        };
        TAKT_TRY(takt_gguf_get_bool(gguf, TAKT_GGUF_SPACE_PREFIX_KEY,
                                    &vocabulary->rules.prepend_mark, error));
    } else {
        return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                         "%s: the tokenizer model \"%.*s\" is not supported", vocabulary->path,
                         TAKT_SHOWN(model));
    }
    TAKT_TRY(refuse_if_set(gguf, "tokenizer.ggml.remove_extra_whitespaces", error));
    return refuse_if_set(gguf, "tokenizer.ggml.precompiled_charsmap", error);
}

/* Reads an array that has one number for each token. */
static takt_status read_numbers(takt_vocabulary *vocabulary, const takt_gguf *gguf, const char *key,
                                takt_gguf_type type, const void **items, takt_error *error) {
    size_t count = 0;
    TAKT_TRY(takt_gguf_get_numbers(gguf, key, type, &vocabulary->arena, items, &count, error));
    if (*items && count == vocabulary->token_count)
        return TAKT_OK;
    return takt_fail(error, TAKT_ERR_FORMAT, "%s has %zu tokens, but %s has %zu items",
                     vocabulary->path, vocabulary->token_count, key, count);
}

static bool is_printable_ascii(takt_text text) {
    for (size_t i = 0; i < text.size; i++) {
        if (text.bytes[i] < '!' || text.bytes[i] > '~')
            return false;
    }
    return true;
}

/* Some converters mark these as user-defined, which would let a user write them. */
static bool is_always_control(takt_text spelling) {
    return takt_spelling_ends_turn(spelling) || takt_text_is(spelling, "<start_of_turn>") ||
           takt_text_is(spelling, "<start_of_image>") || takt_text_is(spelling, "<end_of_image>");
}

static uint8_t flags_of(const takt_bpe_rules *rules, int32_t type, takt_text spelling) {
    if (!is_added_type(type))
        return type == TAKT_GGUF_TOKEN_UNUSED ? 0 : TAKT_TOKEN_IN_MODEL;
    uint8_t flags = TAKT_TOKEN_ADDED;
    /* An added token is stored as plain text, which only for these is a byte-level spelling too. */
    if (!rules->byte_level || is_printable_ascii(spelling))
        flags |= TAKT_TOKEN_IN_MODEL;
    if (type != TAKT_GGUF_TOKEN_USER_DEFINED || is_always_control(spelling))
        flags |= TAKT_TOKEN_CONTROL;
    return flags;
}

static takt_status read_types(takt_vocabulary *vocabulary, const takt_gguf *gguf,
                              takt_error *error) {
    const void *items = NULL;
    TAKT_TRY(read_numbers(vocabulary, gguf, TAKT_GGUF_TYPES_KEY, TAKT_GGUF_I32, &items, error));
    const int32_t *types = items;
    for (size_t id = 0; id < vocabulary->token_count; id++) {
        if (types[id] < TAKT_GGUF_TOKEN_NORMAL || types[id] > TAKT_GGUF_TOKEN_BYTE)
            return takt_fail(error, TAKT_ERR_FORMAT, "%s: token %zu has the unknown type %d",
                             vocabulary->path, id, types[id]);
        vocabulary->flags[id] = flags_of(&vocabulary->rules, types[id], vocabulary->spellings[id]);
    }
    return TAKT_OK;
}

static takt_status read_scores(takt_vocabulary *vocabulary, const takt_gguf *gguf,
                               takt_error *error) {
    const void *items = NULL;
    TAKT_TRY(read_numbers(vocabulary, gguf, TAKT_GGUF_SCORES_KEY, TAKT_GGUF_F32, &items, error));
    vocabulary->scores = items;
    for (size_t id = 0; id < vocabulary->token_count; id++) {
        if (isnan(vocabulary->scores[id]))
            return takt_fail(error, TAKT_ERR_FORMAT, "%s: the score of token %zu is not a number",
                             vocabulary->path, id);
    }
    return TAKT_OK;
}

static takt_status read_merges(takt_vocabulary *vocabulary, const takt_gguf *gguf,
                               takt_error *error) {
    if (!takt_gguf_find(gguf, TAKT_GGUF_MERGES_KEY))
        return takt_fail(error, TAKT_ERR_FORMAT, "%s lacks " TAKT_GGUF_MERGES_KEY,
                         vocabulary->path);
    const takt_text *pairs = NULL;
    size_t count = 0;
    TAKT_TRY(takt_gguf_get_strings(gguf, TAKT_GGUF_MERGES_KEY, &vocabulary->arena, &pairs, &count,
                                   error));
    for (size_t i = 0; i < count; i++)
        TAKT_TRY(takt_vocabulary_add_merge(vocabulary, pairs[i], error));
    return TAKT_OK;
}

/* Leaves `token` as it is if the key is absent. */
static takt_status read_id(const takt_vocabulary *vocabulary, const takt_gguf *gguf,
                           const char *key, takt_token *token, takt_error *error) {
    int64_t id = *token;
    TAKT_TRY(takt_gguf_get_integer(gguf, key, &id, error));
    /* Converters write "none" as -1, signed or not. */
    if (id == -1 || id == UINT32_MAX)
        id = TAKT_NO_TOKEN;
    else
        TAKT_TRY(takt_vocabulary_check_id(vocabulary, key, id, error));
    *token = (takt_token)id;
    return TAKT_OK;
}

static takt_status read_marker(const takt_gguf *gguf, const char *key, bool by_default,
                               takt_token token, takt_token *marker, takt_error *error) {
    bool wanted = by_default && token != TAKT_NO_TOKEN;
    TAKT_TRY(takt_gguf_get_bool(gguf, key, &wanted, error));
    if (wanted && token == TAKT_NO_TOKEN)
        return takt_fail(error, TAKT_ERR_FORMAT, "%s sets %s, but names no such token",
                         gguf->file->path, key);
    *marker = wanted ? token : TAKT_NO_TOKEN;
    return TAKT_OK;
}

static takt_status read_turn_endings(takt_vocabulary *vocabulary, const takt_gguf *gguf,
                                     takt_token eos, takt_error *error) {
    takt_token endings[] = {eos, TAKT_NO_TOKEN, TAKT_NO_TOKEN};
    TAKT_TRY(read_id(vocabulary, gguf, TAKT_GGUF_EOT_KEY, &endings[1], error));
    TAKT_TRY(read_id(vocabulary, gguf, TAKT_GGUF_EOM_KEY, &endings[2], error));
    for (size_t i = 0; i < TAKT_COUNT(endings); i++) {
        if (endings[i] != TAKT_NO_TOKEN)
            vocabulary->flags[endings[i]] |= TAKT_TOKEN_ENDS_TURN;
    }
    return TAKT_OK;
}

static takt_status read_roles(takt_vocabulary *vocabulary, const takt_gguf *gguf,
                              takt_error *error) {
    static const takt_token sentencepiece_defaults[TAKT_ROLE_COUNT] = {
        [TAKT_ROLE_UNK] = 0,
        [TAKT_ROLE_BOS] = 1,
        [TAKT_ROLE_EOS] = 2,
        [TAKT_ROLE_PAD] = TAKT_NO_TOKEN,
    };
    const takt_bpe_rules *rules = &vocabulary->rules;
    takt_token ids[TAKT_ROLE_COUNT];
    for (size_t role = 0; role < TAKT_ROLE_COUNT; role++) {
        ids[role] = rules->byte_level ? TAKT_NO_TOKEN : sentencepiece_defaults[role];
        TAKT_TRY(read_id(vocabulary, gguf, takt_role_names[role].gguf_key, &ids[role], error));
        if (ids[role] != TAKT_NO_TOKEN)
            vocabulary->roles[role] = vocabulary->spellings[ids[role]];
    }

    takt_bpe_markers *markers = &vocabulary->markers;
    if (!rules->byte_level)
        markers->unknown = ids[TAKT_ROLE_UNK];
    const bool starts = !rules->byte_level || takt_splitters[rules->splitter].start_marker;
    TAKT_TRY(read_marker(gguf, TAKT_GGUF_ADD_BOS_KEY, starts, ids[TAKT_ROLE_BOS], &markers->start,
                         error));
    TAKT_TRY(
        read_marker(gguf, TAKT_GGUF_ADD_EOS_KEY, false, ids[TAKT_ROLE_EOS], &markers->end, error));
    TAKT_TRY(read_id(vocabulary, gguf, TAKT_GGUF_FIRST_START_KEY, &markers->start, error));
    TAKT_TRY(
        read_id(vocabulary, gguf, TAKT_GGUF_SECOND_START_KEY, &vocabulary->second_start, error));
    return read_turn_endings(vocabulary, gguf, ids[TAKT_ROLE_EOS], error);
}

takt_status takt_vocabulary_read_gguf(takt_vocabulary *vocabulary, const takt_gguf *gguf,
                                      takt_error *error) {
    takt_arena *arena = &vocabulary->arena;
    TAKT_TRY(check_sizes(gguf, error));
    bool is_bitnet = false;
    TAKT_TRY(ask_if_bitnet(vocabulary, gguf, &is_bitnet, error));
    TAKT_TRY(read_rules(vocabulary, gguf, is_bitnet, error));
    TAKT_TRY(takt_vocabulary_reserve(vocabulary, value_of(gguf, TAKT_GGUF_TOKENS_KEY).count,
                                     value_of(gguf, TAKT_GGUF_MERGES_KEY).count, error));
    TAKT_TRY(takt_gguf_get_strings(gguf, TAKT_GGUF_TOKENS_KEY, arena, &vocabulary->spellings,
                                   &vocabulary->token_count, error));
    TAKT_TRY(read_types(vocabulary, gguf, error));
    TAKT_TRY(vocabulary->rules.scored ? read_scores(vocabulary, gguf, error)
                                      : read_merges(vocabulary, gguf, error));
    TAKT_TRY(read_roles(vocabulary, gguf, error));

    takt_text *template = &vocabulary->chat_template;
    TAKT_TRY(takt_gguf_get_string(gguf, TAKT_GGUF_TEMPLATE_KEY, arena, template, error));
    if (is_bitnet && (template->size == 0 || strstr(template->bytes, stale_bitnet_template_mark)))
        *template = takt_text_of(bitnet_template);
    return TAKT_OK;
}
