#include "cli/serve/files.h"

#include <xxhash.h>

#include "base/json.h"
#include "bench/model_hash.h"
#include "cli/hub/hub.h"
#include "cli/progress.h"

/* Its options depend on this, so it has to be known before there is a plan. */
bool cli_is_speech_model(const char *path) {
    takt_budget budget = {.limit_bytes = 16 * TAKT_MIB};
    takt_json config = {0};
    if (takt_path_is_folder(path))
        takt_json_load_optional(&config, path, "config.json", &budget, NULL);
    const bool is_speech = takt_json_member_is(config.root, "model_type", "whisper");
    takt_json_free(&config);
    return is_speech;
}

takt_status cli_find_source(void *user, server_source *source, const char *sha256,
                            takt_error *error) {
    (void)user;
    takt_path *path = &source->path;
    hub_model named;
    const bool is_hub_name = !takt_path_exists(path->text) && hub_model_parse(&named, path->text);
    takt_path cached;
    if (is_hub_name && hub_find_cached(&named, &cached))
        *path = cached;
    else if (is_hub_name)
        return takt_fail(error, TAKT_ERR_IO,
                         "%s does not exist; if it is a hub name, fetch it with 'takt pull'",
                         path->text);
    source->is_speech = cli_is_speech_model(path->text);
    if (!*sha256)
        return TAKT_OK;

    bench_model_hash found;
    cli_progress progress = {.hidden = true};
    TAKT_TRY(bench_hash_model(&found, path->text, cli_progress_report, &progress, error));
    if (strcmp(found.hex, sha256) != 0)
        return takt_fail(error, TAKT_ERR_CHECK, "the SHA-256 of %.300s is %s, not the one given",
                         path->text, found.hex);
    return TAKT_OK;
}

/* 0 for anything but a file. */
static uint64_t stamp_of_file(const char *path) {
    takt_file file;
    if (takt_file_open(&file, path, NULL) != TAKT_OK)
        return 0;
    const uint64_t facts[] = {file.size, file.changed_ns};
    takt_file_close(&file);
    return XXH3_64bits(facts, sizeof facts);
}

static takt_status add_to_stamp(void *user, const char *folder, const char *name,
                                takt_error *error) {
    takt_path path;
    TAKT_TRY(takt_path_format(&path, error, "%s/%s", folder, name));
    if (takt_ends_with(name, ".safetensors") || takt_ends_with(name, ".json") ||
        takt_ends_with(name, ".jinja"))
        *(uint64_t *)user += stamp_of_file(path.text);
    return TAKT_OK;
}

uint64_t cli_stamp_model(const char *path) {
    uint64_t sum = stamp_of_file(path);
    takt_path_list(path, add_to_stamp, &sum, NULL);
    return sum;
}
