/* Downloads one file's content, which the cache names by its checksum. */
#ifndef TAKT_CLI_HUB_BLOB_H
#define TAKT_CLI_HUB_BLOB_H

#include "cli/hub/http.h"

typedef struct hub_blob {
    const char *name; /* For messages. */
    const char *url;
    const char *checksum; /* In hex: a SHA-256, or the SHA-1 that git gives a blob. */
    size_t size;
} hub_blob;

/* Makes `path` hold the blob. The bytes gather in PATH.incomplete, where a later call resumes,
 * and take their name only once the checksum is right. The caller holds the blob's lock. */
takt_status hub_blob_fetch(hub_client *client, const hub_blob *blob, const char *path, bool quiet,
                           takt_error *error);

#endif
