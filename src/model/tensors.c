#include "model/tensors.h"

#include <stdio.h>

typedef enum extent { ONE, WIDTH, FFN_WIDTH, Q_WIDTH, KV_WIDTH, HEAD_SIZE, VOCABULARY } extent;

#define IN_LAYER(member) offsetof(takt_layer, member)
#define IN_MODEL(member) offsetof(takt_weights, member)

static const struct role {
    const char *gguf_name;
    const char *safetensors_name;
    extent rows;
    extent columns;
    size_t place;
} roles[TAKT_TENSOR_ROLES] = {
    {"attn_norm", "input_layernorm", ONE, WIDTH, IN_LAYER(attention_norm)},
    {"attn_q", "self_attn.q_proj", Q_WIDTH, WIDTH, IN_LAYER(q)},
    {"attn_k", "self_attn.k_proj", KV_WIDTH, WIDTH, IN_LAYER(k)},
    {"attn_v", "self_attn.v_proj", KV_WIDTH, WIDTH, IN_LAYER(v)},
    {"attn_q_norm", "self_attn.q_norm", ONE, HEAD_SIZE, IN_LAYER(q_norm)},
    {"attn_k_norm", "self_attn.k_norm", ONE, HEAD_SIZE, IN_LAYER(k_norm)},
    {"attn_sub_norm", "self_attn.attn_sub_norm", ONE, Q_WIDTH, IN_LAYER(attention_sub_norm)},
    {"attn_output", "self_attn.o_proj", WIDTH, Q_WIDTH, IN_LAYER(attention_out)},
    {"ffn_norm", "post_attention_layernorm", ONE, WIDTH, IN_LAYER(ffn_norm)},
    {"ffn_gate", "mlp.gate_proj", FFN_WIDTH, WIDTH, IN_LAYER(gate)},
    {"ffn_up", "mlp.up_proj", FFN_WIDTH, WIDTH, IN_LAYER(up)},
    {"ffn_sub_norm", "mlp.ffn_sub_norm", ONE, FFN_WIDTH, IN_LAYER(ffn_sub_norm)},
    {"ffn_down", "mlp.down_proj", WIDTH, FFN_WIDTH, IN_LAYER(down)},
    {"output_norm", "model.norm", ONE, WIDTH, IN_MODEL(final_norm)},
    {"output", "lm_head", VOCABULARY, WIDTH, IN_MODEL(head)},
    {"token_embd", "model.embed_tokens", VOCABULARY, WIDTH, IN_MODEL(embedding)},
};

static bool is_in_layer(takt_tensor_role role) {
    return role < TAKT_ROLE_FINAL_NORM;
}

bool takt_tensor_is_projection(const takt_tensor *tensor) {
    return tensor->is_matrix && is_in_layer(tensor->role);
}

static size_t size_of(extent which, const takt_shape *shape) {
    const size_t sizes[] = {
        [ONE] = 1,
        [WIDTH] = shape->width,
        [FFN_WIDTH] = shape->ffn_width,
        [Q_WIDTH] = shape->heads * shape->head_size,
        [KV_WIDTH] = shape->kv_heads * shape->head_size,
        [HEAD_SIZE] = shape->head_size,
        [VOCABULARY] = shape->vocabulary,
    };
    return sizes[which];
}

static const char *ending_of(const takt_tensor *tensor) {
    return tensor->is_bias ? "bias" : "weight";
}

static takt_tensor_name name_of(const takt_tensor *tensor, bool in_gguf, const char *ending) {
    const struct role *role = &roles[tensor->role];
    const char *stem = in_gguf ? role->gguf_name : role->safetensors_name;
    takt_tensor_name name;
    if (is_in_layer(tensor->role))
        snprintf(name.text, sizeof name.text, "%s.%zu.%s.%s", in_gguf ? "blk" : "model.layers",
                 tensor->layer, stem, ending);
    else
        snprintf(name.text, sizeof name.text, "%s.%s", stem, ending);
    return name;
}

takt_tensor_name takt_tensor_gguf_name(const takt_tensor *tensor) {
    return name_of(tensor, true, ending_of(tensor));
}

void *takt_tensor_place(const takt_tensor *tensor, takt_weights *weights) {
    void *owner = is_in_layer(tensor->role) ? (void *)&weights->layers[tensor->layer] : weights;
    return (char *)owner + roles[tensor->role].place;
}

static bool has_role(const takt_config *config, takt_tensor_role role) {
    if (role == TAKT_ROLE_Q_NORM || role == TAKT_ROLE_K_NORM)
        return config->architecture->has_head_norms;
    if (role == TAKT_ROLE_ATTENTION_SUB_NORM || role == TAKT_ROLE_FFN_SUB_NORM)
        return config->architecture->is_bitnet;
    return role != TAKT_ROLE_HEAD || !config->tied_head;
}

static bool has_scales(const takt_config *config) {
    return config->ternary == TAKT_TERNARY_MULTIPLIED || config->ternary == TAKT_TERNARY_DIVIDED;
}

