/* A pull from start to end: list the files, fetch those that the model needs, then move the ref. */
#include "cli/hub/hub.h"

#include "cli/hub/blob.h"
#include "cli/hub/cache.h"
#include "cli/hub/listing.h"
#include "cli/hub/selection.h"

typedef struct pull {
    const hub_model *model;
    bool quiet;
    hub_client client;
    hub_cache cache;
    json_t *sizes;   /* By path, for every file of the repository. */
    json_t *fetched; /* A member for each path that is done. */
} pull;

/* The first file's reply names the commit, and the other files come from that same commit even
 * if the branch moves meanwhile. */
static takt_status find_url(takt_path *url, const pull *p, const char *file, takt_error *error) {
    takt_path revision;
    takt_path escaped_file;
    const char *commit = p->cache.commit;
    TAKT_TRY(hub_url_escape(&revision, *commit ? commit : p->model->revision, "", error));
    TAKT_TRY(hub_url_escape(&escaped_file, file, "/", error));
    return takt_path_format(url, error, "%s/%s/%s/resolve/%s/%s", p->client.endpoint.text,
                            p->model->owner, p->model->name, revision.text, escaped_file.text);
}

/* The checksum is the entity tag, without its quotes and any "W/". NULL if that is no hash. */
static const char *find_checksum(hub_reply *reply) {
    char *tag = reply->linked_etag[0] ? reply->linked_etag : reply->etag;
    tag += strspn(tag, "W/\"");
    tag[strcspn(tag, "\"")] = '\0';
    return hub_is_hex(tag, HUB_SHA256_DIGITS) || hub_is_hex(tag, HUB_SHA1_DIGITS) ? tag : NULL;
}

static takt_status store(pull *p, const hub_blob *blob, takt_error *error) {
    takt_new_file lock;
    takt_path path;
    TAKT_TRY(hub_cache_lock_blob(&p->cache, blob->checksum, &lock, &path, error));
    takt_status status = hub_blob_fetch(&p->client, blob, path.text, p->quiet, error);
    if (status == TAKT_OK)
        status = hub_cache_link(&p->cache, blob->name, blob->checksum, error);
    takt_new_file_leave(&lock);
    return status;
}

static takt_status fetch_file(void *user, const char *file, takt_error *error) {
    pull *p = user;
    if (json_object_get(p->fetched, file))
        return TAKT_OK;
    json_object_set_new(p->fetched, file, json_true());

    takt_path url;
    hub_reply reply;
    TAKT_TRY(find_url(&url, p, file, error));
    TAKT_TRY(hub_send(&p->client, &(hub_request){.url = url.text, .subject = file}, &reply, error));
    if (!p->cache.commit[0]) {
        TAKT_TRY(hub_cache_set_commit(&p->cache, reply.commit, error));
        TAKT_TRY(find_url(&url, p, file, error));
    }
    const hub_blob blob = {
        .name = file,
        .url = url.text,
        .checksum = find_checksum(&reply),
        .size = (size_t)json_integer_value(json_object_get(p->sizes, file)),
    };
    if (!blob.checksum)
        return takt_fail(error, TAKT_ERR_FORMAT, "the hub gave no checksum for %s", file);
    return store(p, &blob, error);
}

static takt_status mark_absent_files(const pull *p, const takt_path *path, takt_error *error) {
    if (!takt_path_is_folder(path->text) && !hub_is_onnx(path)) {
        const bool bare_name = !hub_names_a_file(p->model);
        return bare_name ? hub_cache_mark_absent(&p->cache, HUB_WEIGHTS_FILE, error) : TAKT_OK;
    }
    const char *const *file = hub_is_onnx(path) ? hub_pooling_files : hub_optional_files;
    for (; *file; file++)
        if (!json_object_get(p->sizes, *file))
            TAKT_TRY(hub_cache_mark_absent(&p->cache, *file, error));
    return TAKT_OK;
}

static takt_status run_pull(pull *p, takt_path *path, takt_error *error) {
    TAKT_TRY(hub_cache_init(&p->cache, p->model, error));
    TAKT_TRY(hub_client_open(&p->client, error));
    TAKT_TRY(hub_list_files(&p->client, p->model, p->sizes, error));
    const hub_shelf shelf = {
        .files = p->sizes, .fetch = fetch_file, .user = p, .folder = &p->cache.snapshot};
    TAKT_TRY(hub_gather(p->model, &shelf, path, error));
    TAKT_TRY(mark_absent_files(p, path, error));
    /* Until now the name has gone on meaning the previous snapshot, which is whole. */
    return hub_cache_write_ref(&p->cache, p->model->revision, error);
}

takt_status hub_pull(const hub_model *model, bool quiet, takt_path *path, takt_error *error) {
    if (hub_is_offline()) {
        if (hub_find_cached(model, path))
            return TAKT_OK;
        return takt_fail(error, TAKT_ERR_IO,
                         "%s/%s is not whole in the cache, and HF_HUB_OFFLINE forbids a download",
                         model->owner, model->name);
    }
    pull p = {.model = model, .quiet = quiet, .sizes = json_object(), .fetched = json_object()};
    const takt_status status = run_pull(&p, path, error);
    hub_client_close(&p.client);
    json_decref(p.sizes);
    json_decref(p.fetched);
    return status;
}
