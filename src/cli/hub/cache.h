/* One repository's folder in the Hugging Face cache:
 *
 *     models--OWNER--NAME/blobs/CHECKSUM          a file's content
 *                        /snapshots/COMMIT/FILE   a link to its blob: relative, or hard on Windows
 *                        /refs/REVISION           the commit that a branch or tag was at
 *                        /.no_exist/COMMIT/FILE   a mark that the commit has no such file
 *     .locks/models--OWNER--NAME/CHECKSUM.lock    held while a blob is written
 */
#ifndef TAKT_CLI_HUB_CACHE_H
#define TAKT_CLI_HUB_CACHE_H

#include "cli/hub/names.h"

typedef struct hub_cache {
    takt_path folder;
    takt_path locks;
    char commit[HUB_SHA1_DIGITS + 1]; /* "" until it is set, and with it `snapshot`. */
    takt_path snapshot;
} hub_cache;

/* Only works out the paths: nothing is written until there is something to keep. */
takt_status hub_cache_init(hub_cache *cache, const hub_model *model, takt_error *error);
takt_status hub_cache_set_commit(hub_cache *cache, const char *commit, takt_error *error);

/* Waits for any other client to finish with a blob, and gives its path. Leave `lock` after. */
takt_status hub_cache_lock_blob(const hub_cache *cache, const char *checksum, takt_new_file *lock,
                                takt_path *blob_path, takt_error *error);
takt_status hub_cache_link(const hub_cache *cache, const char *file, const char *checksum,
                           takt_error *error);
takt_status hub_cache_mark_absent(const hub_cache *cache, const char *file, takt_error *error);
takt_status hub_cache_write_ref(const hub_cache *cache, const char *revision, takt_error *error);

#endif
