#include "cli/overwrite.h"

#include "base/split_name.h"
#include "cli/hub/selection.h"

static const char *const main_files[] = {
    "config.json", "tokenizer.json", HUB_INDEX_FILE, HUB_ONNX_FILE, HUB_NESTED_ONNX_FILE, NULL,
};

static bool is_entry(const char *path, const char *folder, const char *name) {
    takt_path entry;
    return takt_path_format(&entry, NULL, "%s/%s", folder, name) == TAKT_OK &&
           takt_path_is_same_file(path, entry.text);
}

static bool is_among(const char *path, const char *folder, const char *const *names) {
    for (; *names; names++)
        if (is_entry(path, folder, *names))
            return true;
    return false;
}

/* A folder may hold outputs too, so only the names that a model is read from count. */
static bool is_of_folder(const char *path, const char *folder) {
    const char *name = takt_path_name(path);
    return (takt_ends_with(name, ".safetensors") && is_entry(path, folder, name)) ||
           is_among(path, folder, main_files) || is_among(path, folder, hub_optional_files) ||
           is_among(path, folder, hub_pooling_files);
}

static bool is_other_part(const char *path, const char *input) {
    const size_t count = takt_split_name_of(input).part_count;
    takt_path part;
    return count > 0 &&
           takt_split_name_format(&part, input, takt_split_name_of(path).part, count, NULL) ==
               TAKT_OK &&
           takt_path_is_same_file(path, part.text);
}

bool cli_is_file_of(const char *path, const char *input) {
    return takt_path_is_same_file(path, input) || is_of_folder(path, input) ||
           is_other_part(path, input);
}

bool cli_would_replace(const char *output, const char *input) {
    const char *path = strcmp(input, "-") == 0 ? "/dev/stdin" : input;
    takt_path partial;
    return cli_is_file_of(output, path) ||
           (takt_path_format(&partial, NULL, "%s.partial", output) == TAKT_OK &&
            cli_is_file_of(partial.text, path));
}
