#include "text/tokenizer_json.h"

#include "text/splitter.h"

static bool has_type(const json_t *step, const char *type) {
    return takt_json_member_is(step, "type", type);
}

static bool flag_or(const json_t *object, const char *key, bool by_default) {
    const json_t *value = json_object_get(object, key);
    return json_is_boolean(value) ? json_is_true(value) : by_default;
}

static bool has_pattern(const json_t *step, const char *kind, const char *pattern) {
    return pattern && takt_json_member_is(json_object_get(step, "pattern"), kind, pattern);
}

takt_status takt_stage_refuse(const takt_vocabulary *vocabulary, const char *stage_name,
                              const json_t *step, takt_error *error) {
    const takt_text type = takt_json_member_text(step, "type");
    json_t *patterns = json_object_get(step, "pattern");
    const takt_text pattern = takt_json_text(json_object_iter_value(json_object_iter(patterns)));
    if (pattern.size > 0)
        return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                         "%s: the %s %.*s with the pattern \"%.*s\" is not supported",
                         vocabulary->path, stage_name, TAKT_SHOWN(type), TAKT_SHOWN(pattern));
    return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                     "%s: the %s \"%.*s\" is not supported as it is set", vocabulary->path,
                     stage_name, TAKT_SHOWN(type));
}

/* The three steps give the same text in any order. */
static bool accept_normalizer(takt_bpe_rules *rules, const json_t *step) {
    if (has_type(step, "NFC")) {
        rules->nfc = true;
        return true;
    }
    if (has_type(step, "Prepend") && !rules->prepend_mark) {
        rules->prepend_mark = true;
        return takt_json_member_is(step, "prepend", TAKT_SPACE_MARK);
    }
    if (has_type(step, "Replace")) {
        rules->mark_spaces = true;
        return has_pattern(step, "String", " ") &&
               takt_json_member_is(step, "content", TAKT_SPACE_MARK);
    }
    return false;
}

/* Accepts the step that comes before a ByteLevel, which then has to use its own pattern or not. */
static bool accept_splitter(takt_bpe_rules *rules, const json_t *step, bool then_gpt2) {
    if (has_type(step, "Digits")) {
        rules->splitter = TAKT_SPLITTER_SMOLLM;
        return then_gpt2 && flag_or(step, "individual_digits", false);
    }
    if (then_gpt2 || !has_type(step, "Split") || flag_or(step, "invert", false) ||
        !takt_json_member_is(step, "behavior", "Isolated"))
        return false;
    for (size_t row = 0; row < TAKT_SPLITTER_COUNT; row++) {
        if (has_pattern(step, "Regex", takt_splitters[row].json_pattern)) {
            rules->splitter = (uint8_t)row;
            return true;
        }
    }
    return false;
}

/* Returns the step that cannot be accepted, or NULL. `first` is NULL if `last` is alone. */
static const json_t *accept_byte_level(takt_bpe_rules *rules, const json_t *first,
                                       const json_t *last) {
    const bool uses_gpt2 = flag_or(last, "use_regex", true);
    const bool leads = flag_or(last, "add_prefix_space", true);
    rules->byte_level = true;
    rules->lead = leads ? TAKT_LEAD_ALWAYS : TAKT_LEAD_NEVER;
    if (rules->prepend_mark || rules->mark_spaces)
        return last;
    if (!first) {
        rules->splitter = TAKT_SPLITTER_GPT2;
        return uses_gpt2 ? NULL : last;
    }
    if (!accept_splitter(rules, first, uses_gpt2))
        return first;
    /* After another step, it would put a space before every piece. */
    return leads ? last : NULL;
}

static bool accept_metaspace(takt_bpe_rules *rules, const json_t *step) {
    const takt_text scheme = takt_json_member_text(step, "prepend_scheme");
    if (takt_text_is(scheme, "never") || !flag_or(step, "add_prefix_space", true))
        rules->lead = TAKT_LEAD_NEVER;
    else if (takt_text_is(scheme, "first"))
        rules->lead = TAKT_LEAD_FIRST;
    else if (takt_text_is(scheme, "always") || scheme.size == 0)
        rules->lead = TAKT_LEAD_ALWAYS;
    else
        return false;
    rules->split_at_spaces = flag_or(step, "split", true);
    return takt_json_member_is(step, "replacement", TAKT_SPACE_MARK);
}

