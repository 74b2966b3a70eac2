#include "formats/safetensors.h"

#include "base/json.h"
#include "kernels/weight_types.h"

static const takt_weight_type *type_of(const char *dtype) {
    if (strcmp(dtype, "F32") == 0)
        return takt_weight_type_of(TAKT_TYPE_F32);
    if (strcmp(dtype, "F16") == 0)
        return takt_weight_type_of(TAKT_TYPE_F16);
    if (strcmp(dtype, "BF16") == 0)
        return takt_weight_type_of(TAKT_TYPE_BF16);
    return NULL;
}

/* False if the entry does not describe a tensor. */
static bool parse_entry(json_t *entry, size_t data_offset, takt_source_tensor *tensor) {
    /* Not with json_unpack(), which allocates, and would blame the entry if it could not. */
    const json_t *shape = json_object_get(entry, "shape");
    const json_t *offsets = json_object_get(entry, "data_offsets");
    const json_t *first = json_array_get(offsets, 0);
    const json_t *last = json_array_get(offsets, 1);
    tensor->type_name = json_string_value(json_object_get(entry, "dtype"));
    if (!tensor->type_name || !json_is_integer(first) || !json_is_integer(last))
        return false;
    const json_int_t begin = json_integer_value(first);
    const json_int_t end = json_integer_value(last);
    if (!json_is_array(shape) || begin < 0 || end < begin || (size_t)end > SIZE_MAX / 4)
        return false;

    tensor->type = type_of(tensor->type_name);
    tensor->offset = data_offset + (size_t)begin;
    tensor->rows = 1;
    tensor->columns = 1;
    const size_t axes = json_array_size(shape);
    for (size_t axis = 0; axis < axes; axis++) {
        const json_int_t length = json_integer_value(json_array_get(shape, axis));
        size_t *extent = axis + 1 == axes ? &tensor->columns : &tensor->rows;
        if (!takt_source_grow_axis(extent, (uint64_t)length))
            return false;
    }
    if (strcmp(tensor->type_name, "U8") == 0 && axes == 2 && tensor->columns % 4 == 0) {
        tensor->type = &takt_packed_ternary_type;
        tensor->rows *= 4;
    }
    return !tensor->type || takt_source_tensor_bytes(tensor) == (size_t)(end - begin);
}

static takt_status list_tensors(takt_source *source, const takt_file *file, json_t *header,
                                size_t data_offset, takt_error *error) {
    json_object_del(header, "__metadata__");
    takt_source_tensor *tensor = NULL;
    TAKT_TRY(takt_source_add_tensors(source, json_object_size(header), &tensor, error));

    const char *name = NULL;
    json_t *entry = NULL;
    json_object_foreach(header, name, entry) {
        if (strlen(name) > TAKT_MAX_NAME_BYTES)
            return takt_fail(error, TAKT_ERR_FORMAT,
                             "%s has a tensor name of %zu bytes, and the limit is %d", file->path,
                             strlen(name), TAKT_MAX_NAME_BYTES);
        if (!parse_entry(entry, data_offset, tensor))
            return takt_fail(error, TAKT_ERR_FORMAT,
                             "%s is damaged: the type, shape and size of tensor %.100s disagree",
                             file->path, name);
        tensor->file = file;
        tensor->name = takt_arena_copy(&source->arena, takt_text_of(name));
        tensor->type_name = takt_arena_copy(&source->arena, takt_text_of(tensor->type_name));
        if (!tensor->name || !tensor->type_name)
            return takt_fail_memory(error, "reading the model's header");
        tensor++;
    }
    return TAKT_OK;
}

static takt_status read_header(const takt_file *file, takt_arena *scratch, takt_text *header,
                               takt_error *error) {
    TAKT_TRY(takt_file_read(file, 0, &header->size, sizeof header->size, error));
    if (memcmp(&header->size, "version ", sizeof header->size) == 0)
        return takt_fail(error, TAKT_ERR_FORMAT,
                         "%s is a Git LFS pointer, so the weights were not downloaded", file->path);
    if (header->size > TAKT_MAX_JSON_BYTES)
        return takt_fail(
            error, TAKT_ERR_FORMAT,
            "%s is not a safetensors file: its header claims %zu bytes, and the limit is %d",
            file->path, header->size, TAKT_MAX_JSON_BYTES);
    char *bytes = takt_arena_alloc(scratch, header->size, 1);
    if (!bytes)
        return takt_fail_memory(error, file->path);
    header->bytes = bytes;
    return takt_file_read(file, sizeof header->size, bytes, header->size, error);
}

static takt_status open_shard(takt_source *source, const char *name, takt_error *error) {
    takt_path path;
    const takt_file *file = NULL;
    TAKT_TRY(takt_path_format(&path, error, "%s/%s", source->path, name));
    for (size_t i = 0; i < source->file_count; i++)
        if (strcmp(source->files[i].path, path.text) == 0)
            return TAKT_OK;
    TAKT_TRY(takt_source_add_file(source, path.text, &file, error));

    takt_arena scratch = {.budget = source->arena.budget};
    takt_text text = {0};
    takt_json header = {0};
    takt_status status = read_header(file, &scratch, &text, error);
    if (status == TAKT_OK)
        status = takt_json_parse(&header, text, file->path, scratch.budget, error);
    if (status == TAKT_OK)
        status = list_tensors(source, file, header.root, sizeof text.size + text.size, error);
    takt_json_free(&header);
    takt_arena_release(&scratch);
    return status;
}

static takt_status open_shards(takt_source *source, json_t *weight_map, takt_error *error) {
    const char *tensor_name = NULL;
    json_t *entry = NULL;
    json_object_foreach(weight_map, tensor_name, entry) {
        const char *shard = json_string_value(entry);
        if (!shard || strpbrk(shard, "/\\"))
            return takt_fail(error, TAKT_ERR_FORMAT,
                             "%s: the index does not put tensor %.100s in a file of this folder",
                             source->path, tensor_name);
        TAKT_TRY(open_shard(source, shard, error));
    }
    return TAKT_OK;
}

takt_status takt_safetensors_open(takt_source *source, takt_error *error) {
    takt_path whole;
    TAKT_TRY(takt_path_format(&whole, error, "%s/model.safetensors", source->path));
    if (!takt_path_is_absent(whole.text))
        return open_shard(source, "model.safetensors", error);

    takt_json index;
    TAKT_TRY(takt_json_load_optional(&index, source->path, "model.safetensors.index.json",
                                     source->arena.budget, error));
    if (!index.root)
        return takt_fail(error, TAKT_ERR_IO,
                         "%s has neither model.safetensors nor model.safetensors.index.json",
                         source->path);
    const takt_status status =
        open_shards(source, json_object_get(index.root, "weight_map"), error);
    takt_json_free(&index);
    return status;
}
