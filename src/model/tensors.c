#include "model/tensors.h"

static bool has_scales(const takt_config *config) {
    return config->ternary == TAKT_TERNARY_MULTIPLIED || config->ternary == TAKT_TERNARY_DIVIDED;
}

static bool is_readable(const takt_description *model, const takt_tensor *tensor) {
    const takt_weight_type *type = tensor->stored->type;
    if (type == &takt_packed_ternary_type)
        return tensor->is_ternary && has_scales(&model->config);
    /* Its one scale lies after its last row, where a part of it would not look. */
    const bool may_be_i2_s = tensor->is_matrix && !model->config.shape.delta_head_size;
    return type && (may_be_i2_s || type->id != TAKT_TYPE_I2_S);
}

static takt_status complete_ternary(const takt_description *model, takt_tensor *tensor,
                                    takt_error *error) {
    const size_t group = takt_forms[TAKT_FORM_TERNARY].group_columns;
    if (tensor->source->columns % group != 0)
        return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                         "%s: the ternary tensor %s has rows of %zu; takt needs a multiple of %zu",
                         model->source.path, tensor->source->name, tensor->source->columns, group);
    if (!has_scales(&model->config))
        return TAKT_OK;
    const takt_tensor_name name = takt_safetensors_name(&model->config, tensor, "weight_scale");
    const takt_source_tensor *scale = takt_source_find(&model->source, name.text);
    if (!scale || !scale->type || !takt_type_is_float(scale->type) ||
        scale->rows * scale->columns != 1)
        return takt_fail(error, TAKT_ERR_FORMAT, "%s lacks the tensor %s, of one float",
                         model->source.path, name.text);
    tensor->scale = scale;
    return TAKT_OK;
}

/* Later GGUF files keep a DeltaNet's products of one input in pairs, one above the other. */
static const struct pair {
    takt_tensor_role upper;
    takt_tensor_role lower;
    const char *name;
} pairs[] = {
    {TAKT_ROLE_DELTA_INPUTS, TAKT_ROLE_DELTA_GATES, "attn_qkv_gate"},
    {TAKT_ROLE_DELTA_RATES, TAKT_ROLE_DELTA_TIMES, "ssm_beta_alpha"},
};

/* What a tensor takes of what is stored for it. */
typedef struct part {
    takt_tensor_size stored;
    size_t first_row;
} part;

static part find_in_pair(const takt_description *model, takt_tensor *tensor) {
    const takt_config *config = &model->config;
    part found = {takt_tensor_size_of(config, tensor)};
    for (const struct pair *pair = pairs; pair < pairs + TAKT_COUNT(pairs); pair++) {
        if (tensor->role != pair->upper && tensor->role != pair->lower)
            continue;
        const takt_tensor upper = {.role = pair->upper};
        const takt_tensor lower = {.role = pair->lower};
        const size_t upper_rows = takt_tensor_size_of(config, &upper).rows;
        found.stored.rows = upper_rows + takt_tensor_size_of(config, &lower).rows;
        found.first_row = tensor->role == pair->lower ? upper_rows : 0;
        tensor->stored =
            takt_source_find(&model->source, takt_gguf_name(config, tensor, pair->name).text);
    }
    return found;
}

static takt_status take_part(takt_description *model, takt_tensor *tensor, part wanted,
                             takt_error *error) {
    const takt_source_tensor *stored = tensor->stored;
    /* A convolution's kernel has more axes than two. */
    const bool is_reshaped = takt_role_is_stem(tensor->role) || takt_role_is_taps(tensor->role);
    const bool fits =
        is_reshaped
            ? stored->rows * stored->columns == wanted.stored.rows * wanted.stored.columns &&
                  stored->rows % wanted.stored.rows == 0 && takt_type_is_float(stored->type)
            : stored->rows == wanted.stored.rows && stored->columns == wanted.stored.columns;
    if (!fits)
        return takt_fail(error, TAKT_ERR_FORMAT,
                         "%s is inconsistent: tensor %s is %zu x %zu, but the configuration makes "
                         "it %zu x %zu",
                         model->source.path, stored->name, stored->rows, stored->columns,
                         wanted.stored.rows, wanted.stored.columns);

    takt_tensor_size size = takt_tensor_size_of(&model->config, tensor);
    if (takt_role_is_taps(tensor->role))
        size = (takt_tensor_size){1, size.rows * size.columns};
    model->widest_row = takt_max(model->widest_row, size.columns);
    tensor->source = stored;
    if (size.rows == stored->rows)
        return TAKT_OK;
    takt_source_tensor *view = takt_arena_alloc(&model->source.arena, 1, sizeof *view);
    if (!view)
        return takt_fail_memory(error, "reading the model's header");
    *view = *stored;
    view->rows = size.rows;
    view->columns = size.columns;
    view->offset += wanted.first_row * takt_row_bytes(stored->type, size.columns);
    tensor->source = view;
    return TAKT_OK;
}

