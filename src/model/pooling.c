#include "model/pooling.h"

#include "base/json.h"
#include "base/os.h"
#include "base/text_file.h"

/* A mode is a flag of its own in older files, and the value of "pooling_mode" in newer ones. */
static takt_pooling pooling_named(const char *name) {
    static const struct {
        const char *flag;
        const char *value;
        takt_pooling pooling;
    } modes[] = {
        {"pooling_mode_cls_token", "cls", TAKT_POOLING_FIRST},
        {"pooling_mode_mean_tokens", "mean", TAKT_POOLING_MEAN},
        {"pooling_mode_lasttoken", "lasttoken", TAKT_POOLING_LAST},
    };
    for (size_t i = 0; i < TAKT_COUNT(modes); i++)
        if (strcmp(name, modes[i].flag) == 0 || strcmp(name, modes[i].value) == 0)
            return modes[i].pooling;
    return TAKT_POOLING_NONE;
}

static takt_status read_mode(const char *folder, json_t *config, takt_pooling *pooling,
                             takt_error *error) {
    char asked[200] = "";
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(config, key, value) {
        if (strcmp(key, "pooling_mode") == 0 && json_is_string(value))
            takt_append_name(asked, sizeof asked, json_string_value(value));
        else if (strstr(key, "pooling_mode") == key && json_is_true(value))
            takt_append_name(asked, sizeof asked, key);
    }
    *pooling = pooling_named(asked);
    if (*pooling == TAKT_POOLING_NONE)
        return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                         "%s/1_Pooling/config.json asks for \"%s\", but takt pools by one of the "
                         "mean, the first token and the last",
                         folder, asked);
    return TAKT_OK;
}

/* Its weights are not in the model's own file, so our vectors would not be the model's. */
static takt_status refuse_dense_module(const char *folder, takt_budget *budget, takt_error *error) {
    takt_path path;
    TAKT_TRY(takt_path_format(&path, error, "%s/modules.json", folder));
    if (takt_path_is_absent(path.text))
        return TAKT_OK;
    takt_arena arena = {.budget = budget};
    takt_text modules;
    takt_status status = takt_read_text_file(path.text, TAKT_MIB, &arena, &modules, error);
    if (status == TAKT_OK && takt_text_contains(modules, ".Dense\""))
        status = takt_fail(error, TAKT_ERR_UNSUPPORTED,
                           "%s has a Dense module after the pooling; export the model to ONNX with "
                           "a sentence_embedding output",
                           path.text);
    takt_arena_release(&arena);
    return status;
}

takt_status takt_pooling_read(const char *folder, takt_budget *budget, takt_pooling *pooling,
                              takt_error *error) {
    TAKT_TRY(refuse_dense_module(folder, budget, error));
    takt_json config;
    TAKT_TRY(takt_json_load_optional(&config, folder, "1_Pooling/config.json", budget, error));
    const takt_status status =
        config.root ? read_mode(folder, config.root, pooling, error) : TAKT_OK;
    takt_json_free(&config);
    return status;
}
