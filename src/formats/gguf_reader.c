#include "formats/gguf_reader.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "kernels/weight_types.h"

/* Reads a header from front to back, through a small window. */
typedef struct cursor {
    const takt_file *file;
    takt_error *error;
    size_t offset;
    size_t window_offset;
    size_t window_size;
    uint8_t window[16 * 1024];
} cursor;

static takt_status skip(cursor *in, uint64_t count, size_t item_bytes) {
    if (count > (in->file->size - in->offset) / item_bytes)
        return takt_fail(in->error, TAKT_ERR_FORMAT,
                         "%s is truncated or damaged: its header runs past the file's %zu bytes",
                         in->file->path, in->file->size);
    in->offset += count * item_bytes;
    return TAKT_OK;
}

/* `size` is at most the window's. */
static takt_status take(cursor *in, void *bytes, size_t size) {
    const size_t start = in->offset;
    TAKT_TRY(skip(in, size, 1));
    if (start + size > in->window_offset + in->window_size) {
        in->window_offset = start;
        in->window_size = takt_min(sizeof in->window, in->file->size - start);
        TAKT_TRY(takt_file_read(in->file, start, in->window, in->window_size, in->error));
    }
    memcpy(bytes, in->window + (start - in->window_offset), size);
    return TAKT_OK;
}

static takt_status take_name(cursor *in, takt_arena *arena, const char **name) {
    uint64_t size = 0;
    TAKT_TRY(take(in, &size, sizeof size));
    if (size > TAKT_MAX_NAME_BYTES)
        return takt_fail(in->error, TAKT_ERR_FORMAT,
                         "%s is damaged: the name at byte %zu claims %" PRIu64
                         " bytes, and the limit is %d",
                         in->file->path, in->offset - sizeof size, size, TAKT_MAX_NAME_BYTES);
    char *text = takt_arena_alloc(arena, size + 1, 1);
    if (!text)
        return takt_fail_memory(in->error, "reading the model's header");
    *name = text;
    return take(in, text, size);
}

static takt_status take_type(cursor *in, const char *key, takt_gguf_type *type) {
    uint32_t id = 0;
    TAKT_TRY(take(in, &id, sizeof id));
    if (id > TAKT_GGUF_F64)
        return takt_fail(in->error, TAKT_ERR_FORMAT, "%s is damaged: %s has the value type %u",
                         in->file->path, key, id);
    *type = (takt_gguf_type)id;
    return TAKT_OK;
}

static takt_status take_scalar(cursor *in, takt_gguf_value *value) {
    union {
        int8_t i8;
        int16_t i16;
        int32_t i32;
        int64_t i64;
        float f32;
        double f64;
    } raw = {.i64 = 0};
    value->offset = in->offset;
    TAKT_TRY(take(in, &raw, takt_gguf_scalar_bytes(value->type)));

    /* The bytes that were not read are zero, which is how an unsigned type widens. */
    value->integer = raw.i64;
    if (value->type == TAKT_GGUF_I8)
        value->integer = (int64_t)raw.i8;
    if (value->type == TAKT_GGUF_I16)
        value->integer = raw.i16;
    if (value->type == TAKT_GGUF_I32)
        value->integer = raw.i32;

    value->real = (double)value->integer;
    if (value->type == TAKT_GGUF_F32)
        value->real = raw.f32;
    if (value->type == TAKT_GGUF_F64)
        value->real = raw.f64;
    return TAKT_OK;
}

static takt_status skip_array(cursor *in, takt_gguf_value *value) {
    TAKT_TRY(take_type(in, value->key, &value->item_type));
    TAKT_TRY(take(in, &value->count, sizeof value->count));
    value->offset = in->offset;
    if (value->item_type == TAKT_GGUF_ARRAY)
        return takt_fail(in->error, TAKT_ERR_UNSUPPORTED, "%s: %s is an array of arrays",
                         in->file->path, value->key);
    if (value->item_type != TAKT_GGUF_STRING)
        return skip(in, value->count, takt_gguf_scalar_bytes(value->item_type));

    for (size_t i = 0; i < value->count; i++) {
        uint64_t size = 0;
        TAKT_TRY(take(in, &size, sizeof size));
        TAKT_TRY(skip(in, size, 1));
    }
    return TAKT_OK;
}