static bool accept_sentencepiece(takt_bpe_rules *rules, const json_t *step) {
    if (has_type(step, "Metaspace"))
        return accept_metaspace(rules, step);
    /* Gemma splits at spaces, but only after its normaliser has replaced them all. */
    return has_type(step, "Split") && rules->mark_spaces && has_pattern(step, "String", " ") &&
           !flag_or(step, "invert", false);
}

static takt_status read_pre_tokenizer(takt_vocabulary *vocabulary, const json_t *stage,
                                      takt_error *error) {
    static const char steps_key[] = "pretokenizers";
    takt_bpe_rules *rules = &vocabulary->rules;
    const size_t count = takt_stage_step_count(stage, steps_key);
    if (count == 0 && rules->mark_spaces)
        return TAKT_OK;
    if (count == 0)
        return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                         "%s: BPE with no pre-tokenizer and no mark for spaces is not supported",
                         vocabulary->path);

    const json_t *first = takt_stage_step(stage, steps_key, 0);
    const json_t *last = takt_stage_step(stage, steps_key, count - 1);
    const json_t *refused = NULL;
    if (count <= 2 && has_type(last, "ByteLevel"))
        refused = accept_byte_level(rules, count == 2 ? first : NULL, last);
    else if (!accept_sentencepiece(rules, first))
        refused = first;
    else if (count > 1)
        refused = takt_stage_step(stage, steps_key, 1);
    return refused ? takt_stage_refuse(vocabulary, "pre-tokenizer", refused, error) : TAKT_OK;
}

/* The name of an option that we do not implement, or NULL. */
static const char *unsupported_option(const takt_bpe_rules *rules, const json_t *model) {
    if (json_number_value(json_object_get(model, "dropout")) != 0)
        return "dropout";
    if (takt_json_member_text(model, "continuing_subword_prefix").size > 0)
        return "continuing_subword_prefix";
    if (takt_json_member_text(model, "end_of_word_suffix").size > 0)
        return "end_of_word_suffix";
    if (rules->byte_level && rules->byte_fallback)
        return "byte_fallback";
    if (!rules->byte_level && rules->whole_pieces)
        return "ignore_merges";
    return NULL;
}

takt_status takt_tokenizer_json_read_rules(takt_vocabulary *vocabulary, const json_t *root,
                                           takt_error *error) {
    takt_bpe_rules *rules = &vocabulary->rules;
    const json_t *model = json_object_get(root, "model");
    if (!json_is_object(model))
        return takt_fail(error, TAKT_ERR_FORMAT, "%s has no \"model\"", vocabulary->path);
    /* The oldest files give no type, and are all BPE if they have merges. */
    const takt_text type = takt_json_member_text(model, "type");
    if (type.size > 0 && !takt_text_is(type, "BPE"))
        return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                         "%s: the tokenizer model \"%.*s\" is not supported", vocabulary->path,
                         TAKT_SHOWN(type));

    const json_t *normalizer = json_object_get(root, "normalizer");
    for (size_t i = 0; i < takt_stage_step_count(normalizer, "normalizers"); i++) {
        const json_t *step = takt_stage_step(normalizer, "normalizers", i);
        if (!accept_normalizer(rules, step))
            return takt_stage_refuse(vocabulary, "normalizer", step, error);
    }
    TAKT_TRY(read_pre_tokenizer(vocabulary, json_object_get(root, "pre_tokenizer"), error));

    rules->whole_pieces = flag_or(model, "ignore_merges", false);
    rules->byte_fallback = flag_or(model, "byte_fallback", false);
    rules->fuse_unknown = flag_or(model, "fuse_unk", false);
    const char *option = unsupported_option(rules, model);
    if (option)
        return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                         "%s: the BPE option %s is not supported in such a tokenizer",
                         vocabulary->path, option);
    return TAKT_OK;
}
