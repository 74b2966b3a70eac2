/* GGUF metadata: typed values by key. Arrays stay in the file until they are asked for. */
#ifndef TAKT_FORMATS_GGUF_H
#define TAKT_FORMATS_GGUF_H

#include "base/memory.h"
#include "base/os.h"

typedef enum takt_gguf_type {
    TAKT_GGUF_U8 = 0,
    TAKT_GGUF_I8 = 1,
    TAKT_GGUF_U16 = 2,
    TAKT_GGUF_I16 = 3,
    TAKT_GGUF_U32 = 4,
    TAKT_GGUF_I32 = 5,
    TAKT_GGUF_F32 = 6,
    TAKT_GGUF_BOOL = 7,
    TAKT_GGUF_STRING = 8,
    TAKT_GGUF_ARRAY = 9,
    TAKT_GGUF_U64 = 10,
    TAKT_GGUF_I64 = 11,
    TAKT_GGUF_F64 = 12,
} takt_gguf_type;

enum { TAKT_GGUF_VERSION = 3, TAKT_GGUF_DEFAULT_ALIGNMENT = 32 };

typedef struct takt_gguf_value {
    const char *key;
    takt_gguf_type type;
    takt_gguf_type item_type; /* Of an array. */
    size_t count;             /* An array's items, or a string's bytes. */
    int64_t integer;          /* An integer or a boolean. */
    double real;              /* Any number. */
    /* Where the scalar, the string's bytes or the array's items lie in the file. Each string in
     * an array is preceded by 8 bytes of length. */
    size_t offset;
    size_t size;
} takt_gguf_value;

typedef struct takt_gguf {
    const takt_file *file;
    takt_gguf_value *values;
    size_t value_count;
    size_t table_offset; /* Of the list of tensors, which follows the values. */
    size_t tensor_count;
} takt_gguf;

/* NULL if the key is absent. */
const takt_gguf_value *takt_gguf_find(const takt_gguf *gguf, const char *key);

/* Each getter leaves its result as it is when the key is absent, so set the default first. A value
 * of another type gives TAKT_ERR_FORMAT. */
takt_status takt_gguf_get_integer(const takt_gguf *gguf, const char *key, int64_t *value,
                                  takt_error *error);
takt_status takt_gguf_get_real(const takt_gguf *gguf, const char *key, double *value,
                               takt_error *error);
takt_status takt_gguf_get_bool(const takt_gguf *gguf, const char *key, bool *value,
                               takt_error *error);
/* The text is followed by a NUL. */
takt_status takt_gguf_get_string(const takt_gguf *gguf, const char *key, takt_arena *arena,
                                 takt_text *value, takt_error *error);
/* An array of numbers of exactly `item_type`. Takes the value's `size` from the arena. */
takt_status takt_gguf_get_numbers(const takt_gguf *gguf, const char *key, takt_gguf_type item_type,
                                  takt_arena *arena, const void **items, size_t *count,
                                  takt_error *error);
/* An array of strings, with no terminators. Takes the value's `size` from the arena, and one
 * takt_text for each. */
takt_status takt_gguf_get_strings(const takt_gguf *gguf, const char *key, takt_arena *arena,
                                  const takt_text **items, size_t *count, takt_error *error);

/* The bytes of one scalar; 0 for a string or an array. */
size_t takt_gguf_scalar_bytes(takt_gguf_type type);

#endif
