#include "formats/gguf_writer.h"

enum { COUNTS_OFFSET = 8 };

static void flush(takt_gguf_writer *writer) {
    if (writer->status == TAKT_OK)
        writer->status = takt_new_file_write(&writer->file, writer->flushed_bytes, writer->buffer,
                                             writer->buffered_bytes, writer->error);
    writer->flushed_bytes += writer->buffered_bytes;
    writer->buffered_bytes = 0;
}

void takt_gguf_put_bytes(takt_gguf_writer *writer, const void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        const size_t part = takt_min(size - done, sizeof writer->buffer - writer->buffered_bytes);
        memcpy(writer->buffer + writer->buffered_bytes, (const uint8_t *)bytes + done, part);
        writer->buffered_bytes += part;
        done += part;
        if (writer->buffered_bytes == sizeof writer->buffer)
            flush(writer);
    }
}

static void put_32(takt_gguf_writer *writer, uint32_t value) {
    takt_gguf_put_bytes(writer, &value, sizeof value);
}

static void put_64(takt_gguf_writer *writer, uint64_t value) {
    takt_gguf_put_bytes(writer, &value, sizeof value);
}

takt_status takt_gguf_writer_begin(takt_gguf_writer *writer, const char *path, takt_error *error) {
    *writer = (takt_gguf_writer){.error = error};
    TAKT_TRY(takt_new_file_begin(&writer->file, path, error));
    /* The magic and the counts are written last, so a file that was cut short is not a GGUF. */
    const uint8_t blank_header[COUNTS_OFFSET + 2 * sizeof(uint64_t)] = {0};
    takt_gguf_put_bytes(writer, blank_header, sizeof blank_header);
    return TAKT_OK;
}

void takt_gguf_put_string_item(takt_gguf_writer *writer, takt_text item) {
    put_64(writer, item.size);
    takt_gguf_put_bytes(writer, item.bytes, item.size);
}

static void put_key(takt_gguf_writer *writer, const char *key, takt_gguf_type type) {
    takt_gguf_put_string_item(writer, takt_text_of(key));
    put_32(writer, type);
    writer->value_count++;
}

static void put_scalar(takt_gguf_writer *writer, const char *key, takt_gguf_type type,
                       const void *value) {
    put_key(writer, key, type);
    takt_gguf_put_bytes(writer, value, takt_gguf_scalar_bytes(type));
}

void takt_gguf_put_u32(takt_gguf_writer *writer, const char *key, uint32_t value) {
    put_scalar(writer, key, TAKT_GGUF_U32, &value);
}

void takt_gguf_put_i32(takt_gguf_writer *writer, const char *key, int32_t value) {
    put_scalar(writer, key, TAKT_GGUF_I32, &value);
}

void takt_gguf_put_f32(takt_gguf_writer *writer, const char *key, float value) {
    put_scalar(writer, key, TAKT_GGUF_F32, &value);
}

void takt_gguf_put_bool(takt_gguf_writer *writer, const char *key, bool value) {
    put_scalar(writer, key, TAKT_GGUF_BOOL, &value);
}

void takt_gguf_put_string(takt_gguf_writer *writer, const char *key, takt_text value) {
    put_key(writer, key, TAKT_GGUF_STRING);
    takt_gguf_put_string_item(writer, value);
}

void takt_gguf_put_array(takt_gguf_writer *writer, const char *key, takt_gguf_type item_type,
                         size_t count) {
    put_key(writer, key, TAKT_GGUF_ARRAY);
    put_32(writer, item_type);
    put_64(writer, count);
}

void takt_gguf_put_copy(takt_gguf_writer *writer, const takt_gguf *from,
                        const takt_gguf_value *value) {
    put_key(writer, value->key, value->type);
    if (value->type == TAKT_GGUF_ARRAY)
        put_32(writer, value->item_type);
    if (value->type == TAKT_GGUF_ARRAY || value->type == TAKT_GGUF_STRING)
        put_64(writer, value->count);

    uint8_t piece[4096];
    for (size_t done = 0; done < value->size && writer->status == TAKT_OK; done += sizeof piece) {
        const size_t size = takt_min(sizeof piece, value->size - done);
        writer->status =
            takt_file_read(from->file, value->offset + done, piece, size, writer->error);
        takt_gguf_put_bytes(writer, piece, size);
    }
}

void takt_gguf_put_tensor(takt_gguf_writer *writer, const char *name, uint32_t type_id, size_t rows,
                          size_t columns, size_t bytes) {
    takt_gguf_put_string_item(writer, takt_text_of(name));
    put_32(writer, rows == 1 ? 1 : 2);
    put_64(writer, columns);
    if (rows != 1)
        put_64(writer, rows);
    put_32(writer, type_id);
    put_64(writer, writer->data_bytes);
    writer->data_bytes += takt_round_up(bytes, TAKT_GGUF_DEFAULT_ALIGNMENT);
    writer->tensor_count++;
}

void takt_gguf_put_padding(takt_gguf_writer *writer) {
    const uint8_t zeros[TAKT_GGUF_DEFAULT_ALIGNMENT] = {0};
    const size_t size = writer->flushed_bytes + writer->buffered_bytes;
    takt_gguf_put_bytes(writer, zeros, takt_round_up(size, sizeof zeros) - size);
}

takt_status takt_gguf_writer_end(takt_gguf_writer *writer, takt_status status) {
    if (status != TAKT_OK)
        return takt_new_file_end(&writer->file, status, writer->error);
    flush(writer);
    writer->flushed_bytes = 0;
    takt_gguf_put_bytes(writer, "GGUF", 4);
    put_32(writer, TAKT_GGUF_VERSION);
    put_64(writer, writer->tensor_count);
    put_64(writer, writer->value_count);
    flush(writer);
    return takt_new_file_end(&writer->file, writer->status, writer->error);
}
