#include "model/pack.h"

/* A matrix is packed a tile at a time. A vector is one such unit, padded to a tile's rows. */
static size_t unit_bytes(const takt_tensor *tensor, const takt_weight_type *type) {
    const size_t columns = tensor->source->columns;
    if (tensor->is_matrix)
        return takt_tile_bytes(&takt_forms[type->form], columns);
    return takt_round_up(columns, TAKT_TILE_ROWS) * sizeof(float);
}

static size_t unpadded_bytes(const takt_tensor *tensor, const takt_weight_type *type) {
    return takt_divide_up(tensor->source->rows, TAKT_TILE_ROWS) * unit_bytes(tensor, type);
}

static size_t packed_bytes(const takt_tensor *tensor, const takt_weight_type *type) {
    return takt_round_up(unpadded_bytes(tensor, type), TAKT_CACHE_LINE_BYTES);
}

size_t takt_packed_tensor_bytes(const takt_description *model, const takt_recipe *recipe,
                                const takt_tensor *tensor) {
    return packed_bytes(tensor, takt_recipe_type(recipe, &model->config, tensor));
}

size_t takt_packed_weight_bytes(const takt_description *model, const takt_recipe *recipe) {
    size_t bytes = 0;
    for (size_t i = 0; i < model->tensor_count; i++)
        bytes += takt_packed_tensor_bytes(model, recipe, &model->tensors[i]);
    return bytes;
}

static size_t largest_unit_bytes(const takt_description *model) {
    return takt_tile_bytes(&takt_forms[TAKT_FORM_F16], model->widest_row);
}

size_t takt_pack_scratch_bytes(const takt_description *model) {
    return takt_converter_bytes(model) + largest_unit_bytes(model) + TAKT_ARENA_CHUNK_BYTES;
}

static takt_status pack_tensor(takt_converter *converter, const takt_tensor *tensor, uint8_t *unit,
                               takt_packed_writer *writer, takt_error *error) {
    const takt_weight_type *type =
        takt_recipe_type(converter->recipe, &converter->model->config, tensor);
    const size_t rows = tensor->source->rows;
    const size_t columns = tensor->source->columns;
    for (size_t first = 0; first < rows; first += TAKT_TILE_ROWS) {
        memset(unit, 0, unit_bytes(tensor, type));
        for (size_t i = 0; i < takt_min(TAKT_TILE_ROWS, rows - first); i++) {
            const uint8_t *row = NULL;
            TAKT_TRY(takt_convert_row(converter, tensor, type, first + i, &row, error));
            if (tensor->is_matrix)
                takt_row_pack(type, row, columns, i, unit);
            else
                memcpy(unit, row, columns * sizeof(float));
            if (type->id == TAKT_TYPE_I2_S)
                memcpy(unit + i * sizeof(float), &converter->magnitude, sizeof(float));
        }
        TAKT_TRY(takt_packed_append(writer, unit, unit_bytes(tensor, type), error));
    }
    const uint8_t zeros[TAKT_CACHE_LINE_BYTES] = {0};
    const size_t padding = packed_bytes(tensor, type) - unpadded_bytes(tensor, type);
    return takt_packed_append(writer, zeros, padding, error);
}

takt_status takt_pack_weights(takt_converter *converter, takt_arena *arena,
                              takt_packed_writer *writer, takt_error *error) {
    const takt_description *model = converter->model;
    TAKT_TRY(takt_converter_start(converter, arena, error));
    uint8_t *unit = takt_arena_alloc(arena, largest_unit_bytes(model), 1);
    if (!unit)
        return takt_fail_memory(error, "packing the weights");
    for (size_t i = 0; i < model->tensor_count; i++)
        TAKT_TRY(pack_tensor(converter, &model->tensors[i], unit, writer, error));
    return TAKT_OK;
}

static void number_layers(const takt_shape *shape, takt_layer *layers) {
    for (size_t layer = 0; layer < shape->layers + shape->has_draft_head; layer++) {
        const takt_mixer mixer =
            layer < shape->layers ? shape->mixers[layer] : TAKT_MIXER_ATTENTION;
        layers[layer].mixer = mixer;
        layers[layer].slot = takt_mixers_before(shape, layer, mixer);
    }
}

void takt_attach_weights(const takt_description *model, const takt_recipe *recipe,
                         const uint8_t *packed, takt_weights *weights) {
    number_layers(&model->config.shape, weights->layers);
    for (size_t i = 0; i < model->tensor_count; i++) {
        const takt_tensor *tensor = &model->tensors[i];
        const takt_source_tensor *source = tensor->source;
        const takt_weight_type *type = takt_recipe_type(recipe, &model->config, tensor);
        void *place = takt_tensor_place(tensor, weights);
        if (tensor->is_matrix)
            *(takt_matrix *)place = (takt_matrix){
                .form = type->form,
                .rows = source->rows,
                .columns = source->columns,
                .tiles = packed,
                .tile_bytes = unit_bytes(tensor, type),
                .one_input_scale = tensor->is_ternary || type->form == TAKT_FORM_TERNARY,
            };
        else if (tensor->is_bias && takt_role_is_norm(tensor->role))
            ((takt_norm *)place)->bias = (const float *)packed;
        else if (tensor->is_bias)
            ((takt_matrix *)place)->bias = (const float *)packed;
        else
            *(const float **)place = (const float *)packed;
        packed += packed_bytes(tensor, type);
    }
    if (model->config.tied_head)
        weights->head = weights->embedding;
}

const takt_weight_type *takt_main_weight_type(const takt_description *model,
                                              const takt_recipe *recipe) {
    size_t counts[TAKT_TYPE_ID_END] = {0};
    takt_type_id main = TAKT_TYPE_F32;
    for (size_t i = 0; i < model->tensor_count; i++) {
        const takt_tensor *tensor = &model->tensors[i];
        const takt_type_id type = takt_recipe_type(recipe, &model->config, tensor)->id;
        counts[type] += tensor->source->rows * tensor->source->columns;
        main = counts[type] > counts[main] ? type : main;
    }
    return takt_weight_type_of(main);
}
