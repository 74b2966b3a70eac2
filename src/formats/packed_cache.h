/* The packed cache: a model's tokenizer tables and weight tiles, exactly as they lie in memory.
 *
 *   tables, padded to a page | weights | trailer
 *
 * It is disposable. Nothing in it describes the model: the layout follows from the source's
 * headers, and a file whose fingerprint or checksum is off is simply written again. */
#ifndef TAKT_FORMATS_PACKED_CACHE_H
#define TAKT_FORMATS_PACKED_CACHE_H

#include "base/memory.h"
#include "base/os.h"

/* Written and summed in pieces of one huge page, so that the kernel can cache it in such pages. */
enum { TAKT_PACKED_PIECE_BYTES = 2 * 1024 * 1024 };

typedef struct takt_packed {
    void *pages;
    size_t page_bytes;
    takt_text tables;
    const uint8_t *weights;
    size_t weight_bytes;
    uint64_t checksum; /* Of the tables and weights, as they were packed. */
    bool lets_weights_go;
} takt_packed;

/* What a cache file must match. */
typedef struct takt_packed_key {
    uint64_t fingerprint;
    size_t most_table_bytes;
    size_t weight_bytes;
    /* Not part of the match: the weights run elsewhere, so a mapping keeps few of them resident. */
    bool lets_weights_go;
} takt_packed_key;

/* The most that a model with this key keeps resident beyond its tables and weights. */
enum { TAKT_PACKED_PADDING_BYTES = 2 * TAKT_OS_PAGE_BYTES };

/* Maps a cache file and reads it through. A stale or damaged one gives TAKT_ERR_FORMAT. */
takt_status takt_packed_open(takt_packed *packed, const char *path, const takt_packed_key *key,
                             takt_error *error);
void takt_packed_close(takt_packed *packed);

/* If it lets its weights go, gives back those that have been read since the last call. */
void takt_packed_forget(const takt_packed *packed);

/* Reads it through again. False if it is no longer as it was packed. */
bool takt_packed_is_intact(const takt_packed *packed);

typedef struct takt_packed_writer {
    takt_packed_key key;
    size_t table_bytes;
    bool to_file;
    takt_new_file file;
    takt_status file_status; /* Tells a full disk from a fault in the source. */
    uint8_t *buffer;         /* One piece for a file; the whole model for memory. */
    size_t buffer_bytes;
    size_t buffered_bytes;
    size_t flushed_bytes;
    uint64_t checksum;
} takt_packed_writer;

/* Starts with the tables. With a NULL path, it packs to memory. The plan counts the buffer. */
takt_status takt_packed_begin(takt_packed_writer *writer, const char *path,
                              const takt_packed_key *key, takt_text tables, takt_error *error);
/* Appends weights: `key.weight_bytes` of them in all. */
takt_status takt_packed_append(takt_packed_writer *writer, const void *bytes, size_t size,
                               takt_error *error);
/* If `status` is TAKT_OK, gives the finished model; otherwise leaves nothing behind. */
takt_status takt_packed_end(takt_packed_writer *writer, takt_status status, takt_packed *packed,
                            takt_error *error);

#endif