static takt_status take_value(cursor *in, takt_arena *arena, takt_gguf_value *value) {
    TAKT_TRY(take_name(in, arena, &value->key));
    TAKT_TRY(take_type(in, value->key, &value->type));
    if (value->type == TAKT_GGUF_ARRAY) {
        TAKT_TRY(skip_array(in, value));
    } else if (value->type == TAKT_GGUF_STRING) {
        TAKT_TRY(take(in, &value->count, sizeof value->count));
        value->offset = in->offset;
        TAKT_TRY(skip(in, value->count, 1));
    } else {
        TAKT_TRY(take_scalar(in, value));
    }
    value->size = in->offset - value->offset;
    return TAKT_OK;
}

/* People are often handed one of these in place of the model that they asked for. */
static takt_status refuse_other_file(const takt_file *file, takt_error *error) {
    char start[32] = {0};
    TAKT_TRY(takt_file_read(file, 0, start, takt_min(sizeof start - 1, file->size), error));
    const char *hint = "";
    if (file->size == 0)
        hint = ": it is empty";
    else if (strstr(start, "git-lfs"))
        hint = ": it is a Git LFS pointer, so the model itself was not downloaded";
    else if (start[0] == '<')
        hint = ": it looks like a web page";
    else if (takt_ends_with(file->path, ".safetensors") || takt_ends_with(file->path, ".json"))
        hint = ": for a Hugging Face model, give its folder";
    else if (takt_ends_with(file->path, ".onnx"))
        hint = ": an ONNX model can embed or be a task's rung, but not generate";
    return takt_fail(error, TAKT_ERR_FORMAT, "%s is not a GGUF file%s", file->path, hint);
}

static int by_text(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static takt_status refuse_repeated_key(const takt_gguf *gguf, takt_arena *arena,
                                       takt_error *error) {
    const char **keys = takt_arena_alloc(arena, gguf->value_count, sizeof *keys);
    if (!keys)
        return takt_fail_memory(error, "reading the model's header");
    for (size_t i = 0; i < gguf->value_count; i++)
        keys[i] = gguf->values[i].key;
    qsort(keys, gguf->value_count, sizeof *keys, by_text);
    for (size_t i = 1; i < gguf->value_count; i++)
        if (strcmp(keys[i - 1], keys[i]) == 0)
            return takt_fail(error, TAKT_ERR_FORMAT, "%s has the key %s twice", gguf->file->path,
                             keys[i]);
    return TAKT_OK;
}

takt_status takt_gguf_read_values(const takt_file *file, takt_arena *arena, takt_gguf *gguf,
                                  takt_error *error) {
    cursor in = {.file = file, .error = error};
    char magic[4] = {0};
    TAKT_TRY(take(&in, magic, takt_min(sizeof magic, file->size)));
    if (memcmp(magic, "GGUF", sizeof magic) != 0)
        return refuse_other_file(file, error);

    uint32_t version = 0;
    size_t tensor_count = 0;
    size_t value_count = 0;
    TAKT_TRY(take(&in, &version, sizeof version));
    if (version != 2 && version != TAKT_GGUF_VERSION)
        return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                         "%s has GGUF version %u; takt reads little-endian versions 2 and 3",
                         file->path, version);
    TAKT_TRY(take(&in, &tensor_count, sizeof tensor_count));
    TAKT_TRY(take(&in, &value_count, sizeof value_count));
    if (tensor_count > TAKT_MAX_TENSORS || value_count > TAKT_MAX_GGUF_KEYS)
        return takt_fail(error, TAKT_ERR_LIMIT,
                         "%s claims %zu tensors and %zu keys; the limits are %d and %d", file->path,
                         tensor_count, value_count, TAKT_MAX_TENSORS, TAKT_MAX_GGUF_KEYS);

    *gguf = (takt_gguf){file, takt_arena_alloc(arena, value_count, sizeof(takt_gguf_value)), 0};
    if (!gguf->values)
        return takt_fail_memory(error, "reading the model's header");
    for (; gguf->value_count < value_count; gguf->value_count++)
        TAKT_TRY(take_value(&in, arena, &gguf->values[gguf->value_count]));
    gguf->table_offset = in.offset;
    gguf->tensor_count = tensor_count;
    return refuse_repeated_key(gguf, arena, error);
}

