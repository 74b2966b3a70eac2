/* Writes a GGUF file in order: values, then the tensor table, then tensor data. The first failure
 * sticks and later calls do nothing, so only takt_gguf_writer_end() needs checking. */
#ifndef TAKT_FORMATS_GGUF_WRITER_H
#define TAKT_FORMATS_GGUF_WRITER_H

#include "formats/gguf.h"

typedef struct takt_gguf_writer {
    takt_new_file file;
    takt_status status;
    takt_error *error;
    uint64_t value_count;
    uint64_t tensor_count;
    size_t data_bytes; /* Of the tensors declared so far. */
    size_t flushed_bytes;
    size_t buffered_bytes;
    uint8_t buffer[32 * 1024];
} takt_gguf_writer;

takt_status takt_gguf_writer_begin(takt_gguf_writer *writer, const char *path, takt_error *error);

void takt_gguf_put_u32(takt_gguf_writer *writer, const char *key, uint32_t value);
void takt_gguf_put_i32(takt_gguf_writer *writer, const char *key, int32_t value);
void takt_gguf_put_f32(takt_gguf_writer *writer, const char *key, float value);
void takt_gguf_put_bool(takt_gguf_writer *writer, const char *key, bool value);
void takt_gguf_put_string(takt_gguf_writer *writer, const char *key, takt_text value);
/* Copies a value of any type from another file. */
void takt_gguf_put_copy(takt_gguf_writer *writer, const takt_gguf *from,
                        const takt_gguf_value *value);

/* Opens an array. Exactly `count` items follow, through the next two functions. */
void takt_gguf_put_array(takt_gguf_writer *writer, const char *key, takt_gguf_type item_type,
                         size_t count);
void takt_gguf_put_string_item(takt_gguf_writer *writer, takt_text item);
void takt_gguf_put_bytes(takt_gguf_writer *writer, const void *bytes, size_t size);

/* Declares a tensor of `bytes`. One with a single row is written as a vector. */
void takt_gguf_put_tensor(takt_gguf_writer *writer, const char *name, uint32_t type_id, size_t rows,
                          size_t columns, size_t bytes);
/* Pads to the alignment: after the tensor table, and after each tensor's data. */
void takt_gguf_put_padding(takt_gguf_writer *writer);

/* Publishes the file if both `status` and every write were good, and otherwise removes it. */
takt_status takt_gguf_writer_end(takt_gguf_writer *writer, takt_status status);

#endif
