#include "cli/hub/blob.h"

#include <openssl/evp.h>

#include "cli/hub/names.h"
#include "cli/interrupt.h"
#include "cli/progress.h"

typedef struct download {
    const hub_blob *blob;
    takt_new_file file;
    size_t held_bytes;
    bool body_began; /* In the current reply. */
    cli_progress progress;
} download;

/* ---- Checksums ---- */

static bool digest_file(EVP_MD_CTX *digest, const takt_file *file, bool as_git_blob) {
    char piece[64 * 1024];
    bool fine = EVP_DigestInit_ex(digest, as_git_blob ? EVP_sha1() : EVP_sha256(), NULL);
    if (fine && as_git_blob) {
        const int size = snprintf(piece, sizeof piece, "blob %zu", file->size);
        fine = EVP_DigestUpdate(digest, piece, (size_t)size + 1);
    }
    for (size_t offset = 0; fine && offset < file->size; offset += sizeof piece) {
        const size_t size = takt_min(sizeof piece, file->size - offset);
        fine = takt_file_read(file, offset, piece, size, NULL) == TAKT_OK &&
               EVP_DigestUpdate(digest, piece, size);
    }
    return fine;
}

static bool holds_blob(const char *path, const hub_blob *blob) {
    takt_file file;
    if (takt_file_open(&file, path, NULL) != TAKT_OK)
        return false;
    const bool as_git_blob = strlen(blob->checksum) == HUB_SHA1_DIGITS;
    uint8_t sum[EVP_MAX_MD_SIZE];
    unsigned sum_size = 0;
    EVP_MD_CTX *digest = EVP_MD_CTX_new();
    if (digest && file.size == blob->size && digest_file(digest, &file, as_git_blob))
        EVP_DigestFinal_ex(digest, sum, &sum_size);
    EVP_MD_CTX_free(digest);
    takt_file_close(&file);

    char hex[2 * EVP_MAX_MD_SIZE + 1] = "";
    for (size_t i = 0; i < sum_size; i++)
        snprintf(hex + 2 * i, sizeof "ff", "%02x", sum[i]);
    return strcmp(hex, blob->checksum) == 0;
}

/* ---- Receiving ---- */

static takt_status start_over(download *d, takt_error *error) {
    d->held_bytes = 0;
    return takt_new_file_empty(&d->file, error);
}

static takt_status begin_body(download *d, const hub_reply *reply, takt_error *error) {
    d->body_began = true;
    /* A server that ignores the range sends the whole file. */
    if (reply->code != 206)
        return start_over(d, error);
    char expected[HUB_HEADER_BYTES];
    snprintf(expected, sizeof expected, "bytes %zu-", d->held_bytes);
    if (strncmp(reply->content_range, expected, strlen(expected)) == 0)
        return TAKT_OK;
    TAKT_TRY(start_over(d, error));
    return takt_fail(error, TAKT_ERR_IO, "the server sent the wrong part of %s; pull it again",
                     d->blob->name);
}

static takt_status receive(void *user, const hub_reply *reply, takt_text piece, takt_error *error) {
    download *d = user;
    if (!d->body_began)
        TAKT_TRY(begin_body(d, reply, error));
    if (piece.size > d->blob->size - d->held_bytes)
        return takt_fail(error, TAKT_ERR_FORMAT, "the server sent more of %s than its %zu bytes",
                         d->blob->name, d->blob->size);

    TAKT_TRY(takt_new_file_write(&d->file, d->held_bytes, piece.bytes, piece.size, error));
    d->held_bytes += piece.size;
    if (!cli_progress_report(&d->progress, d->held_bytes, d->blob->size))
        return cli_fail_interrupted(error);
    return TAKT_OK;
}

/* A connection that breaks is made again for as long as each one gets further than the last. */
static takt_status fetch_the_rest(hub_client *client, download *d, takt_error *error) {
    const hub_blob *blob = d->blob;
    while (d->held_bytes < blob->size) {
        const hub_request request = {
            .url = blob->url,
            .subject = blob->name,
            .sink = receive,
            .user = d,
            .from_byte = d->held_bytes,
        };
        hub_reply reply;
        d->body_began = false;
        const takt_status status = hub_send(client, &request, &reply, error);
        if (status != TAKT_OK && status != TAKT_ERR_IO)
            return status;
        if (d->held_bytes > request.from_byte)
            continue;
        TAKT_TRY(status);
        return takt_fail(error, TAKT_ERR_IO, "the server sent only %zu of the %zu bytes of %s",
                         d->held_bytes, blob->size, blob->name);
    }
    return TAKT_OK;
}

static takt_status complete(hub_client *client, download *d, takt_error *error) {
    if (d->held_bytes > 0 && d->held_bytes <= d->blob->size) {
        TAKT_TRY(fetch_the_rest(client, d, error));
        if (holds_blob(d->file.partial_path.text, d->blob))
            return TAKT_OK;
        /* The fault may lie in the part from an earlier run, as after a power cut. */
    }
    TAKT_TRY(start_over(d, error));
    TAKT_TRY(fetch_the_rest(client, d, error));
    if (holds_blob(d->file.partial_path.text, d->blob))
        return TAKT_OK;
    return takt_fail(error, TAKT_ERR_FORMAT, "%s does not match the hub's checksum, %s",
                     d->blob->name, d->blob->checksum);
}

takt_status hub_blob_fetch(hub_client *client, const hub_blob *blob, const char *path, bool quiet,
                           takt_error *error) {
    if (holds_blob(path, blob))
        return TAKT_OK;
    /* A damaged copy must not pass for whole if this download fails. */
    takt_path_remove(path);

    download d = {.blob = blob, .progress = {.label = blob->name, .hidden = quiet}};
    TAKT_TRY(takt_new_file_resume(&d.file, path, ".incomplete", &d.held_bytes, error));
    const takt_status status = complete(client, &d, error);
    cli_progress_clear(&d.progress);
    if (status == TAKT_OK || status == TAKT_ERR_FORMAT)
        return takt_new_file_end(&d.file, status, error);
    takt_new_file_leave(&d.file);
    return status;
}
