#include "formats/source.h"

#include <stdlib.h>
#include <xxhash.h>

#include "formats/gguf_parts.h"
#include "formats/safetensors.h"
#include "kernels/weight_types.h"

takt_status takt_source_add_file(takt_source *source, const char *path, const takt_file **file,
                                 takt_error *error) {
    if (source->file_count == TAKT_MAX_MODEL_FILES)
        return takt_fail(error, TAKT_ERR_LIMIT, "%s has more than %d files", source->path,
                         TAKT_MAX_MODEL_FILES);
    const char *kept_path = takt_arena_copy(&source->arena, takt_text_of(path));
    if (!kept_path)
        return takt_fail_memory(error, "reading the model's header");
    TAKT_TRY(takt_file_open(&source->files[source->file_count], kept_path, error));
    *file = &source->files[source->file_count++];
    return TAKT_OK;
}

takt_status takt_source_add_tensors(takt_source *source, size_t count, takt_source_tensor **added,
                                    takt_error *error) {
    const size_t total = source->tensor_count + count;
    if (total > TAKT_MAX_TENSORS)
        return takt_fail(error, TAKT_ERR_LIMIT, "%s has more than %d tensors", source->path,
                         TAKT_MAX_TENSORS);
    if (total >= source->tensor_capacity) {
        const size_t capacity = total + source->tensor_capacity + 1;
        takt_source_tensor *grown = takt_arena_alloc(&source->arena, capacity, sizeof *grown);
        if (!grown)
            return takt_fail_memory(error, "reading the model's header");
        if (source->tensors)
            memcpy(grown, source->tensors, source->tensor_count * sizeof *grown);
        source->tensors = grown;
        source->tensor_capacity = capacity;
    }
    *added = source->tensors + source->tensor_count;
    source->tensor_count = total;
    return TAKT_OK;
}

bool takt_source_grow_axis(size_t *extent, uint64_t length) {
    const size_t most = (size_t)1 << 28;
    if (length == 0 || length > most / *extent)
        return false;
    *extent *= length;
    return true;
}

size_t takt_source_tensor_bytes(const takt_source_tensor *tensor) {
    return takt_tensor_bytes(tensor->type, tensor->rows, tensor->columns);
}

/* ---- Telling when files change ---- */

static const char *const side_files[TAKT_SIDE_FILE_COUNT] = {
    "config.json",           "generation_config.json",   "tokenizer.json",
    "tokenizer_config.json", "special_tokens_map.json",  "chat_template.jinja",
    "chat_template.json",    "preprocessor_config.json", "processor_config.json",
};

bool takt_source_has_file(const takt_source *source, const char *path) {
    for (size_t i = 0; i < source->file_count; i++)
        if (takt_path_is_same_file(source->files[i].path, path))
            return true;
    for (size_t i = 0; i < TAKT_COUNT(side_files) && !source->is_gguf; i++) {
        takt_path side;
        if (takt_path_format(&side, NULL, "%s/%s", source->path, side_files[i]) == TAKT_OK &&
            takt_path_is_same_file(side.text, path))
            return true;
    }
    return false;
}

static takt_file_stamp stamp_of(const takt_file *file) {
    return (takt_file_stamp){file->size, file->changed_ns};
}

/* A file that is absent has a stamp of zeros. */
static takt_status read_stamp(const char *path, takt_file_stamp *stamp, takt_error *error) {
    takt_file file = {0};
    if (!takt_path_is_absent(path))
        TAKT_TRY(takt_file_open(&file, path, error));
    *stamp = stamp_of(&file);
    takt_file_close(&file);
    return TAKT_OK;
}

static takt_status stamp_side_files(takt_source *source, takt_error *error) {
    for (size_t i = 0; i < TAKT_COUNT(side_files); i++) {
        takt_path path;
        TAKT_TRY(takt_path_format(&path, error, "%s/%s", source->path, side_files[i]));
        TAKT_TRY(read_stamp(path.text, &source->side_stamps[i], error));
    }
    return TAKT_OK;
}

static uint64_t add_stamp(uint64_t fingerprint, takt_file_stamp stamp) {
    return XXH3_64bits_withSeed(&stamp, sizeof stamp, fingerprint);
}

uint64_t takt_source_fingerprint(const takt_source *source) {
    uint64_t fingerprint = 0;
    for (size_t i = 0; i < source->file_count; i++)
        fingerprint = add_stamp(fingerprint, stamp_of(&source->files[i]));
    for (size_t i = 0; i < TAKT_COUNT(side_files) && !source->is_gguf; i++)
        fingerprint = add_stamp(fingerprint, source->side_stamps[i]);
    return fingerprint;
}

static takt_status check_stamp(const char *path, takt_file_stamp expected, takt_error *error) {
    takt_file_stamp found;
    TAKT_TRY(read_stamp(path, &found, error));
    if (found.size != expected.size || found.changed_ns != expected.changed_ns)
        return takt_fail(error, TAKT_ERR_IO, "%s changed while it was being read", path);
    return TAKT_OK;
}

