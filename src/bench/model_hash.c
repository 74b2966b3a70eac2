#include "bench/model_hash.h"

#include <openssl/evp.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/os.h"
#include "base/split_name.h"

enum { PIECE_BYTES = 256 * 1024 };

static const char *const weight_suffixes[] = {".safetensors", ".gguf", ".onnx", ".onnx.data"};

typedef struct hasher {
    takt_path files[TAKT_MAX_MODEL_FILES];
    size_t file_count;
    EVP_MD_CTX *digest;
    takt_progress_fn progress;
    void *progress_user;
    uint64_t done_bytes;
    uint64_t total_bytes;
    uint8_t piece[PIECE_BYTES];
} hasher;

/* ---- Which files ---- */

static takt_status fail_too_many(const char *path, takt_error *error) {
    return takt_fail(error, TAKT_ERR_LIMIT, "%s has more than %d weight files", path,
                     TAKT_MAX_MODEL_FILES);
}

static bool is_named_as_weights(const char *name) {
    /* Hidden files are not the model's, such as the ._ files that macOS leaves on a stick. */
    if (name[0] == '.')
        return false;
    for (size_t i = 0; i < TAKT_COUNT(weight_suffixes); i++)
        if (takt_ends_with(name, weight_suffixes[i]))
            return true;
    return false;
}

static takt_status add_entry(void *user, const char *folder, const char *name, takt_error *error) {
    hasher *h = user;
    if (!is_named_as_weights(name))
        return TAKT_OK;
    takt_path path;
    TAKT_TRY(takt_path_format(&path, error, "%s/%s", folder, name));
    if (takt_path_is_folder(path.text))
        return TAKT_OK;
    if (h->file_count == TAKT_MAX_MODEL_FILES)
        return fail_too_many(folder, error);
    h->files[h->file_count++] = path;
    return TAKT_OK;
}

static int compare_paths(const void *a, const void *b) {
    return strcmp(((const takt_path *)a)->text, ((const takt_path *)b)->text);
}

static takt_status list_folder(hasher *h, const char *path, takt_error *error) {
    TAKT_TRY(takt_path_list(path, add_entry, h, error));
    if (h->file_count == 0)
        return takt_fail(error, TAKT_ERR_FORMAT, "%s has no safetensors, GGUF or ONNX file", path);
    qsort(h->files, h->file_count, sizeof h->files[0], compare_paths);
    return TAKT_OK;
}

static takt_status list_files(hasher *h, const char *path, takt_error *error) {
    if (takt_path_is_folder(path))
        return list_folder(h, path, error);
    const size_t parts = takt_split_name_of(path).part_count;
    if (parts > TAKT_MAX_MODEL_FILES)
        return fail_too_many(path, error);
    if (parts == 0)
        return takt_path_format(&h->files[h->file_count++], error, "%s", path);
    for (size_t part = 1; part <= parts; part++)
        TAKT_TRY(takt_split_name_format(&h->files[h->file_count++], path, part, parts, error));
    return TAKT_OK;
}

/* ---- Hashing ---- */

static takt_status fail_digest(takt_error *error) {
    return takt_fail(error, TAKT_ERR_SYSTEM, "OpenSSL cannot compute a SHA-256");
}

static takt_status add_size(hasher *h, const takt_file *file, takt_error *error) {
    (void)error;
    h->total_bytes += file->size;
    return TAKT_OK;
}

static takt_status add_content(hasher *h, const takt_file *file, takt_error *error) {
    for (size_t offset = 0; offset < file->size; offset += PIECE_BYTES) {
        const size_t size = takt_min(PIECE_BYTES, file->size - offset);
        TAKT_TRY(takt_file_read(file, offset, h->piece, size, error));
        if (!EVP_DigestUpdate(h->digest, h->piece, size))
            return fail_digest(error);
        h->done_bytes += size;
        if (h->progress && !h->progress(h->progress_user, h->done_bytes, h->total_bytes))
            return takt_fail(error, TAKT_ERR_CANCELLED, "hashing %s was cancelled", file->path);
    }
    return TAKT_OK;
}

static takt_status visit_files(hasher *h,
                               takt_status (*visit)(hasher *, const takt_file *, takt_error *),
                               takt_error *error) {
    for (size_t i = 0; i < h->file_count; i++) {
        takt_file file;
        TAKT_TRY(takt_file_open(&file, h->files[i].text, error));
        const takt_status status = visit(h, &file, error);
        takt_file_close(&file);
        TAKT_TRY(status);
    }
    return TAKT_OK;
}

static takt_status hash_files(hasher *h, const char *path, bench_model_hash *hash,
                              takt_error *error) {
    TAKT_TRY(list_files(h, path, error));
    TAKT_TRY(visit_files(h, add_size, error));
    if (!h->digest || !EVP_DigestInit_ex(h->digest, EVP_sha256(), NULL))
        return fail_digest(error);
    TAKT_TRY(visit_files(h, add_content, error));

    unsigned char sum[EVP_MAX_MD_SIZE];
    if (!EVP_DigestFinal_ex(h->digest, sum, NULL))
        return fail_digest(error);
    for (size_t i = 0; i < sizeof hash->hex / 2; i++)
        snprintf(hash->hex + 2 * i, 3, "%02x", sum[i]);
    return TAKT_OK;
}

takt_status bench_hash_model(bench_model_hash *hash, const char *path, takt_progress_fn progress,
                             void *progress_user, takt_error *error) {
    *hash = (bench_model_hash){{0}};
    /* Pages, so that none of it stays in a process whose memory is about to be measured. */
    hasher *h = takt_os_pages_take(sizeof *h);
    if (!h)
        return takt_fail(error, TAKT_ERR_SYSTEM, "there is no memory for hashing %s", path);
    h->digest = EVP_MD_CTX_new();
    h->progress = progress;
    h->progress_user = progress_user;
    const takt_status status = hash_files(h, path, hash, error);
    EVP_MD_CTX_free(h->digest);
    takt_os_pages_free(h, sizeof *h);
    return status;
}
