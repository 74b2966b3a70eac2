#include "model/convert.h"

#include <math.h>

#include "kernels/scalar_math.h"
#include "model/ternary.h"

size_t takt_converter_bytes(const takt_description *model) {
    return 3 * model->widest_row * sizeof(float) + TAKT_ARENA_CHUNK_BYTES;
}

takt_status takt_converter_start(takt_converter *converter, takt_arena *arena, takt_error *error) {
    const takt_description *model = converter->model;
    const size_t widest = model->widest_row;
    float *buffers = takt_arena_alloc(arena, 3 * widest, sizeof(float));
    if (!buffers)
        return takt_fail_memory(error, "converting the weights");
    converter->values = buffers;
    converter->source_row = (uint8_t *)(buffers + widest);
    converter->row = (uint8_t *)(buffers + 2 * widest);

    for (size_t i = 0; i < model->tensor_count; i++) {
        const takt_source_tensor *source = model->tensors[i].source;
        converter->total_bytes += source->rows * takt_row_bytes(source->type, source->columns);
    }
    return TAKT_OK;
}

/* We take a DeltaNet's value heads in GGUF's order, with one of each key head before a second of
 * any. Safetensors have each key head's together. This gives the place in the source of what we
 * want at `index`, where the value heads start at `first` and each has `size`. */
static size_t source_value(const takt_converter *converter, size_t index, size_t first,
                           size_t size) {
    const takt_shape *shape = &converter->model->config.shape;
    if (index < first || converter->model->source.is_gguf)
        return index;
    const size_t head = (index - first) / size;
    const size_t sharing = shape->delta_value_heads / shape->delta_key_heads;
    const size_t source = head % shape->delta_key_heads * sharing + head / shape->delta_key_heads;
    return first + source * size + (index - first) % size;
}

/* We pair a head's output i with i + size / 2, as safetensors do. Some GGUF files pair 2i with
 * 2i + 1. This gives the place in the source of the output that we want at `index`. */
static size_t source_pair(const takt_converter *converter, size_t index) {
    const takt_config *config = &converter->model->config;
    if (!config->architecture->gguf_pairs_adjacent ||
        converter->for_gguf == converter->model->source.is_gguf)
        return index;

    const size_t half = config->shape.head_size / 2;
    const size_t in_head = index % (2 * half);
    const size_t head_start = index - in_head;
    if (converter->for_gguf)
        return head_start + in_head / 2 + in_head % 2 * half;
    return head_start + in_head % half * 2 + in_head / half;
}

static size_t source_output(const takt_converter *converter, const takt_tensor *tensor,
                            size_t index) {
    const takt_shape *shape = &converter->model->config.shape;
    const size_t first_value = takt_delta_input_width(shape) - takt_delta_value_width(shape);
    switch (tensor->role) {
    case TAKT_ROLE_Q:
    case TAKT_ROLE_K:
        return source_pair(converter, index);
    case TAKT_ROLE_DELTA_INPUTS:
    case TAKT_ROLE_DELTA_TAPS:
        return source_value(converter, index, first_value, shape->delta_head_size);
    case TAKT_ROLE_DELTA_GATES:
        return source_value(converter, index, 0, shape->delta_head_size);
    case TAKT_ROLE_DELTA_RATES:
    case TAKT_ROLE_DELTA_TIMES:
    case TAKT_ROLE_DELTA_FADES:
    case TAKT_ROLE_DELTA_TIME_BIAS:
        return source_value(converter, index, 0, 1);
    default:
        return index;
    }
}