static takt_status add_tensor(takt_description *model, takt_tensor tensor, bool required,
                              takt_error *error) {
    const takt_source *source = &model->source;
    const takt_config *config = &model->config;
    const takt_tensor_name name = source->is_gguf ? takt_gguf_name(config, &tensor, NULL)
                                                  : takt_safetensors_name(config, &tensor, NULL);
    part wanted = {takt_tensor_size_of(config, &tensor)};
    tensor.stored = takt_source_find(source, name.text);
    if (!tensor.stored && source->is_gguf && required)
        wanted = find_in_pair(model, &tensor);
    if (!tensor.stored && required)
        return takt_fail(error, TAKT_ERR_FORMAT, "%s lacks the tensor %s", source->path, name.text);
    if (!tensor.stored)
        return TAKT_OK;

    const takt_weight_type *type = tensor.stored->type;
    if (takt_role_is_in_layer(tensor.role) && type && type->id == TAKT_TYPE_I2_S)
        tensor.is_ternary = true;
    if (!is_readable(model, &tensor))
        return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                         "%s: tensor %s has the type %.40s, which takt does not read", source->path,
                         tensor.stored->name, tensor.stored->type_name);
    TAKT_TRY(take_part(model, &tensor, wanted, error));
    if (tensor.is_ternary)
        TAKT_TRY(complete_ternary(model, &tensor, error));
    model->tensors[model->tensor_count++] = tensor;
    return TAKT_OK;
}

static takt_status add_role(takt_description *model, takt_tensor weight, takt_error *error) {
    const takt_config *config = &model->config;
    takt_tensor bias = weight;
    bias.is_bias = true;
    weight.is_matrix = takt_role_is_matrix(weight.role);
    const bool is_projection = takt_tensor_is_projection(&weight);
    weight.is_ternary = is_projection && config->ternary != TAKT_NOT_TERNARY;
    TAKT_TRY(add_tensor(model, weight, true, error));

    if (takt_tensor_is_plain(config, &weight) && takt_role_is_norm(weight.role))
        return add_tensor(model, bias, true, error);
    if (weight.is_ternary || !(is_projection || takt_role_is_stem(weight.role)))
        return TAKT_OK;
    const bool is_qkv = weight.role >= TAKT_ROLE_Q && weight.role <= TAKT_ROLE_V;
    return add_tensor(model, bias, is_qkv && config->architecture->has_qkv_bias, error);
}

static takt_status add_roles(takt_description *model, takt_tensor tensor, takt_tensor_role end,
                             takt_error *error) {
    for (; tensor.role < end; tensor.role++)
        if (takt_tensor_is_needed(&model->config, &tensor))
            TAKT_TRY(add_role(model, tensor, error));
    return TAKT_OK;
}

static takt_status add_stack(takt_description *model, bool in_tower, takt_error *error) {
    takt_tensor tensor = {.in_tower = in_tower};
    const takt_shape *shape = takt_tensor_stack(&model->config, &tensor);
    for (; tensor.layer < shape->layers + shape->has_draft_head; tensor.layer++)
        TAKT_TRY(add_roles(model, tensor, TAKT_ROLE_FINAL_NORM, error));
    tensor = (takt_tensor){.role = TAKT_ROLE_FINAL_NORM, .in_tower = in_tower};
    return add_roles(model, tensor, TAKT_TENSOR_ROLES, error);
}

static bool is_of_skipped_tower(const takt_config *config, const char *name) {
    static const char *const parts[] = {"visual.", "vision_tower.", "multi_modal_projector."};
    for (size_t i = 0; i < TAKT_COUNT(parts) && config->skips_tower; i++)
        if (strstr(name, parts[i]))
            return true;
    return false;
}

/* Tensors that only repeat what the configuration says. */
static bool is_redundant(const takt_config *config, const char *name) {
    const bool is_head =
        takt_ends_with(name, "lm_head.weight") || strcmp(name, "proj_out.weight") == 0;
    return strcmp(name, "rope_freqs.weight") == 0 || takt_ends_with(name, ".rotary_emb.inv_freq") ||
           (config->tied_head && is_head) || is_of_skipped_tower(config, name);
}

/* A tensor that we would skip means a variant of the architecture, and so wrong answers. */
static takt_status refuse_unused(takt_description *model, takt_error *error) {
    takt_source *source = &model->source;
    bool *used = takt_arena_alloc(&source->arena, source->tensor_count, sizeof *used);
    if (!used)
        return takt_fail_memory(error, "reading the model's header");
    for (size_t i = 0; i < model->tensor_count; i++) {
        const takt_tensor *tensor = &model->tensors[i];
        used[tensor->stored - source->tensors] = true;
        if (tensor->scale)
            used[tensor->scale - source->tensors] = true;
    }
    for (size_t i = 0; i < source->tensor_count; i++)
        if (!used[i] && !is_redundant(&model->config, source->tensors[i].name))
            return takt_fail(error, TAKT_ERR_FORMAT,
                             "%s has the tensor %s, for which a %s of %zu layers has no place",
                             source->path, source->tensors[i].name,
                             model->config.architecture->name, model->config.shape.layers);
    return TAKT_OK;
}

takt_status takt_description_open(takt_description *model, const char *path, takt_budget *budget,
                                  takt_error *error) {
    *model = (takt_description){0};
    takt_source *source = &model->source;
    TAKT_TRY(takt_source_open(source, path, budget, error));
    TAKT_TRY(takt_config_read(source, &model->config, error));

    const size_t most = (model->config.shape.delta_head_size ? 2 : 1) * source->tensor_count;
    model->tensors = takt_arena_alloc(&source->arena, most, sizeof(takt_tensor));
    if (!model->tensors)
        return takt_fail_memory(error, "reading the model's header");
    TAKT_TRY(add_stack(model, false, error));
    if (model->config.tower.kind)
        TAKT_TRY(add_stack(model, true, error));
    return refuse_unused(model, error);
}

void takt_description_close(takt_description *model) {
    takt_source_close(&model->source);
}
