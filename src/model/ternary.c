#include "model/ternary.h"

#include <math.h>

bool takt_has_magnitude(const takt_tensor *tensor) {
    const takt_weight_type *type = tensor->source->type;
    return type->form == TAKT_FORM_TERNARY || (tensor->is_ternary && takt_type_is_float(type));
}

static takt_status read_scale(const takt_source_tensor *scale, float *value, takt_error *error) {
    uint8_t bytes[sizeof(float)];
    TAKT_TRY(takt_file_read(scale->file, scale->offset, bytes, scale->type->block_bytes, error));
    takt_row_to_floats(scale->type, bytes, 1, value);
    return TAKT_OK;
}

/* Training rounds master weights to multiples of their mean size. A GGUF file may hold the result
 * instead, which a second rounding would shrink. */
static takt_status measure_floats(takt_converter *converter, const takt_source_tensor *source,
                                  takt_error *error) {
    double total = 0;
    size_t nonzero = 0;
    float largest = 0;
    for (size_t index = 0; index < source->rows; index++) {
        TAKT_TRY(takt_read_floats(converter, source, index, error));
        for (size_t i = 0; i < source->columns; i++) {
            const float size = fabsf(converter->values[i]);
            total += size;
            nonzero += size != 0;
            largest = size > largest ? size : largest;
        }
    }
    const bool is_rounded =
        converter->model->source.is_gguf && total >= 0.9999 * largest * (double)nonzero;
    const float mean = (float)(total / (double)(source->rows * source->columns));
    converter->magnitude = fmaxf(is_rounded ? largest : mean, 1e-5F);
    converter->level_factor = 1 / converter->magnitude;
    return TAKT_OK;
}

takt_status takt_ternary_begin(takt_converter *converter, const takt_tensor *tensor,
                               takt_error *error) {
    const takt_source_tensor *source = tensor->source;
    float *magnitude = &converter->magnitude;
    converter->level_factor = 1;
    if (source->type->id == TAKT_TYPE_I2_S) {
        const size_t end = source->offset + takt_source_tensor_bytes(source);
        TAKT_TRY(takt_file_read(source->file, end - source->type->tail_bytes, magnitude,
                                sizeof *magnitude, error));
    } else if (tensor->scale) {
        TAKT_TRY(read_scale(tensor->scale, magnitude, error));
        if (converter->model->config.ternary == TAKT_TERNARY_DIVIDED)
            *magnitude = 1 / *magnitude;
    } else {
        TAKT_TRY(measure_floats(converter, source, error));
    }
    if (!(fabsf(*magnitude) <= TAKT_LARGEST_WEIGHT))
        return takt_fail(error, TAKT_ERR_FORMAT,
                         "%s is damaged: the scale of tensor %s is huge or not a number",
                         source->file->path, source->name);
    return TAKT_OK;
}

/* A byte holds one column of four rows, each from a different quarter of the matrix. */
static takt_status read_packed_levels(takt_converter *converter, const takt_source_tensor *source,
                                      size_t index, takt_error *error) {
    const size_t quarter = source->rows / 4;
    const size_t shift = index / quarter * 2;
    TAKT_TRY(takt_file_read(source->file, source->offset + index % quarter * source->columns,
                            converter->source_row, source->columns, error));
    for (size_t i = 0; i < source->columns; i++)
        converter->values[i] = (float)((converter->source_row[i] >> shift & 3) - 1);
    return TAKT_OK;
}

takt_status takt_ternary_read_levels(takt_converter *converter, const takt_tensor *tensor,
                                     size_t index, takt_error *error) {
    const takt_source_tensor *source = tensor->source;
    if (source->type == &takt_packed_ternary_type)
        return read_packed_levels(converter, source, index, error);

    TAKT_TRY(takt_read_floats(converter, source, index, error));
    for (size_t i = 0; i < source->columns; i++) {
        const float level = converter->values[i] * converter->level_factor;
        converter->values[i] = (float)((level > 0.5F) - (level < -0.5F));
    }
    return TAKT_OK;
}
