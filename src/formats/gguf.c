#include "formats/gguf.h"

size_t takt_gguf_scalar_bytes(takt_gguf_type type) {
    static const uint8_t bytes[] = {
        [TAKT_GGUF_U8] = 1,  [TAKT_GGUF_I8] = 1,  [TAKT_GGUF_BOOL] = 1, [TAKT_GGUF_U16] = 2,
        [TAKT_GGUF_I16] = 2, [TAKT_GGUF_U32] = 4, [TAKT_GGUF_I32] = 4,  [TAKT_GGUF_F32] = 4,
        [TAKT_GGUF_U64] = 8, [TAKT_GGUF_I64] = 8, [TAKT_GGUF_F64] = 8,
    };
    return bytes[type];
}

const takt_gguf_value *takt_gguf_find(const takt_gguf *gguf, const char *key) {
    for (size_t i = 0; i < gguf->value_count; i++)
        if (strcmp(gguf->values[i].key, key) == 0)
            return &gguf->values[i];
    return NULL;
}

static takt_status expect(const takt_gguf *gguf, const char *key, bool matches, const char *kind,
                          takt_error *error) {
    if (!matches)
        return takt_fail(error, TAKT_ERR_FORMAT, "%s: %s is not %s", gguf->file->path, key, kind);
    return TAKT_OK;
}

static bool is_number(takt_gguf_type type) {
    return takt_gguf_scalar_bytes(type) > 0 && type != TAKT_GGUF_BOOL;
}

takt_status takt_gguf_get_integer(const takt_gguf *gguf, const char *key, int64_t *value,
                                  takt_error *error) {
    const takt_gguf_value *found = takt_gguf_find(gguf, key);
    if (!found)
        return TAKT_OK;
    const bool is_real = found->type == TAKT_GGUF_F32 || found->type == TAKT_GGUF_F64;
    TAKT_TRY(expect(gguf, key, is_number(found->type) && !is_real, "an integer", error));
    *value = found->integer;
    return TAKT_OK;
}

takt_status takt_gguf_get_real(const takt_gguf *gguf, const char *key, double *value,
                               takt_error *error) {
    const takt_gguf_value *found = takt_gguf_find(gguf, key);
    if (!found)
        return TAKT_OK;
    TAKT_TRY(expect(gguf, key, is_number(found->type), "a number", error));
    *value = found->real;
    return TAKT_OK;
}

takt_status takt_gguf_get_bool(const takt_gguf *gguf, const char *key, bool *value,
                               takt_error *error) {
    const takt_gguf_value *found = takt_gguf_find(gguf, key);
    if (!found)
        return TAKT_OK;
    TAKT_TRY(expect(gguf, key, found->type == TAKT_GGUF_BOOL, "true or false", error));
    *value = found->integer != 0;
    return TAKT_OK;
}

/* A value's bytes, followed by a NUL. */
static takt_status load(const takt_gguf *gguf, const takt_gguf_value *value, takt_arena *arena,
                        const char **bytes, takt_error *error) {
    char *room = takt_arena_alloc(arena, value->size + 1, 1);
    if (!room)
        return takt_fail_memory(error, value->key);
    *bytes = room;
    return takt_file_read(gguf->file, value->offset, room, value->size, error);
}

takt_status takt_gguf_get_string(const takt_gguf *gguf, const char *key, takt_arena *arena,
                                 takt_text *value, takt_error *error) {
    const takt_gguf_value *found = takt_gguf_find(gguf, key);
    if (!found)
        return TAKT_OK;
    TAKT_TRY(expect(gguf, key, found->type == TAKT_GGUF_STRING, "a string", error));
    value->size = found->size;
    return load(gguf, found, arena, &value->bytes, error);
}

static bool is_array_of(const takt_gguf_value *value, takt_gguf_type item_type) {
    return value->type == TAKT_GGUF_ARRAY && value->item_type == item_type;
}

takt_status takt_gguf_get_numbers(const takt_gguf *gguf, const char *key, takt_gguf_type item_type,
                                  takt_arena *arena, const void **items, size_t *count,
                                  takt_error *error) {
    const takt_gguf_value *found = takt_gguf_find(gguf, key);
    if (!found)
        return TAKT_OK;
    TAKT_TRY(expect(gguf, key, is_array_of(found, item_type), "an array of the right type", error));
    const char *bytes = NULL;
    TAKT_TRY(load(gguf, found, arena, &bytes, error));
    *items = bytes;
    *count = found->count;
    return TAKT_OK;
}

takt_status takt_gguf_get_strings(const takt_gguf *gguf, const char *key, takt_arena *arena,
                                  const takt_text **items, size_t *count, takt_error *error) {
    const takt_gguf_value *found = takt_gguf_find(gguf, key);
    if (!found)
        return TAKT_OK;
    TAKT_TRY(expect(gguf, key, is_array_of(found, TAKT_GGUF_STRING), "an array of strings", error));
    const char *bytes = NULL;
    TAKT_TRY(load(gguf, found, arena, &bytes, error));
    takt_text *texts = takt_arena_alloc(arena, found->count, sizeof *texts);
    if (!texts)
        return takt_fail_memory(error, key);

    /* The lengths were checked with the header, but the file may have changed since. */
    size_t at = 0;
    for (size_t i = 0; i < found->count; i++) {
        size_t size = 0;
        TAKT_TRY(expect(gguf, key, found->size - at >= sizeof size, "whole", error));
        memcpy(&size, bytes + at, sizeof size);
        at += sizeof size;
        TAKT_TRY(expect(gguf, key, found->size - at >= size, "whole", error));
        texts[i] = (takt_text){bytes + at, size};
        at += size;
    }
    *items = texts;
    *count = found->count;
    return TAKT_OK;
}
