#include "formats/packed_cache.h"

#include <xxhash.h>

/* Raise it whenever tiles change their layout, their order or their rounding. */
enum { PACKED_VERSION = 2 };

typedef struct trailer {
    char magic[8];
    uint64_t version;
    uint64_t fingerprint;
    uint64_t table_bytes;
    uint64_t checksum; /* Of all before the trailer, starting from `table_bytes`. */
} trailer;

static trailer trailer_of(const takt_packed_key *key, size_t table_bytes, uint64_t checksum) {
    return (trailer){"takt-pk", PACKED_VERSION, key->fingerprint, table_bytes, checksum};
}

static size_t weights_offset(size_t table_bytes) {
    return takt_round_up(table_bytes, TAKT_OS_PAGE_BYTES);
}

static takt_packed view(void *pages, size_t page_bytes, size_t table_bytes, size_t weight_bytes) {
    const uint8_t *weights = (const uint8_t *)pages + weights_offset(table_bytes);
    return (takt_packed){pages, page_bytes, {pages, table_bytes}, weights, weight_bytes};
}

void takt_packed_forget(const takt_packed *packed) {
    if (packed->lets_weights_go)
        takt_os_pages_forget(packed->weights, packed->weight_bytes);
}

static uint64_t add_piece(uint64_t checksum, const uint8_t *bytes, size_t size) {
    return size > 0 ? XXH3_64bits_withSeed(bytes, size, checksum) : checksum;
}

static uint64_t present_checksum(const takt_packed *packed) {
    const size_t table_bytes = packed->tables.size;
    const size_t body_bytes = weights_offset(table_bytes) + packed->weight_bytes;
    uint64_t checksum = table_bytes;
    for (size_t at = 0; at < body_bytes; at += TAKT_PACKED_PIECE_BYTES) {
        checksum = add_piece(checksum, (const uint8_t *)packed->pages + at,
                             takt_min(TAKT_PACKED_PIECE_BYTES, body_bytes - at));
        takt_packed_forget(packed);
    }
    return checksum;
}

bool takt_packed_is_intact(const takt_packed *packed) {
    return present_checksum(packed) == packed->checksum;
}

static takt_status map_checked(takt_packed *packed, const takt_file *file,
                               const takt_packed_key *key, takt_error *error) {
    trailer found = {{0}};
    const size_t body_bytes = file->size - takt_min(file->size, sizeof found);
    TAKT_TRY(takt_file_read(file, body_bytes, &found, sizeof found, error));
    const trailer expected = trailer_of(key, found.table_bytes, found.checksum);
    if (memcmp(&found, &expected, sizeof found) != 0 || found.table_bytes > key->most_table_bytes ||
        body_bytes != weights_offset(found.table_bytes) + key->weight_bytes)
        return takt_fail(error, TAKT_ERR_FORMAT, "%s is stale", file->path);

    void *pages = NULL;
    TAKT_TRY(takt_file_map(file, &pages, error));
    takt_os_pages_prefer_huge(pages, file->size);
    *packed = view(pages, file->size, found.table_bytes, key->weight_bytes);
    packed->checksum = found.checksum;
    packed->lets_weights_go = key->lets_weights_go;
    /* This also brings every page in, so that no step waits for the disk. */
    if (takt_packed_is_intact(packed))
        return TAKT_OK;
    takt_packed_close(packed);
    return takt_fail(error, TAKT_ERR_FORMAT, "%s is damaged", file->path);
}

takt_status takt_packed_open(takt_packed *packed, const char *path, const takt_packed_key *key,
                             takt_error *error) {
    takt_file file;
    TAKT_TRY(takt_file_open(&file, path, error));
    const takt_status status = map_checked(packed, &file, key, error);
    takt_file_close(&file);
    return status;
}

void takt_packed_close(takt_packed *packed) {
    takt_os_pages_free(packed->pages, packed->page_bytes);
    *packed = (takt_packed){0};
}

