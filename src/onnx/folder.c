#include "onnx/folder.h"

/* ---- Finding the files ---- */

static bool find_in(takt_path *path, const char *folder, const char *name) {
    return takt_path_format(path, NULL, "%s/%s", folder, name) == TAKT_OK &&
           takt_path_exists(path->text);
}

static takt_status find_model(takt_onnx_folder *folder, const char *path, takt_error *error) {
    TAKT_TRY(takt_path_format(&folder->path, error, "%s", path));
    if (find_in(&folder->model_path, path, "model.onnx") ||
        find_in(&folder->model_path, path, "onnx/model.onnx"))
        return TAKT_OK;
    return takt_fail(error, TAKT_ERR_IO, "%s has no model.onnx and no onnx/model.onnx", path);
}

/* By the path as it is spelled, since in the hub's cache a file is a link to elsewhere. */
static takt_status find_folder(takt_onnx_folder *folder, const char *path, takt_error *error) {
    takt_file file;
    TAKT_TRY(takt_file_open(&file, path, error));
    takt_file_close(&file);
    TAKT_TRY(takt_path_format(&folder->model_path, error, "%s", path));

    const int size = (int)(takt_path_name(path) - path);
    takt_path tokenizer;
    TAKT_TRY(takt_path_format(&folder->path, error, "%.*s.", size, path));
    if (find_in(&tokenizer, folder->path.text, "tokenizer.json"))
        return TAKT_OK;
    TAKT_TRY(takt_path_format(&folder->path, error, "%.*s..", size, path));
    if (find_in(&tokenizer, folder->path.text, "tokenizer.json"))
        return TAKT_OK;
    return takt_fail(error, TAKT_ERR_IO, "%s has no tokenizer.json beside it or one folder up",
                     path);
}

/* ---- Sizes ---- */

/* 0 for anything but a whole number from 1 to `most`. */
static size_t size_in(const json_t *object, const char *key, size_t most) {
    const json_int_t value = json_integer_value(json_object_get(object, key));
    return value > 0 && (size_t)value <= most ? (size_t)value : 0;
}

/* `other_key` is DistilBERT's name for it. */
static takt_status read_size(const takt_onnx_folder *folder, const char *key, const char *other_key,
                             size_t most, size_t *size, takt_error *error) {
    *size = size_in(folder->config.root, key, most);
    if (*size == 0)
        *size = size_in(folder->config.root, other_key, most);
    if (*size == 0)
        return takt_fail(error, TAKT_ERR_FORMAT,
                         "%s/config.json has no %s from 1 to %zu, by which to plan the memory",
                         folder->path.text, key, most);
    return TAKT_OK;
}

/* RoBERTa and its kin number a text's positions from 2. */
static size_t count_positions(const json_t *config) {
    const takt_text type = takt_json_member_text(config, "model_type");
    const bool skips = takt_text_contains(type, "roberta") || takt_text_is(type, "mpnet");
    const size_t positions = size_in(config, "max_position_embeddings", TAKT_MAX_CONTEXT);
    return skips && positions > 2 ? positions - 2 : positions;
}

takt_status takt_onnx_folder_open(takt_onnx_folder *folder, const char *path, takt_budget *budget,
                                  takt_error *error) {
    *folder = (takt_onnx_folder){0};
    TAKT_TRY(takt_path_is_folder(path) ? find_model(folder, path, error)
                                       : find_folder(folder, path, error));
    takt_path config_path;
    TAKT_TRY(takt_path_format(&config_path, error, "%s/config.json", folder->path.text));
    TAKT_TRY(takt_json_load(&folder->config, config_path.text, budget, error));

    folder->most_tokens = takt_min(count_positions(folder->config.root), TAKT_MAX_ENCODER_TOKENS);
    TAKT_TRY(read_size(folder, "hidden_size", "dim", TAKT_MAX_WIDTH, &folder->hidden_size, error));
    TAKT_TRY(read_size(folder, "intermediate_size", "hidden_dim", TAKT_MAX_WIDTH,
                       &folder->inner_size, error));
    return read_size(folder, "num_attention_heads", "n_heads", TAKT_MAX_HEADS, &folder->heads,
                     error);
}

void takt_onnx_folder_close(takt_onnx_folder *folder) {
    takt_json_free(&folder->config);
}

/* ---- Labels ---- */

takt_status takt_onnx_folder_read_labels(const takt_onnx_folder *folder, size_t count,
                                         takt_arena *arena, const char *const **labels,
                                         bool *are_independent, takt_error *error) {
    const json_t *config = folder->config.root;
    const json_t *names = json_object_get(config, "id2label");
    if (takt_json_member_is(config, "problem_type", "regression"))
        return takt_fail(error, TAKT_ERR_UNSUPPORTED, "%s is a regression, and has no labels",
                         folder->path.text);
    if (names && json_object_size(names) != count)
        return takt_fail(error, TAKT_ERR_FORMAT,
                         "%s/config.json has %zu labels in id2label, but the model scores %zu",
                         folder->path.text, json_object_size(names), count);
    *are_independent =
        count == 1 || takt_json_member_is(config, "problem_type", "multi_label_classification");

    const char **list = (const char **)takt_arena_alloc(arena, count, sizeof *list);
    *labels = list;
    for (size_t i = 0; i < count; i++) {
        /* `transformers` leaves out of the file the names that it would make up itself. */
        char made_up[32];
        (void)snprintf(made_up, sizeof made_up, "LABEL_%zu", i);
        const char *number = strchr(made_up, '_') + 1;
        const takt_text name = names ? takt_json_member_text(names, number) : takt_text_of(made_up);
        if (name.size == 0 || strlen(name.bytes) < name.size)
            return takt_fail(error, TAKT_ERR_FORMAT, "%s/config.json has no label %zu in id2label",
                             folder->path.text, i);
        const char *copy = takt_arena_copy(arena, name);
        if (!list || !copy)
            return takt_fail_memory(error, "reading the labels");
        list[i] = copy;
    }
    return TAKT_OK;
}
