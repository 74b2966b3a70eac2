#include "cli/hub/selection.h"

#include <strings.h>

#include "base/json.h"
#include "base/split_name.h"
#include "cli/hub/names.h"

const char *const hub_optional_files[] = {
    "generation_config.json",  "tokenizer_config.json",
    "special_tokens_map.json", "chat_template.jinja",
    "chat_template.json",      "preprocessor_config.json",
    "processor_config.json",   NULL,
};

const char *const hub_pooling_files[] = {"modules.json", "1_Pooling/config.json", NULL};

static bool has(const hub_shelf *shelf, const char *file) {
    return json_object_get(shelf->files, file) != NULL;
}

static takt_status take(const hub_model *model, const hub_shelf *shelf, const char *file,
                        takt_error *error) {
    if (!hub_is_safe_path(file))
        return takt_fail(error, TAKT_ERR_FORMAT, "%s/%s names a file by an unsafe path: %s",
                         model->owner, model->name, file);
    if (!has(shelf, file))
        return takt_fail(error, TAKT_ERR_IO, "%s/%s has no file %s", model->owner, model->name,
                         file);
    return shelf->fetch ? shelf->fetch(shelf->user, file, error) : TAKT_OK;
}

/* ---- Hugging Face folders ---- */

static takt_status take_listed_shards(const hub_model *model, const hub_shelf *shelf,
                                      json_t *weight_map, takt_error *error) {
    if (json_object_size(weight_map) == 0)
        return takt_fail(error, TAKT_ERR_FORMAT, HUB_INDEX_FILE " has no weight_map");
    const char *tensor = NULL;
    json_t *shard = NULL;
    json_object_foreach(weight_map, tensor, shard) {
        if (!json_is_string(shard))
            return takt_fail(error, TAKT_ERR_FORMAT, HUB_INDEX_FILE " gives no file for %s",
                             tensor);
        TAKT_TRY(take(model, shelf, json_string_value(shard), error));
    }
    return TAKT_OK;
}

static takt_status take_shards(const hub_model *model, const hub_shelf *shelf, takt_error *error) {
    TAKT_TRY(take(model, shelf, HUB_INDEX_FILE, error));
    takt_budget budget = {.limit_bytes = 16 * TAKT_MIB};
    takt_json index;
    TAKT_TRY(takt_json_load_optional(&index, shelf->folder->text, HUB_INDEX_FILE, &budget, error));
    const takt_status status =
        take_listed_shards(model, shelf, json_object_get(index.root, "weight_map"), error);
    takt_json_free(&index);
    return status;
}

static takt_status take_present(const hub_model *model, const hub_shelf *shelf,
                                const char *const *files, takt_error *error) {
    for (const char *const *file = files; *file; file++)
        if (has(shelf, *file))
            TAKT_TRY(take(model, shelf, *file, error));
    return TAKT_OK;
}

static takt_status gather_folder(const hub_model *model, const hub_shelf *shelf, takt_path *path,
                                 takt_error *error) {
    TAKT_TRY(take(model, shelf, "config.json", error));
    TAKT_TRY(take_present(model, shelf, hub_optional_files, error));
    TAKT_TRY(take_present(model, shelf, hub_pooling_files, error));
    TAKT_TRY(take(model, shelf, "tokenizer.json", error));
    *path = *shelf->folder;

    if (model->tokenizer_only)
        return TAKT_OK;
    if (has(shelf, HUB_WEIGHTS_FILE))
        return take(model, shelf, HUB_WEIGHTS_FILE, error);
    return take_shards(model, shelf, error);
}

/* ---- ONNX ---- */

bool hub_describes_encoder(const char *folder) {
    takt_budget budget = {.limit_bytes = 16 * TAKT_MIB};
    takt_json config;
    takt_json_load_optional(&config, folder, "config.json", &budget, NULL);
    const takt_text type = takt_json_member_text(config.root, "model_type");
    const bool is_encoder = takt_text_contains(type, "bert") || takt_text_is(type, "mpnet") ||
                            takt_text_is(type, "electra");
    takt_json_free(&config);
    return is_encoder;
}

/* NULL unless the model is an ONNX one. Language models often come with such files too. */
static takt_status choose_onnx(const hub_model *model, const hub_shelf *shelf, const char **file,
                               takt_error *error) {
    *file = takt_ends_with(model->file, ".onnx") ? model->file : NULL;
    const char *usual = has(shelf, HUB_ONNX_FILE) ? HUB_ONNX_FILE : HUB_NESTED_ONNX_FILE;
    if (hub_names_a_file(model) || model->tokenizer_only || !has(shelf, usual) ||
        !has(shelf, "config.json"))
        return TAKT_OK;
    TAKT_TRY(take(model, shelf, "config.json", error));
    if (hub_describes_encoder(shelf->folder->text))
        *file = usual;
    return TAKT_OK;
}

