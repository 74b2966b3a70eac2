#include "cli/hub/cache.h"

#include "base/json.h"
#include "cli/hub/selection.h"
#include "cli/hub/settings.h"
#include "cli/system.h"

takt_status hub_cache_init(hub_cache *cache, const hub_model *model, takt_error *error) {
    *cache = (hub_cache){0};
    takt_path root;
    TAKT_TRY(hub_cache_folder(&root, error));
    TAKT_TRY(takt_path_format(&cache->folder, error, "%s/models--%s--%s", root.text, model->owner,
                              model->name));
    return takt_path_format(&cache->locks, error, "%s/.locks/models--%s--%s", root.text,
                            model->owner, model->name);
}

takt_status hub_cache_set_commit(hub_cache *cache, const char *commit, takt_error *error) {
    if (!hub_is_hex(commit, HUB_SHA1_DIGITS))
        return takt_fail(error, TAKT_ERR_FORMAT, "the hub's commit is not a hash: '%s'", commit);
    memcpy(cache->commit, commit, sizeof cache->commit);
    return takt_path_format(&cache->snapshot, error, "%s/snapshots/%s", cache->folder.text, commit);
}

static takt_status find_ref(takt_path *path, const hub_cache *cache, const char *revision,
                            takt_error *error) {
    return takt_path_format(path, error, "%s/refs/%s", cache->folder.text, revision);
}

static takt_status find_mark(takt_path *path, const hub_cache *cache, const char *file,
                             takt_error *error) {
    return takt_path_format(path, error, "%s/.no_exist/%s/%s", cache->folder.text, cache->commit,
                            file);
}

/* ---- Writing ---- */

static takt_status make_parent(const takt_path *path, takt_error *error) {
    takt_path parent = *path;
    *strrchr(parent.text, '/') = '\0';
    return takt_path_make_folders(parent.text, error);
}

static takt_status write_small_file(const takt_path *path, const char *text, takt_error *error) {
    TAKT_TRY(make_parent(path, error));
    return takt_write_new_file(path->text, text, strlen(text), error);
}

static takt_status find_blob(takt_path *path, const hub_cache *cache, const char *checksum,
                             takt_error *error) {
    return takt_path_format(path, error, "%s/blobs/%s", cache->folder.text, checksum);
}

takt_status hub_cache_lock_blob(const hub_cache *cache, const char *checksum, takt_new_file *lock,
                                takt_path *blob_path, takt_error *error) {
    TAKT_TRY(find_blob(blob_path, cache, checksum, error));
    TAKT_TRY(make_parent(blob_path, error));
    takt_path path;
    TAKT_TRY(takt_path_format(&path, error, "%s/%s", cache->locks.text, checksum));
    TAKT_TRY(make_parent(&path, error));
    size_t unused_bytes = 0;
    return takt_new_file_resume(lock, path.text, ".lock", &unused_bytes, error);
}

takt_status hub_cache_link(const hub_cache *cache, const char *file, const char *checksum,
                           takt_error *error) {
    takt_path target;
    TAKT_TRY(takt_path_format(&target, error, "../../blobs/%s", checksum));
    for (const char *slash = strchr(file, '/'); slash; slash = strchr(slash + 1, '/')) {
        const takt_path deeper = target;
        TAKT_TRY(takt_path_format(&target, error, "../%s", deeper.text));
    }
    takt_path blob;
    takt_path link;
    TAKT_TRY(find_blob(&blob, cache, checksum, error));
    TAKT_TRY(takt_path_format(&link, error, "%s/%s", cache->snapshot.text, file));
    TAKT_TRY(make_parent(&link, error));
    return cli_link_file(blob.text, target.text, link.text, error);
}

takt_status hub_cache_mark_absent(const hub_cache *cache, const char *file, takt_error *error) {
    takt_path mark;
    TAKT_TRY(find_mark(&mark, cache, file, error));
    return write_small_file(&mark, "", error);
}

takt_status hub_cache_write_ref(const hub_cache *cache, const char *revision, takt_error *error) {
    if (strcmp(revision, cache->commit) == 0)
        return TAKT_OK;
    takt_path ref;
    TAKT_TRY(find_ref(&ref, cache, revision, error));
    return write_small_file(&ref, cache->commit, error);
}

