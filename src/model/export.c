#include "model/export.h"

#include "text/bpe.h"

/* Keys that describe the old file, not the model. */
static bool is_outdated(const char *key) {
    static const char *const prefixes[] = {
        "general.file_type", "general.quantization_version",
        "general.alignment", "split.",
        "quantize.",         TAKT_TERNARY_KEY,
    };
    for (size_t i = 0; i < TAKT_COUNT(prefixes); i++)
        if (strncmp(key, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

static bool has_ternary_projections(const takt_description *model) {
    for (size_t i = 0; i < model->tensor_count; i++) {
        const takt_tensor *tensor = &model->tensors[i];
        if (takt_tensor_is_projection(tensor) && !tensor->is_ternary)
            return false;
    }
    return true;
}

static takt_status write_values(const takt_converter *converter, takt_budget *budget,
                                takt_gguf_writer *writer, takt_error *error) {
    const takt_description *model = converter->model;
    const takt_gguf *gguf = &model->source.gguf;
    for (size_t i = 0; i < gguf->value_count; i++)
        if (!is_outdated(gguf->values[i].key))
            takt_gguf_put_copy(writer, gguf, &gguf->values[i]);
    if (!model->source.is_gguf) {
        takt_config_write_gguf(&model->config, writer);
        TAKT_TRY(takt_bpe_write_gguf(&model->source, model->config.shape.vocabulary, budget, writer,
                                     error));
    }
    if (has_ternary_projections(model))
        takt_gguf_put_u32(writer, TAKT_TERNARY_KEY, 1);
    takt_gguf_put_u32(writer, "general.file_type", converter->recipe->gguf_file_type);
    takt_gguf_put_u32(writer, "general.quantization_version", 2);
    return TAKT_OK;
}

static takt_status write_tensor(takt_converter *converter, const takt_tensor *tensor,
                                takt_gguf_writer *writer, takt_error *error) {
    const takt_weight_type *type =
        takt_recipe_type(converter->recipe, &converter->model->config, tensor);
    for (size_t index = 0; index < tensor->source->rows && writer->status == TAKT_OK; index++) {
        const uint8_t *row = NULL;
        TAKT_TRY(takt_convert_row(converter, tensor, type, index, &row, error));
        takt_gguf_put_bytes(writer, row, takt_row_bytes(type, tensor->source->columns));
    }
    if (type->id == TAKT_TYPE_I2_S) {
        const float tail[8] = {converter->magnitude};
        takt_gguf_put_bytes(writer, tail, sizeof tail);
    }
    takt_gguf_put_padding(writer);
    return TAKT_OK;
}

static takt_status write_tensors(takt_converter *converter, takt_gguf_writer *writer,
                                 takt_error *error) {
    const takt_description *model = converter->model;
    const takt_config *config = &model->config;
    const size_t pairs = config->shape.turned_size / 2;
    for (size_t i = 0; i < model->tensor_count; i++) {
        const takt_tensor *tensor = &model->tensors[i];
        const takt_tensor_size size = takt_tensor_size_of(config, tensor);
        const takt_weight_type *type = takt_recipe_type(converter->recipe, config, tensor);
        takt_gguf_put_tensor(writer, takt_gguf_name(config, tensor, NULL).text, type->id, size.rows,
                             size.columns, takt_tensor_bytes(type, size.rows, size.columns));
    }
    if (config->has_rope_factors)
        takt_gguf_put_tensor(writer, "rope_freqs.weight", TAKT_TYPE_F32, 1, pairs,
                             pairs * sizeof(float));
    takt_gguf_put_padding(writer);

    for (size_t i = 0; i < model->tensor_count; i++)
        TAKT_TRY(write_tensor(converter, &model->tensors[i], writer, error));
    if (config->has_rope_factors)
        takt_gguf_put_bytes(writer, config->rope_factors, pairs * sizeof(float));
    takt_gguf_put_padding(writer);
    return TAKT_OK;
}

size_t takt_export_scratch_bytes(const takt_description *model) {
    return takt_converter_bytes(model) + sizeof(takt_gguf_writer) + TAKT_ARENA_CHUNK_BYTES;
}

takt_status takt_export_gguf(takt_converter *converter, const char *path, takt_arena *arena,
                             takt_error *error) {
    if (converter->model->config.tower.kind)
        return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                         "%s has an encoder of pictures or speech, for which a GGUF file has no "
                         "place; choose the weights when its folder is loaded",
                         converter->model->source.path);
    /* Rounding cannot be undone, so the result never takes the place of its source. */
    if (takt_source_has_file(&converter->model->source, path))
        return takt_fail(error, TAKT_ERR_ARGUMENT, "%s is the model that is being read", path);
    converter->for_gguf = true;
    TAKT_TRY(takt_converter_start(converter, arena, error));
    takt_gguf_writer *writer = takt_arena_alloc(arena, 1, sizeof *writer);
    if (!writer)
        return takt_fail_memory(error, "writing the model");

    TAKT_TRY(takt_gguf_writer_begin(writer, path, error));
    takt_status status = write_values(converter, arena->budget, writer, error);
    if (status == TAKT_OK)
        status = write_tensors(converter, writer, error);
    if (status == TAKT_OK)
        status = takt_source_check_unchanged(&converter->model->source, error);
    return takt_gguf_writer_end(writer, status);
}
