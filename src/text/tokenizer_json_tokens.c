#include "text/tokenizer_json.h"

#include <stdio.h>

static takt_status read_model_tokens(takt_vocabulary *vocabulary, takt_text *spellings, json_t *ids,
                                     takt_error *error) {
    vocabulary->token_count = json_object_size(ids);
    for (void *at = json_object_iter(ids); at; at = json_object_iter_next(ids, at)) {
        const takt_text spelling = {json_object_iter_key(at), json_object_iter_key_len(at)};
        const json_t *value = json_object_iter_value(at);
        const size_t id = (size_t)json_integer_value(value);
        if (!json_is_integer(value) || id >= vocabulary->token_count)
            return takt_fail(error, TAKT_ERR_FORMAT, "%s: the id of \"%.*s\" is not from 0 to %zu",
                             vocabulary->path, TAKT_SHOWN(spelling), vocabulary->token_count - 1);
        if (vocabulary->flags[id] != 0)
            return takt_fail(error, TAKT_ERR_FORMAT, "%s: two tokens have the id %zu",
                             vocabulary->path, id);
        spellings[id] = spelling;
        vocabulary->flags[id] = TAKT_TOKEN_IN_MODEL;
    }
    return TAKT_OK;
}

static uint8_t added_flags(const json_t *entry) {
    static const struct {
        const char *key;
        uint8_t flag;
    } options[] = {
        {"special", TAKT_TOKEN_CONTROL},        {"normalized", TAKT_TOKEN_NORMALIZED},
        {"lstrip", TAKT_TOKEN_STRIP_LEFT},      {"rstrip", TAKT_TOKEN_STRIP_RIGHT},
        {"single_word", TAKT_TOKEN_WHOLE_WORD},
    };
    uint8_t flags = TAKT_TOKEN_ADDED;
    for (size_t i = 0; i < TAKT_COUNT(options); i++) {
        if (json_is_true(json_object_get(entry, options[i].key)))
            flags |= options[i].flag;
    }
    return flags;
}

/* `tokenizers` gives an added token the model's id for that spelling, or else the next free one,
 * whatever the file says. A file that says otherwise does not match its weights. */
static takt_status add_token(takt_vocabulary *vocabulary, takt_text *spellings, const json_t *ids,
                             const json_t *entry, int64_t stated_id, takt_error *error) {
    const takt_text spelling = takt_json_member_text(entry, "content");
    if (spelling.size == 0)
        return takt_fail(error, TAKT_ERR_FORMAT, "%s: an added token has no content",
                         vocabulary->path);
    const json_t *known = json_object_getn(ids, spelling.bytes, spelling.size);
    const size_t id = known ? (size_t)json_integer_value(known) : vocabulary->token_count;
    if (stated_id != (int64_t)id)
        return takt_fail(error, TAKT_ERR_FORMAT, "%s: the added token \"%.*s\" should have id %zu",
                         vocabulary->path, TAKT_SHOWN(spelling), id);
    if (!known)
        spellings[vocabulary->token_count++] = spelling;
    vocabulary->flags[id] = added_flags(entry) | (known ? TAKT_TOKEN_IN_MODEL : 0);
    return TAKT_OK;
}

static takt_status read_added_tokens(takt_vocabulary *vocabulary, takt_text *spellings,
                                     const json_t *ids, const json_t *added,
                                     const json_t *more_added, takt_error *error) {
    for (size_t i = 0; i < json_array_size(added); i++) {
        const json_t *entry = json_array_get(added, i);
        const json_t *id = json_object_get(entry, "id");
        const int64_t stated_id = json_is_integer(id) ? json_integer_value(id) : -1;
        TAKT_TRY(add_token(vocabulary, spellings, ids, entry, stated_id, error));
    }
    for (;;) {
        char key[24];
        (void)snprintf(key, sizeof key, "%zu", vocabulary->token_count);
        const json_t *entry = json_object_get(more_added, key);
        if (!entry)
            return TAKT_OK;
        const int64_t next_id = (int64_t)vocabulary->token_count;
        TAKT_TRY(add_token(vocabulary, spellings, ids, entry, next_id, error));
    }
}

static takt_status read_merges(takt_vocabulary *vocabulary, const json_t *merges,
                               takt_error *error) {
    for (size_t i = 0; i < json_array_size(merges); i++) {
        const json_t *merge = json_array_get(merges, i);
        const json_t *left = json_array_get(merge, 0);
        const json_t *right = json_array_get(merge, 1);
        if (json_array_size(merge) == 2 && json_is_string(left) && json_is_string(right))
            vocabulary->merges[vocabulary->merge_count++] =
                (takt_merge_spelling){takt_json_text(left), takt_json_text(right)};
        else
            TAKT_TRY(takt_vocabulary_add_merge(vocabulary, takt_json_text(merge), error));
    }
    return TAKT_OK;
}