/* For messages: the types that takt does not read. */
static const char *const other_type_names[] = {
    [9] = "q8_1",    [10] = "q2_k",    [11] = "q3_k",  [15] = "q8_k",  [16] = "iq2_xxs",
    [17] = "iq2_xs", [18] = "iq3_xxs", [19] = "iq1_s", [21] = "iq3_s", [22] = "iq2_s",
    [23] = "iq4_xs", [24] = "i8",      [25] = "i16",   [26] = "i32",   [27] = "i64",
    [28] = "f64",    [29] = "iq1_m",   [39] = "mxfp4", [40] = "nvfp4",
};

static const char *name_of_other_type(uint32_t id, takt_arena *arena) {
    if (id < TAKT_COUNT(other_type_names) && other_type_names[id])
        return other_type_names[id];
    char number[32];
    snprintf(number, sizeof number, "number %u", id);
    return takt_arena_copy(arena, takt_text_of(number));
}

static takt_status take_tensor(cursor *in, takt_arena *arena, takt_source_tensor *tensor) {
    uint32_t axes = 0;
    TAKT_TRY(take_name(in, arena, &tensor->name));
    TAKT_TRY(take(in, &axes, sizeof axes));
    tensor->file = in->file;
    tensor->rows = 1;
    tensor->columns = 1;
    bool possible = axes <= 4;
    for (size_t axis = 0; axis < axes && possible; axis++) {
        uint64_t length = 0;
        TAKT_TRY(take(in, &length, sizeof length));
        possible = takt_source_grow_axis(axis == 0 ? &tensor->columns : &tensor->rows, length);
    }
    if (!possible)
        return takt_fail(in->error, TAKT_ERR_FORMAT,
                         "%s is damaged: tensor %s has an impossible shape", in->file->path,
                         tensor->name);

    uint32_t type_id = 0;
    TAKT_TRY(take(in, &type_id, sizeof type_id));
    tensor->type = takt_weight_type_of(type_id);
    tensor->type_name = tensor->type ? tensor->type->name : name_of_other_type(type_id, arena);
    if (!tensor->type_name)
        return takt_fail_memory(in->error, "reading the model's header");
    return take(in, &tensor->offset, sizeof tensor->offset);
}

takt_status takt_gguf_read_tensors(const takt_gguf *gguf, takt_arena *arena,
                                   takt_source_tensor *tensors, takt_error *error) {
    int64_t alignment = TAKT_GGUF_DEFAULT_ALIGNMENT;
    TAKT_TRY(takt_gguf_get_integer(gguf, "general.alignment", &alignment, error));
    if (alignment < 1 || alignment > INT32_MAX || (alignment & (alignment - 1)) != 0)
        return takt_fail(error, TAKT_ERR_FORMAT, "%s is damaged: its alignment is %" PRId64,
                         gguf->file->path, alignment);

    cursor in = {.file = gguf->file, .error = error, .offset = gguf->table_offset};
    for (size_t i = 0; i < gguf->tensor_count; i++)
        TAKT_TRY(take_tensor(&in, arena, &tensors[i]));

    const size_t data_offset = takt_round_up(in.offset, (size_t)alignment);
    for (size_t i = 0; i < gguf->tensor_count; i++) {
        if (tensors[i].offset > SIZE_MAX / 4 || tensors[i].offset % (size_t)alignment != 0)
            return takt_fail(error, TAKT_ERR_FORMAT,
                             "%s is damaged: tensor %s has an impossible offset", gguf->file->path,
                             tensors[i].name);
        tensors[i].offset += data_offset;
    }
    return TAKT_OK;
}
