/* SmolVLM, or Idefics3: a Llama that is shown a picture's tiles through a SigLIP tower. */
#include "model/architectures.h"
#include "model/tower.h"

/* Each patch's pixels, colour by colour, are the input of one product. */
static void stem(takt_tower *tower) {
    const takt_tower_config *config = tower->config;
    takt_step *s = &tower->step;
    const size_t side = config->patch_side;
    const size_t across = config->tile_side / side;
    for (size_t row = 0; row < s->row_count; row++) {
        const size_t patch = s->rows[row].position;
        const uint8_t *corner = tower->input.pixels + patch % across * side * TAKT_COLOURS +
                                patch / across * side * tower->input.line_bytes;
        float *values = takt_vector(s->gathered, row);
        for (size_t colour = 0; colour < TAKT_COLOURS; colour++) {
            for (size_t i = 0; i < side * side; i++) {
                const uint8_t *pixel =
                    corner + i / side * tower->input.line_bytes + i % side * TAKT_COLOURS;
                const float level = (float)pixel[colour] / 255;
                *values++ = (level - config->means[colour]) / config->deviations[colour];
            }
        }
    }
    takt_matmul(s, s->x, takt_columns(s->gathered, 0, config->stem_columns), &tower->weights.stem);
}

/* Each square of patches, side by side, makes one token. */
static void hand_over(takt_tower *tower) {
    const takt_tower_config *config = tower->config;
    const takt_matrix *connector = &tower->weights.connector;
    takt_step *s = &tower->step;
    const size_t shrink = config->shrink;
    const size_t across = config->tile_side / config->patch_side;
    for (size_t row = 0; row < s->row_count; row++) {
        const size_t top = s->rows[row].position / (across / shrink) * shrink;
        const size_t left = s->rows[row].position % (across / shrink) * shrink;
        for (size_t i = 0; i < shrink * shrink; i++) {
            const size_t patch = (top + i / shrink) * across + left + i % shrink;
            memcpy(takt_vector(s->gathered, row) + i * s->shape.width,
                   takt_vector(tower->stream, patch), s->shape.width * sizeof(float));
        }
    }
    takt_vectors out = tower->embeddings;
    out.values = takt_vector(out, tower->done_rows);
    takt_matmul(s, out, takt_columns(s->gathered, 0, connector->columns), connector);
}

/* ---- Its files ---- */

static const takt_naming naming = {
    .safetensors =
        {
            [TAKT_ROLE_ATTENTION_NORM] = "layer_norm1",
            [TAKT_ROLE_ATTENTION_OUT] = "self_attn.out_proj",
            [TAKT_ROLE_FFN_NORM] = "layer_norm2",
            [TAKT_ROLE_UP] = "mlp.fc1",
            [TAKT_ROLE_DOWN] = "mlp.fc2",
            [TAKT_ROLE_FINAL_NORM] = "post_layernorm",
            [TAKT_ROLE_POSITIONS] = "embeddings.position_embedding",
            [TAKT_ROLE_STEM] = "embeddings.patch_embedding",
        },
};

static const takt_tower_kind eye = {
    "model.vision_model.",
    "encoder.layers",
    &naming,
    &takt_tanh_gelu_curve,
    TAKT_SLICE_ROWS,
    stem,
    hand_over,
};

enum { MOST_TILE_SIDE = 1024, MOST_PATCH_SIDE = 64, MOST_SHRINK = 8, LANCZOS = 1 };

