/* A model as users keep it: a GGUF file, whole or split, or a Hugging Face folder. Opening one
 * reads and checks its headers. Weights are read later, by offset, and are never mapped: a source
 * that changes under us gives an error, not a signal. */
#ifndef TAKT_FORMATS_SOURCE_H
#define TAKT_FORMATS_SOURCE_H

#include "formats/gguf.h"

typedef struct takt_source_tensor {
    const char *name;
    const struct takt_weight_type *type; /* NULL if takt does not know it. */
    const char *type_name;
    size_t rows; /* 1 for a vector. */
    size_t columns;
    const takt_file *file;
    size_t offset;
} takt_source_tensor;

typedef struct takt_file_stamp {
    uint64_t size;
    uint64_t changed_ns;
} takt_file_stamp;

/* A folder's configuration, tokenizer and processor, which are not kept open. */
enum { TAKT_SIDE_FILE_COUNT = 9 };

typedef struct takt_source {
    const char *path;
    bool is_gguf;
    takt_gguf gguf; /* The first part's metadata, if `is_gguf`. */
    takt_file *files;
    size_t file_count;
    takt_file_stamp side_stamps[TAKT_SIDE_FILE_COUNT]; /* From before any was read. */
    takt_source_tensor *tensors;                       /* Sorted by name. */
    size_t tensor_count;
    size_t tensor_capacity;
    takt_arena arena;
} takt_source;

/* Opens the metadata alone, which is all that a tokenizer needs. Close the source either way. */
takt_status takt_source_open(takt_source *source, const char *path, takt_budget *budget,
                             takt_error *error);
/* Opens the remaining files, and checks that every tensor lies whole inside its file. */
takt_status takt_source_open_tensors(takt_source *source, takt_error *error);
void takt_source_close(takt_source *source);

/* NULL if there is no such tensor. */
const takt_source_tensor *takt_source_find(const takt_source *source, const char *name);

/* For a tensor whose type is known. */
size_t takt_source_tensor_bytes(const takt_source_tensor *tensor);

/* Whether the model is read from this file: its weights, or a folder's settings or tokenizer. */
bool takt_source_has_file(const takt_source *source, const char *path);

/* Of the model's files as they were opened. It differs once any of them has changed. */
uint64_t takt_source_fingerprint(const takt_source *source);
/* After the last read: what came from a file that has changed may be of two models. */
takt_status takt_source_check_unchanged(const takt_source *source, takt_error *error);

/* For the readers of each format. */
takt_status takt_source_add_file(takt_source *source, const char *path, const takt_file **file,
                                 takt_error *error);
takt_status takt_source_add_tensors(takt_source *source, size_t count, takt_source_tensor **added,
                                    takt_error *error);
/* Multiplies a tensor's rows or columns by an axis's length. False if that is absurd. */
bool takt_source_grow_axis(size_t *extent, uint64_t length);

#endif