static takt_status gather_onnx(const hub_model *model, const hub_shelf *shelf, const char *file,
                               takt_path *path, takt_error *error) {
    TAKT_TRY(take(model, shelf, "config.json", error));
    TAKT_TRY(take_present(model, shelf, hub_pooling_files, error));
    TAKT_TRY(take(model, shelf, "tokenizer.json", error));

    /* Weights that are kept outside the file have its name and a suffix, as in model.onnx_data. */
    const char *other = NULL;
    json_t *details = NULL;
    json_object_foreach(shelf->files, other, details) {
        if (strlen(other) > strlen(file) && strncmp(other, file, strlen(file)) == 0)
            TAKT_TRY(take(model, shelf, other, error));
    }
    TAKT_TRY(take(model, shelf, file, error));
    return takt_path_format(path, error, "%s/%s", shelf->folder->text, file);
}

/* ---- GGUF ---- */

/* True for the first file of a GGUF model of the type, or of any type if that is "". */
static bool is_gguf_model(const char *file, const char *type) {
    /* An mmproj file is a vision encoder that goes with a model. */
    if (!takt_ends_with(file, ".gguf") || strstr(file, "mmproj"))
        return false;
    const takt_split_name split = takt_split_name_of(file);
    const int stem_size =
        split.part_count ? split.stem_size : (int)(strlen(file) - strlen(".gguf"));
    const int type_at = stem_size - (int)strlen(type);
    if ((split.part_count && split.part != 1) || type_at < 0)
        return false;
    const bool whole_word = !*type || type_at == 0 || strchr("-_./", file[type_at - 1]);
    return whole_word && strncasecmp(file + type_at, type, strlen(type)) == 0;
}

typedef struct gguf_choices {
    size_t count;
    const char *last;
    char names[320]; /* As many as fit in a message. */
} gguf_choices;

static gguf_choices find_gguf_models(const hub_shelf *shelf, const char *type) {
    gguf_choices choices = {0};
    const char *file = NULL;
    json_t *details = NULL;
    json_object_foreach(shelf->files, file, details) {
        if (!is_gguf_model(file, type))
            continue;
        takt_append_name(choices.names, sizeof choices.names, file);
        choices.last = file;
        choices.count++;
    }
    if (strlen(choices.names) + 1 == sizeof choices.names)
        memcpy(choices.names + sizeof choices.names - sizeof "...", "...", sizeof "...");
    return choices;
}

static takt_status choose_gguf(const hub_model *model, const hub_shelf *shelf, const char **file,
                               takt_error *error) {
    const gguf_choices matches = find_gguf_models(shelf, model->type);
    *file = matches.last;
    if (matches.count == 1)
        return TAKT_OK;
    if (matches.count > 1)
        return takt_fail(error, TAKT_ERR_IO,
                         "%s/%s has %zu such GGUF models; add :TYPE or /FILE to choose from %s",
                         model->owner, model->name, matches.count, matches.names);

    const gguf_choices all = find_gguf_models(shelf, "");
    if (all.count > 0)
        return takt_fail(error, TAKT_ERR_IO, "%s/%s has no %s model, only %s", model->owner,
                         model->name, model->type, all.names);
    return takt_fail(error, TAKT_ERR_UNSUPPORTED, "%s/%s has no GGUF file%s", model->owner,
                     model->name, model->type[0] ? "" : " and no " HUB_WEIGHTS_FILE);
}

static takt_status gather_gguf(const hub_model *model, const hub_shelf *shelf, takt_path *path,
                               takt_error *error) {
    const char *file = model->file;
    if (!*file)
        TAKT_TRY(choose_gguf(model, shelf, &file, error));

    const size_t part_count = takt_split_name_of(file).part_count;
    if (part_count == 0)
        TAKT_TRY(take(model, shelf, file, error));
    for (size_t part = 1; part <= part_count; part++) {
        takt_path part_file;
        TAKT_TRY(takt_split_name_format(&part_file, file, part, part_count, error));
        TAKT_TRY(take(model, shelf, part_file.text, error));
    }
    return takt_path_format(path, error, "%s/%s", shelf->folder->text, file);
}

takt_status hub_gather(const hub_model *model, const hub_shelf *shelf, takt_path *path,
                       takt_error *error) {
    const char *onnx_file = NULL;
    TAKT_TRY(choose_onnx(model, shelf, &onnx_file, error));
    if (onnx_file)
        return gather_onnx(model, shelf, onnx_file, path, error);

    const bool has_weights = has(shelf, HUB_WEIGHTS_FILE) || has(shelf, HUB_INDEX_FILE);
    const bool has_tokenizer = has(shelf, "config.json") && has(shelf, "tokenizer.json");
    if (!hub_names_a_file(model) && (has_weights || (model->tokenizer_only && has_tokenizer)))
        return gather_folder(model, shelf, path, error);
    return gather_gguf(model, shelf, path, error);
}
