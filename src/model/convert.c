#include "model/convert.h"

#include <math.h>

size_t takt_widest_row(const takt_shape *shape) {
    return takt_max(shape->width, takt_max(shape->ffn_width, shape->heads * shape->head_size));
}

size_t takt_converter_bytes(const takt_shape *shape) {
    return 3 * takt_widest_row(shape) * sizeof(float) + TAKT_ARENA_CHUNK_BYTES;
}

takt_status takt_converter_start(takt_converter *converter, takt_arena *arena, takt_error *error) {
    const takt_description *model = converter->model;
    const size_t widest = takt_widest_row(&model->config.shape);
    float *buffers = takt_arena_alloc(arena, 3 * widest, sizeof(float));
    if (!buffers)
        return takt_fail_memory(error, "converting the weights");
    converter->values = buffers;
    converter->source_row = (uint8_t *)(buffers + widest);
    converter->row = (uint8_t *)(buffers + 2 * widest);

    for (size_t i = 0; i < model->tensor_count; i++)
        converter->total_bytes += takt_source_tensor_bytes(model->tensors[i].source);
    return TAKT_OK;
}

/* We pair a head's output i with i + size / 2, as safetensors do. Some GGUF files pair 2i with
 * 2i + 1. This gives the place in the source of the output that we want at `index`. */
static size_t source_output(const takt_converter *converter, const takt_tensor *tensor,
                            size_t index) {
    const takt_config *config = &converter->model->config;
    const bool is_turned = tensor->role == TAKT_ROLE_Q || tensor->role == TAKT_ROLE_K;
    if (!is_turned || !config->architecture->gguf_pairs_adjacent ||
        converter->for_gguf == converter->model->source.is_gguf)
        return index;

    const size_t half = config->shape.head_size / 2;
    const size_t in_head = index % (2 * half);
    const size_t head_start = index - in_head;
    if (converter->for_gguf)
        return head_start + in_head / 2 + in_head % 2 * half;
    return head_start + in_head % half * 2 + in_head / half;
}

static takt_status report_progress(takt_converter *converter, size_t bytes, takt_error *error) {
    const size_t before = converter->done_bytes;
    const size_t done = converter->done_bytes += bytes;
    const bool is_due = before / TAKT_MIB != done / TAKT_MIB || done == converter->total_bytes;
    if (converter->progress && is_due &&
        !converter->progress(converter->progress_user, done, converter->total_bytes))
        return takt_fail(error, TAKT_ERR_CANCELLED, "stopped while converting %s",
                         converter->model->source.path);
    return TAKT_OK;
}

static bool all_within(const float *values, size_t count, float most) {
    int outside = 0;
    for (size_t i = 0; i < count; i++)
        outside |= !(fabsf(values[i]) <= most);
    return !outside;
}

takt_status takt_convert_row(takt_converter *converter, const takt_tensor *tensor,
                             const takt_weight_type *type, size_t index, const uint8_t **row,
                             takt_error *error) {
    const takt_source_tensor *source = tensor->source;
    const size_t bytes = takt_row_bytes(source->type, source->columns);
    const size_t source_index = tensor->is_matrix ? source_output(converter, tensor, index) : 0;
    TAKT_TRY(takt_file_read(source->file, source->offset + source_index * bytes,
                            converter->source_row, bytes, error));
    TAKT_TRY(report_progress(converter, bytes, error));
    *row = converter->source_row;
    if (tensor->is_matrix && type == source->type)
        return TAKT_OK;

    /* The largest half: beyond it no f16 weight and no block's scale is safe. */
    const float most = 65504;
    takt_row_to_floats(source->type, converter->source_row, source->columns, converter->values);
    if (!all_within(converter->values, source->columns, most))
        return takt_fail(error, TAKT_ERR_FORMAT,
                         "%s is damaged: tensor %s holds a value that is huge or not a number",
                         source->file->path, source->name);

    *row = converter->row;
    if (tensor->is_matrix) {
        takt_row_from_floats(type, converter->values, source->columns, converter->row);
        return TAKT_OK;
    }
    float *vector = (float *)converter->row;
    for (size_t i = 0; i < source->columns; i++)
        vector[i] = converter->values[source_output(converter, tensor, i)];
    return TAKT_OK;
}