static takt_status write_out(takt_packed_writer *writer, const void *bytes, size_t size,
                             takt_error *error) {
    writer->file_status =
        takt_new_file_write(&writer->file, writer->flushed_bytes, bytes, size, error);
    writer->flushed_bytes += size;
    return writer->file_status;
}

static takt_status flush(takt_packed_writer *writer, takt_error *error) {
    const size_t size = writer->buffered_bytes;
    writer->buffered_bytes = 0;
    writer->checksum = add_piece(writer->checksum, writer->buffer, size);
    return write_out(writer, writer->buffer, size, error);
}

takt_status takt_packed_append(takt_packed_writer *writer, const void *bytes, size_t size,
                               takt_error *error) {
    for (size_t done = 0; done < size;) {
        if (writer->buffered_bytes == writer->buffer_bytes)
            TAKT_TRY(flush(writer, error));
        const size_t part = takt_min(size - done, writer->buffer_bytes - writer->buffered_bytes);
        memcpy(writer->buffer + writer->buffered_bytes, (const uint8_t *)bytes + done, part);
        writer->buffered_bytes += part;
        done += part;
    }
    return TAKT_OK;
}

static takt_status append_tables(takt_packed_writer *writer, takt_text tables, takt_error *error) {
    static const uint8_t zeros[TAKT_OS_PAGE_BYTES];
    writer->buffer = takt_os_pages_take(writer->buffer_bytes);
    if (!writer->buffer)
        return takt_fail(error, TAKT_ERR_SYSTEM, "the system refused %zu MiB for packing the model",
                         takt_mib(writer->buffer_bytes));
    takt_os_pages_prefer_huge(writer->buffer, writer->buffer_bytes);
    TAKT_TRY(takt_packed_append(writer, tables.bytes, tables.size, error));
    return takt_packed_append(writer, zeros, weights_offset(tables.size) - tables.size, error);
}

/* Gives back the buffer, and publishes or removes the file. */
static takt_status close_writer(takt_packed_writer *writer, takt_status status, takt_error *error) {
    takt_os_pages_free(writer->buffer, writer->buffer_bytes);
    return writer->to_file ? takt_new_file_end(&writer->file, status, error) : status;
}

takt_status takt_packed_begin(takt_packed_writer *writer, const char *path,
                              const takt_packed_key *key, takt_text tables, takt_error *error) {
    *writer = (takt_packed_writer){
        .key = *key,
        .table_bytes = tables.size,
        .to_file = path != NULL,
        .buffer_bytes =
            path ? TAKT_PACKED_PIECE_BYTES : weights_offset(tables.size) + key->weight_bytes,
        .checksum = tables.size,
    };
    if (path)
        writer->file_status = takt_new_file_begin(&writer->file, path, error);
    TAKT_TRY(writer->file_status);
    const takt_status status = append_tables(writer, tables, error);
    return status == TAKT_OK ? TAKT_OK : close_writer(writer, status, error);
}

static takt_status write_trailer(takt_packed_writer *writer, takt_error *error) {
    TAKT_TRY(flush(writer, error));
    const trailer last = trailer_of(&writer->key, writer->table_bytes, writer->checksum);
    return write_out(writer, &last, sizeof last, error);
}

takt_status takt_packed_end(takt_packed_writer *writer, takt_status status, takt_packed *packed,
                            takt_error *error) {
    if (status == TAKT_OK && !writer->to_file) {
        *packed = view(writer->buffer, writer->buffer_bytes, writer->table_bytes,
                       writer->key.weight_bytes);
        packed->checksum = present_checksum(packed);
        return TAKT_OK;
    }
    const bool whole = status == TAKT_OK;
    if (whole)
        status = write_trailer(writer, error);
    status = close_writer(writer, status, error);
    if (status == TAKT_OK)
        status = takt_packed_open(packed, writer->file.path.text, &writer->key, error);
    if (whole)
        writer->file_status = status;
    return status;
}
