/* Reads tokenizer.json, the file of the `tokenizers` package, into a vocabulary. */
#ifndef TAKT_TEXT_TOKENIZER_JSON_H
#define TAKT_TEXT_TOKENIZER_JSON_H

#include "text/vocabulary.h"

/* The normaliser, the pre-tokenizer and the model's options. */
takt_status takt_tokenizer_json_read_rules(takt_vocabulary *vocabulary, const json_t *root,
                                           takt_error *error);

/* The tokens, merges and markers. `more_added` is NULL, or an object of added tokens by id, from
 * which those that follow the file's own are taken. */
takt_status takt_tokenizer_json_read_tokens(takt_vocabulary *vocabulary, const json_t *root,
                                            const json_t *more_added, takt_error *error);

/* A stage of the pipeline is absent, one step, or a Sequence that lists its steps under `key`. */
static inline size_t takt_stage_step_count(const json_t *stage, const char *key) {
    if (takt_json_member_is(stage, "type", "Sequence"))
        return json_array_size(json_object_get(stage, key));
    return takt_json_is_set(stage) ? 1 : 0;
}

static inline const json_t *takt_stage_step(const json_t *stage, const char *key, size_t index) {
    if (takt_json_member_is(stage, "type", "Sequence"))
        return json_array_get(json_object_get(stage, key), index);
    return stage;
}

/* Refuses a step by its type, and shows its pattern if it has one. */
takt_status takt_stage_refuse(const takt_vocabulary *vocabulary, const char *stage_name,
                              const json_t *step, takt_error *error);

#endif