static bool is_readable(const takt_description *model, const takt_tensor *tensor) {
    const takt_weight_type *type = tensor->source->type;
    if (type == &takt_packed_ternary_type)
        return tensor->is_ternary && has_scales(&model->config);
    return type && (tensor->is_matrix || type->id != TAKT_TYPE_I2_S);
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
    const takt_tensor_name name = name_of(tensor, false, "weight_scale");
    const takt_source_tensor *scale = takt_source_find(&model->source, name.text);
    if (!scale || !scale->type || !takt_type_is_float(scale->type) ||
        scale->rows * scale->columns != 1)
        return takt_fail(error, TAKT_ERR_FORMAT, "%s lacks the tensor %s, of one float",
                         model->source.path, name.text);
    tensor->scale = scale;
    return TAKT_OK;
}

static takt_status add_tensor(takt_description *model, takt_tensor tensor, bool required,
                              takt_error *error) {
    const takt_source *source = &model->source;
    const takt_tensor_name name = name_of(&tensor, source->is_gguf, ending_of(&tensor));
    const takt_source_tensor *found = takt_source_find(source, name.text);
    /* An embedding model is saved as the part of a language model that is called "model". */
    if (!found && strstr(name.text, "model.") == name.text)
        found = takt_source_find(source, name.text + strlen("model."));
    if (!found && required)
        return takt_fail(error, TAKT_ERR_FORMAT, "%s lacks the tensor %s", source->path, name.text);
    if (!found)
        return TAKT_OK;
    tensor.source = found;
    if (is_in_layer(tensor.role) && found->type && found->type->id == TAKT_TYPE_I2_S)
        tensor.is_ternary = true;
    if (!is_readable(model, &tensor))
        return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                         "%s: tensor %s has the type %.40s, which takt does not read", source->path,
                         name.text, found->type_name);

    const struct role *role = &roles[tensor.role];
    const takt_shape *shape = &model->config.shape;
    const size_t rows = tensor.is_bias ? 1 : size_of(role->rows, shape);
    const size_t columns = size_of(tensor.is_bias ? role->rows : role->columns, shape);
    if (found->rows != rows || found->columns != columns)
        return takt_fail(error, TAKT_ERR_FORMAT,
                         "%s is inconsistent: tensor %s is %zu x %zu, but the configuration makes "
                         "it %zu x %zu",
                         source->path, name.text, found->rows, found->columns, rows, columns);

    if (tensor.is_ternary)
        TAKT_TRY(complete_ternary(model, &tensor, error));
    model->tensors[model->tensor_count++] = tensor;
    return TAKT_OK;
}

static takt_status add_roles(takt_description *model, size_t layer, takt_tensor_role first,
                             takt_tensor_role end, takt_error *error) {
    for (takt_tensor_role role = first; role < end; role++) {
        if (!has_role(&model->config, role))
            continue;
        takt_tensor weight = {.role = role, .layer = layer, .is_matrix = roles[role].rows != ONE};
        const bool is_projection = takt_tensor_is_projection(&weight);
        weight.is_ternary = is_projection && model->config.ternary != TAKT_NOT_TERNARY;
        TAKT_TRY(add_tensor(model, weight, true, error));

        const takt_tensor bias = {.role = role, .layer = layer, .is_bias = true};
        const bool is_qkv = role >= TAKT_ROLE_Q && role <= TAKT_ROLE_V;
        if (is_projection && !weight.is_ternary)
            TAKT_TRY(
                add_tensor(model, bias, is_qkv && model->config.architecture->has_qkv_bias, error));
    }
    return TAKT_OK;
}

/* Tensors that only repeat what the configuration says. */
static bool is_redundant(const takt_config *config, const char *name) {
    return strcmp(name, "rope_freqs.weight") == 0 || takt_ends_with(name, ".rotary_emb.inv_freq") ||
           (config->tied_head && strcmp(name, "lm_head.weight") == 0);
}

/* A tensor that we would skip means a variant of the architecture, and so wrong answers. */
static takt_status refuse_unused(takt_description *model, takt_error *error) {
    takt_source *source = &model->source;
    bool *used = takt_arena_alloc(&source->arena, source->tensor_count, sizeof *used);
    if (!used)
        return takt_fail_memory(error, "reading the model's header");
    for (size_t i = 0; i < model->tensor_count; i++) {
        const takt_tensor *tensor = &model->tensors[i];
        used[tensor->source - source->tensors] = true;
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

    model->tensors = takt_arena_alloc(&source->arena, source->tensor_count, sizeof(takt_tensor));
    if (!model->tensors)
        return takt_fail_memory(error, "reading the model's header");
    for (size_t layer = 0; layer < model->config.shape.layers; layer++)
        TAKT_TRY(add_roles(model, layer, TAKT_ROLE_ATTENTION_NORM, TAKT_ROLE_FINAL_NORM, error));
    TAKT_TRY(add_roles(model, 0, TAKT_ROLE_FINAL_NORM, TAKT_TENSOR_ROLES, error));
    return refuse_unused(model, error);
}

void takt_description_close(takt_description *model) {
    takt_source_close(&model->source);
}
