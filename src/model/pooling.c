#include "model/pooling.h"

#include "base/json.h"
#include "base/os.h"

static const struct {
    const char *flag;
    const char *name; /* Later versions write this as "pooling_mode", in place of the flags. */
    takt_pooling pooling;
} modes[] = {
    {"pooling_mode_lasttoken", "lasttoken", TAKT_POOLING_LAST},
    {"pooling_mode_mean_tokens", "mean", TAKT_POOLING_MEAN},
    {"pooling_mode_cls_token", "cls", TAKT_POOLING_FIRST},
};

static takt_pooling pooling_of(json_t *config) {
    size_t flag_count = 0;
    const char *key = NULL;
    const json_t *value = NULL;
    json_object_foreach(config, key, value) {
        flag_count += strstr(key, "pooling_mode_") == key && json_is_true(value);
    }
    const char *name = json_string_value(json_object_get(config, "pooling_mode"));
    for (size_t i = 0; i < TAKT_COUNT(modes); i++) {
        const bool is_flagged = json_is_true(json_object_get(config, modes[i].flag));
        if (name ? strcmp(name, modes[i].name) == 0 : is_flagged && flag_count == 1)
            return modes[i].pooling;
    }
    return TAKT_POOLING_NONE;
}

/* modules.json lists the stages. It is an array, and all that matters is whether one is dense. */
static takt_status has_dense_stage(const char *folder, takt_budget *budget, bool *found,
                                   takt_error *error) {
    takt_path path;
    TAKT_TRY(takt_path_format(&path, error, "%s/modules.json", folder));
    if (!takt_path_exists(path.text))
        return TAKT_OK;
    takt_arena arena = {.budget = budget};
    takt_text text = {0};
    const takt_status status = takt_read_text_file(path.text, 64 * TAKT_KIB, &arena, &text, error);
    *found = status == TAKT_OK && takt_text_contains(text, ".Dense\"");
    takt_arena_release(&arena);
    return status;
}

takt_status takt_pooling_read(const char *folder, takt_budget *budget, takt_pooling *pooling,
                              takt_error *error) {
    takt_json json;
    TAKT_TRY(takt_json_load_optional(&json, folder, "1_Pooling/config.json", budget, error));
    if (json.root)
        *pooling = pooling_of(json.root);
    takt_json_free(&json);

    bool is_dense = false;
    TAKT_TRY(has_dense_stage(folder, budget, &is_dense, error));
    if (is_dense)
        *pooling = TAKT_POOLING_NONE;
    return TAKT_OK;
}