takt_status takt_source_check_unchanged(const takt_source *source, takt_error *error) {
    for (size_t i = 0; i < source->file_count; i++)
        TAKT_TRY(check_stamp(source->files[i].path, stamp_of(&source->files[i]), error));
    for (size_t i = 0; i < TAKT_COUNT(side_files) && !source->is_gguf; i++) {
        takt_path path;
        TAKT_TRY(takt_path_format(&path, error, "%s/%s", source->path, side_files[i]));
        TAKT_TRY(check_stamp(path.text, source->side_stamps[i], error));
    }
    return TAKT_OK;
}

/* ---- Either kind of source ---- */

takt_status takt_source_open(takt_source *source, const char *path, takt_budget *budget,
                             takt_error *error) {
    *source = (takt_source){.arena = {.budget = budget}, .is_gguf = !takt_path_is_folder(path)};
    source->path = takt_arena_copy(&source->arena, takt_text_of(path));
    source->files = takt_arena_alloc(&source->arena, TAKT_MAX_MODEL_FILES, sizeof(takt_file));
    if (!source->path || !source->files)
        return takt_fail_memory(error, "reading the model's header");
    return source->is_gguf ? takt_gguf_open_first_part(source, error)
                           : stamp_side_files(source, error);
}

static int by_place(const void *left, const void *right) {
    const takt_source_tensor *a = left;
    const takt_source_tensor *b = right;
    if (a->file != b->file)
        return a->file < b->file ? -1 : 1;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

static int by_name(const void *left, const void *right) {
    const takt_source_tensor *a = left;
    const takt_source_tensor *b = right;
    return strcmp(a->name, b->name);
}

/* Early files gave Q2_0's number to blocks of 128 weights in 34 bytes. Only their size tells. */
static bool is_early_q2_0(const takt_source_tensor *tensor, size_t room) {
    return tensor->type && tensor->type->id == TAKT_TYPE_Q2_0 && tensor->columns % 128 == 0 &&
           room < takt_source_tensor_bytes(tensor) &&
           room >= tensor->rows * tensor->columns / 128 * 34;
}

/* `next` is the tensor after this one in its file, if there is one. */
static takt_status check_place(const takt_source_tensor *tensor, const takt_source_tensor *next,
                               takt_error *error) {
    const takt_file *file = tensor->file;
    if (tensor->type && tensor->columns % tensor->type->block_columns != 0)
        return takt_fail(error, TAKT_ERR_FORMAT,
                         "%s is inconsistent: tensor %s is %s, but its rows have %zu values",
                         file->path, tensor->name, tensor->type_name, tensor->columns);
    if (next && is_early_q2_0(tensor, next->offset - tensor->offset))
        return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                         "%s: tensor %s has an early layout of Q2_0, with 128 weights in a block; "
                         "takt reads the standard one, with 64",
                         file->path, tensor->name);
    const size_t end = tensor->offset + (tensor->type ? takt_source_tensor_bytes(tensor) : 0);
    if (next && end > next->offset)
        return takt_fail(error, TAKT_ERR_FORMAT, "%s is inconsistent: tensors %s and %s overlap",
                         file->path, tensor->name, next->name);
    if (!next && end > file->size)
        return takt_fail(error, TAKT_ERR_FORMAT, "%s is truncated: expected %zu bytes, found %zu",
                         file->path, end, file->size);
    return TAKT_OK;
}

takt_status takt_source_open_tensors(takt_source *source, takt_error *error) {
    TAKT_TRY(source->is_gguf ? takt_gguf_list_tensors(source, error)
                             : takt_safetensors_open(source, error));
    takt_source_tensor *tensors = source->tensors;
    const size_t count = source->tensor_count;
    if (count == 0)
        return takt_fail(error, TAKT_ERR_FORMAT, "%s has no tensors", source->path);

    qsort(tensors, count, sizeof *tensors, by_place);
    for (size_t i = 0; i < count; i++) {
        const bool last = i + 1 == count || tensors[i + 1].file != tensors[i].file;
        TAKT_TRY(check_place(&tensors[i], last ? NULL : &tensors[i + 1], error));
    }
    qsort(tensors, count, sizeof *tensors, by_name);
    for (size_t i = 1; i < count; i++)
        if (by_name(&tensors[i - 1], &tensors[i]) == 0)
            return takt_fail(error, TAKT_ERR_FORMAT, "%s has the tensor %s twice", source->path,
                             tensors[i].name);
    return TAKT_OK;
}

void takt_source_close(takt_source *source) {
    for (size_t i = 0; i < source->file_count; i++)
        takt_file_close(&source->files[i]);
    takt_arena_release(&source->arena);
    *source = (takt_source){0};
}

const takt_source_tensor *takt_source_find(const takt_source *source, const char *name) {
    const takt_source_tensor key = {.name = name};
    return bsearch(&key, source->tensors, source->tensor_count, sizeof key, by_name);
}