static bool reorders_columns(const takt_converter *converter, const takt_tensor *tensor) {
    return tensor->role == TAKT_ROLE_DELTA_OUT && !converter->model->source.is_gguf;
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

static takt_status read_row(takt_converter *converter, const takt_source_tensor *source,
                            size_t index, takt_error *error) {
    const size_t bytes = takt_row_bytes(source->type, source->columns);
    return takt_file_read(source->file, source->offset + index * bytes, converter->source_row,
                          bytes, error);
}

takt_status takt_read_floats(takt_converter *converter, const takt_source_tensor *source,
                             size_t index, takt_error *error) {
    TAKT_TRY(read_row(converter, source, index, error));
    takt_row_to_floats(source->type, converter->source_row, source->columns, converter->values);
    if (!all_within(converter->values, source->columns, TAKT_LARGEST_WEIGHT))
        return takt_fail(error, TAKT_ERR_FORMAT,
                         "%s is damaged: tensor %s holds a value that is huge or not a number",
                         source->file->path, source->name);
    return TAKT_OK;
}

/* Whether the nonzero values of each block have one size. */
static bool is_ternary(const float *values, size_t count, size_t block_columns) {
    float block_size = 0;
    for (size_t i = 0; i < count; i++) {
        const float size = fabsf(values[i]);
        if (i % block_columns == 0 || block_size == 0)
            block_size = size;
        if (size != 0 && size != block_size)
            return false;
    }
    return true;
}

static takt_status convert_matrix_row(takt_converter *converter, const takt_tensor *tensor,
                                      const takt_weight_type *type, size_t index,
                                      takt_error *error) {
    const takt_source_tensor *source = tensor->source;
    float *values = converter->values;
    if (takt_has_magnitude(tensor)) {
        TAKT_TRY(takt_ternary_read_levels(converter, tensor, index, error));
        for (size_t i = 0; i < source->columns && type->id != TAKT_TYPE_I2_S; i++)
            values[i] *= converter->magnitude;
    } else {
        TAKT_TRY(takt_read_floats(converter, source, index, error));
    }
    if (reorders_columns(converter, tensor)) {
        const size_t size = converter->model->config.shape.delta_head_size;
        values = (float *)converter->source_row;
        for (size_t i = 0; i < source->columns; i += size)
            memcpy(values + i, converter->values + source_value(converter, i, 0, size),
                   size * sizeof(float));
    }
    if (type->id == TAKT_TYPE_TQ2_0 && !is_ternary(values, source->columns, type->block_columns))
        return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                         "%s: tensor %s is not ternary, so tq2_0 would ruin it", source->file->path,
                         source->name);
    takt_row_from_floats(type, values, source->columns, converter->row);
    return TAKT_OK;
}

static size_t source_tap(const takt_converter *converter, const takt_tensor *tensor, size_t index) {
    const size_t taps = converter->model->config.shape.taps;
    const size_t channels = tensor->source->columns / taps;
    const size_t channel = converter->for_gguf ? index / taps : index % channels;
    const size_t tap = converter->for_gguf ? index % taps : index / channels;
    return source_output(converter, tensor, channel) * taps + tap;
}

/* GGUF files have what is used, where safetensors have what was trained. */
static float as_used(const takt_converter *converter, const takt_tensor *tensor, float value) {
    if (converter->model->source.is_gguf)
        return value;
    if (tensor->role == TAKT_ROLE_DELTA_FADES)
        return -takt_expf(value);
    const bool lacks_one = converter->model->config.architecture->norms_lack_one &&
                           takt_role_is_norm(tensor->role) && tensor->role != TAKT_ROLE_DELTA_NORM;
    return lacks_one ? 1 + value : value;
}

static takt_status convert_vector(takt_converter *converter, const takt_tensor *tensor,
                                  takt_error *error) {
    TAKT_TRY(takt_read_floats(converter, tensor->source, 0, error));
    float *vector = (float *)converter->row;
    for (size_t i = 0; i < tensor->source->columns; i++) {
        const size_t index = takt_role_is_taps(tensor->role) ? source_tap(converter, tensor, i)
                                                             : source_output(converter, tensor, i);
        vector[i] = as_used(converter, tensor, converter->values[index]);
    }
    return TAKT_OK;
}

takt_status takt_convert_row(takt_converter *converter, const takt_tensor *tensor,
                             const takt_weight_type *type, size_t index, const uint8_t **row,
                             takt_error *error) {
    const takt_source_tensor *source = tensor->source;
    TAKT_TRY(report_progress(converter, takt_row_bytes(source->type, source->columns), error));
    *row = converter->row;
    if (!tensor->is_matrix)
        return convert_vector(converter, tensor, error);

    if (index == 0 && takt_has_magnitude(tensor))
        TAKT_TRY(takt_ternary_begin(converter, tensor, error));
    const size_t source_index = source_output(converter, tensor, index);
    if (type != source->type || reorders_columns(converter, tensor))
        return convert_matrix_row(converter, tensor, type, source_index, error);
    *row = converter->source_row;
    return read_row(converter, source, source_index, error);
}