static takt_status read_tower(takt_settings *from, takt_tower_config *tower, takt_error *error) {
    takt_shape *shape = &tower->shape;
    shape->layers = takt_size_setting(from, "num_hidden_layers", 12);
    shape->width = takt_size_setting(from, "hidden_size", 1152);
    shape->ffn_width = takt_size_setting(from, "intermediate_size", 3072);
    shape->heads = shape->kv_heads = takt_size_setting(from, "num_attention_heads", 16);
    shape->head_size = shape->width / takt_max(shape->heads, 1);
    shape->norm_epsilon = takt_float_setting(from, "layer_norm_eps", 1e-6F);
    tower->tile_side = takt_size_setting(from, "image_size", 224);
    tower->patch_side = takt_size_setting(from, "patch_size", 32);
    if (strcmp(takt_string_setting(from, "hidden_act", "gelu_pytorch_tanh"), "gelu_pytorch_tanh") !=
        0)
        return takt_refuse_variant(error, from->folder, "has another activation for pictures");
    TAKT_TRY(takt_settings_check(from, error));

    if (tower->tile_side - 1 >= MOST_TILE_SIDE || tower->patch_side - 1 >= MOST_PATCH_SIDE ||
        tower->shrink - 1 >= MOST_SHRINK ||
        tower->tile_side % (tower->patch_side * tower->shrink) != 0)
        return takt_refuse_variant(error, from->folder,
                                   "has tiles that are too large, or not whole squares of patches");
    const size_t across = tower->tile_side / tower->patch_side;
    tower->positions = across * across;
    tower->stem_columns = TAKT_COLOURS * tower->patch_side * tower->patch_side;
    shape->gathered_width =
        takt_max(tower->stem_columns, tower->shrink * tower->shrink * shape->width);
    return TAKT_OK;
}

/* One number, or one for each colour. */
static void read_colours(takt_settings *from, const char *name, float *values) {
    const json_t *given = json_object_get(from->object, name);
    for (size_t colour = 0; colour < TAKT_COLOURS; colour++) {
        const json_t *value = json_is_array(given) ? json_array_get(given, colour) : given;
        values[colour] = json_is_number(value) ? (float)json_number_value(value) : 0.5F;
        if (!json_is_number(value) && takt_setting_is_given(from, name))
            from->wrong = name;
    }
}

static takt_status read_preparation(takt_settings *from, takt_tower_config *tower,
                                    takt_error *error) {
    if (!from->object)
        return takt_fail(error, TAKT_ERR_IO, "%s lacks %s, which says how to prepare a picture",
                         from->folder, from->file);
    takt_settings whole = takt_settings_within(from, "size");
    takt_settings tile = takt_settings_within(from, "max_image_size");
    tower->longest_side = takt_size_setting(&whole, "longest_edge", 0);
    tower->splits = takt_bool_setting(from, "do_image_splitting", true);
    read_colours(from, "image_mean", tower->means);
    read_colours(from, "image_std", tower->deviations);

    bool is_usual = takt_size_setting(&tile, "longest_edge", 0) == tower->tile_side &&
                    tower->longest_side - 1 < TAKT_MOST_TILES_ACROSS * tower->tile_side &&
                    takt_size_setting(from, "resample", LANCZOS) == LANCZOS &&
                    takt_float_setting(from, "rescale_factor", 1 / 255.0F) == 1 / 255.0F;
    static const char *const steps[] = {"do_resize", "do_rescale", "do_normalize"};
    for (size_t i = 0; i < TAKT_COUNT(steps); i++)
        is_usual &= takt_bool_setting(from, steps[i], true);
    TAKT_TRY(takt_settings_check(from, error));
    TAKT_TRY(takt_settings_check(&whole, error));
    TAKT_TRY(takt_settings_check(&tile, error));
    if (!is_usual)
        return takt_refuse_variant(error, from->folder, "prepares its pictures in another way");
    return TAKT_OK;
}

/* Version 5 of `transformers` saves it inside the processor's own file. */
static takt_status load_preparation(const takt_source *source, takt_tower_config *tower,
                                    takt_error *error) {
    takt_budget *budget = source->arena.budget;
    takt_settings from = {NULL, source->path, "processor_config.json"};
    takt_json json;
    TAKT_TRY(takt_json_load_optional(&json, from.folder, from.file, budget, error));
    from.object = json_object_get(json.root, "image_processor");
    if (!from.object) {
        takt_json_free(&json);
        from.file = "preprocessor_config.json";
        TAKT_TRY(takt_json_load_optional(&json, from.folder, from.file, budget, error));
        from.object = json.root;
    }
    const takt_status status = read_preparation(&from, tower, error);
    takt_json_free(&json);
    return status;
}

takt_status takt_smolvlm_read(takt_settings *top, const takt_source *source, takt_config *config,
                              takt_error *error) {
    takt_tower_config *tower = &config->tower;
    takt_settings vision = takt_settings_within(top, "vision_config");
    tower->kind = &eye;
    tower->shrink = takt_size_setting(top, "scale_factor", 2);
    TAKT_TRY(read_tower(&vision, tower, error));
    return load_preparation(source, tower, error);
}