static takt_status read_unknown(takt_vocabulary *vocabulary, const json_t *model,
                                takt_error *error) {
    const takt_text spelling = takt_json_member_text(model, "unk_token");
    vocabulary->markers.unknown = takt_vocabulary_find(vocabulary, spelling);
    if (spelling.size > 0 && vocabulary->markers.unknown == TAKT_NO_TOKEN)
        return takt_fail(error, TAKT_ERR_FORMAT, "%s: the unk_token \"%.*s\" is not a token",
                         vocabulary->path, TAKT_SHOWN(spelling));
    return TAKT_OK;
}

static takt_token *next_start(takt_vocabulary *vocabulary) {
    takt_token *first = &vocabulary->markers.start;
    return *first == TAKT_NO_TOKEN ? first : &vocabulary->second_start;
}

/* The template for one text is the text itself, with at most two tokens before and one after. */
static takt_status read_marker_template(takt_vocabulary *vocabulary, const json_t *step,
                                        takt_error *error) {
    const json_t *parts = json_object_get(step, "single");
    const json_t *tokens = json_object_get(step, "special_tokens");
    size_t text_count = 0;
    for (size_t i = 0; i < json_array_size(parts); i++) {
        const json_t *part = json_array_get(parts, i);
        if (json_object_get(part, "Sequence")) {
            text_count++;
            continue;
        }
        const takt_text name = takt_json_member_text(json_object_get(part, "SpecialToken"), "id");
        const json_t *ids = json_object_get(json_object_getn(tokens, name.bytes, name.size), "ids");
        const json_t *id = json_array_get(ids, 0);
        takt_token *marker = text_count ? &vocabulary->markers.end : next_start(vocabulary);
        if (json_array_size(ids) != 1 || !json_is_integer(id) || *marker != TAKT_NO_TOKEN)
            return takt_stage_refuse(vocabulary, "post-processor", step, error);
        TAKT_TRY(takt_vocabulary_check_id(vocabulary, "an id in the post-processor",
                                          json_integer_value(id), error));
        *marker = (takt_token)json_integer_value(id);
    }
    return text_count == 1 ? TAKT_OK : takt_stage_refuse(vocabulary, "post-processor", step, error);
}

static takt_status read_post_processor(takt_vocabulary *vocabulary, const json_t *stage,
                                       takt_error *error) {
    for (size_t i = 0; i < takt_stage_step_count(stage, "processors"); i++) {
        const json_t *step = takt_stage_step(stage, "processors", i);
        if (takt_json_member_is(step, "type", "TemplateProcessing"))
            TAKT_TRY(read_marker_template(vocabulary, step, error));
        else if (!takt_json_member_is(step, "type", "ByteLevel")) /* That one only moves offsets. */
            return takt_stage_refuse(vocabulary, "post-processor", step, error);
    }
    return TAKT_OK;
}

takt_status takt_tokenizer_json_read_tokens(takt_vocabulary *vocabulary, const json_t *root,
                                            const json_t *more_added, takt_error *error) {
    const json_t *model = json_object_get(root, "model");
    json_t *ids = json_object_get(model, "vocab");
    const json_t *merges = json_object_get(model, "merges");
    const json_t *added = json_object_get(root, "added_tokens");
    if (json_object_size(ids) == 0 || !json_is_array(merges))
        return takt_fail(error, TAKT_ERR_FORMAT, "%s: the model lacks its \"vocab\" or \"merges\"",
                         vocabulary->path);
    if (takt_json_is_set(added) && !json_is_array(added))
        return takt_fail(error, TAKT_ERR_FORMAT, "%s: \"added_tokens\" is not a list",
                         vocabulary->path);

    const size_t room =
        json_object_size(ids) + json_array_size(added) + json_object_size(more_added);
    TAKT_TRY(takt_vocabulary_reserve(vocabulary, room, json_array_size(merges), error));
    takt_text *spellings = takt_arena_alloc(&vocabulary->arena, room, sizeof *spellings);
    if (!spellings)
        return takt_fail_vocabulary_memory(error);
    vocabulary->spellings = spellings;

    TAKT_TRY(read_model_tokens(vocabulary, spellings, ids, error));
    TAKT_TRY(read_unknown(vocabulary, model, error));
    TAKT_TRY(read_added_tokens(vocabulary, spellings, ids, added, more_added, error));
    TAKT_TRY(read_merges(vocabulary, merges, error));
    return read_post_processor(vocabulary, json_object_get(root, "post_processor"), error);
}