/* ---- Reading ---- */

static takt_status follow_revision(hub_cache *cache, const char *revision) {
    if (hub_is_hex(revision, HUB_SHA1_DIGITS))
        return hub_cache_set_commit(cache, revision, NULL);
    takt_path ref;
    takt_file file;
    char commit[HUB_SHA1_DIGITS + 1] = {0};
    TAKT_TRY(find_ref(&ref, cache, revision, NULL));
    TAKT_TRY(takt_file_open(&file, ref.text, NULL));
    const takt_status status = takt_file_read(&file, 0, commit, HUB_SHA1_DIGITS, NULL);
    takt_file_close(&file);
    return status == TAKT_OK ? hub_cache_set_commit(cache, commit, NULL) : status;
}

typedef struct listing {
    json_t *files;
    size_t prefix_size;
} listing;

/* A link whose blob is gone is not a file. Links that form a loop end at the system's limit. */
static takt_status list_entry(void *user, const char *folder, const char *name, takt_error *error) {
    listing *list = user;
    takt_path path;
    TAKT_TRY(takt_path_format(&path, error, "%s/%s", folder, name));
    if (takt_path_is_folder(path.text))
        return takt_path_list(path.text, list_entry, list, error);
    if (takt_path_exists(path.text))
        json_object_set_new(list->files, path.text + list->prefix_size, json_true());
    return TAKT_OK;
}

static json_t *list_snapshot(const hub_cache *cache) {
    listing list = {json_object(), strlen(cache->snapshot.text) + 1};
    takt_path_list(cache->snapshot.text, list_entry, &list, NULL);
    return list.files;
}

static bool has_member(const hub_cache *cache, const char *file, const char *key) {
    takt_budget budget = {.limit_bytes = 16 * TAKT_MIB};
    takt_json document;
    takt_json_load_optional(&document, cache->snapshot.text, file, &budget, NULL);
    const bool found = json_object_get(document.root, key) != NULL;
    takt_json_free(&document);
    return found;
}

static bool takes_pictures_or_speech(const hub_cache *cache) {
    return has_member(cache, "config.json", "vision_config") ||
           has_member(cache, "config.json", "num_mel_bins");
}

/* True if the file is in the snapshot, or the model is known to have none. */
static bool is_settled(const hub_cache *cache, const json_t *files, const char *file) {
    takt_path mark;
    return json_object_get(files, file) ||
           (find_mark(&mark, cache, file, NULL) == TAKT_OK && takt_path_exists(mark.text));
}

/* True if the hub's listing would lead to the same model as the snapshot's did. */
static bool is_certain(const hub_cache *cache, const hub_model *model, const json_t *files,
                       const takt_path *path) {
    if (hub_is_onnx(path)) {
        const char *const *file = hub_pooling_files;
        while (*file && is_settled(cache, files, *file))
            file++;
        return *file == NULL;
    }
    /* A GGUF file that was pulled by its type need not be what the bare name means. */
    if (!takt_path_is_folder(path->text))
        return hub_names_a_file(model) || is_settled(cache, files, HUB_WEIGHTS_FILE);
    /* Another client may have fetched the weights but not the files that say how to use them. */
    return is_settled(cache, files, "generation_config.json") &&
           is_settled(cache, files, "tokenizer_config.json") &&
           (is_settled(cache, files, "chat_template.jinja") ||
            has_member(cache, "tokenizer_config.json", "chat_template")) &&
           (is_settled(cache, files, "preprocessor_config.json") ||
            !takes_pictures_or_speech(cache));
}

bool hub_find_cached(const hub_model *model, takt_path *path) {
    hub_cache cache;
    if (hub_cache_init(&cache, model, NULL) != TAKT_OK ||
        follow_revision(&cache, model->revision) != TAKT_OK)
        return false;
    const hub_shelf shelf = {.files = list_snapshot(&cache), .folder = &cache.snapshot};
    bool whole = hub_gather(model, &shelf, path, NULL) == TAKT_OK;
    /* Offline there is no one to ask, and what is in the snapshot is the model. */
    if (whole && !hub_is_offline())
        whole = is_certain(&cache, model, shelf.files, path);
    json_decref(shelf.files);
    return whole;
}
