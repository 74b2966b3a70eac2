/* For each role: its usual names, its shape, which models have it, and where it goes. */
#include <stdio.h>

#include "model/tensors.h"
#include "model/tower.h"

typedef enum extent {
    ONE,
    WIDTH,
    TWO_WIDTHS,
    THREE_WIDTHS,
    FFN_WIDTH,
    Q_WIDTH,
    GATED_Q_WIDTH,
    KV_WIDTH,
    HEAD_SIZE,
    VOCABULARY,
    TAPS,
    DELTA_INPUTS,
    DELTA_VALUES,
    DELTA_HEADS,
    DELTA_SIZE,
    POSITIONS,
    STEM_COLUMNS,
    SHRUNK_WIDTH,
    TEXT_WIDTH,
} extent;

typedef enum need {
    ALWAYS,
    ATTENDS,
    HEAD_NORMS,
    SUB_NORMS,
    AFTER_NORMS,
    CONVOLVES,
    DELTA,
    HEARS,
    GATED,
    DRAFTS,
    UNTIED,
    TEXT,
    PLAIN,
    TOWER,
    EAR,
    EYE,
} need;

#define LAYER(member) offsetof(takt_layer, member)
#define STACK(member) offsetof(takt_weights, member)

/* A name with a $ at its end has no ".weight", and one with a ^ at its start no prefix. */
static const struct role {
    const char *gguf_name;
    const char *safetensors_name;
    extent rows;
    extent columns;
    need need;
    size_t place;
} roles[TAKT_TENSOR_ROLES] = {
    [TAKT_ROLE_DRAFT_TOKEN_NORM] = {"nextn.enorm", "^mtp.pre_fc_norm_embedding", ONE, WIDTH, DRAFTS,
                                    LAYER(draft_token_norm)},
    [TAKT_ROLE_DRAFT_HIDDEN_NORM] = {"nextn.hnorm", "^mtp.pre_fc_norm_hidden", ONE, WIDTH, DRAFTS,
                                     LAYER(draft_hidden_norm)},
    [TAKT_ROLE_DRAFT_JOIN] = {"nextn.eh_proj", "^mtp.fc", WIDTH, TWO_WIDTHS, DRAFTS,
                              LAYER(draft_join)},
    [TAKT_ROLE_ATTENTION_NORM] = {"attn_norm", "input_layernorm", ONE, WIDTH, ALWAYS,
                                  LAYER(attention_norm)},
    [TAKT_ROLE_Q] = {"attn_q", "self_attn.q_proj", GATED_Q_WIDTH, WIDTH, ATTENDS, LAYER(q)},
    [TAKT_ROLE_K] = {"attn_k", "self_attn.k_proj", KV_WIDTH, WIDTH, ATTENDS, LAYER(k)},
    [TAKT_ROLE_V] = {"attn_v", "self_attn.v_proj", KV_WIDTH, WIDTH, ATTENDS, LAYER(v)},
    [TAKT_ROLE_Q_NORM] = {"attn_q_norm", "self_attn.q_norm", ONE, HEAD_SIZE, HEAD_NORMS,
                          LAYER(q_norm)},
    [TAKT_ROLE_K_NORM] = {"attn_k_norm", "self_attn.k_norm", ONE, HEAD_SIZE, HEAD_NORMS,
                          LAYER(k_norm)},
    [TAKT_ROLE_ATTENTION_SUB_NORM] = {"attn_sub_norm", "self_attn.attn_sub_norm", ONE, Q_WIDTH,
                                      SUB_NORMS, LAYER(attention_sub_norm)},
    [TAKT_ROLE_ATTENTION_OUT] = {"attn_output", "self_attn.o_proj", WIDTH, Q_WIDTH, ATTENDS,
                                 LAYER(mixer_out)},
    [TAKT_ROLE_AFTER_ATTENTION_NORM] = {"post_attention_norm", "post_attention_layernorm", ONE,
                                        WIDTH, AFTER_NORMS, LAYER(after_attention_norm)},
    [TAKT_ROLE_CONVOLUTION_IN] = {"shortconv.in_proj", "conv.in_proj", THREE_WIDTHS, WIDTH,
                                  CONVOLVES, LAYER(mixer_in)},
    [TAKT_ROLE_CONVOLUTION_TAPS] = {"shortconv.conv", "conv.conv", WIDTH, TAPS, CONVOLVES,
                                    LAYER(taps)},
    [TAKT_ROLE_CONVOLUTION_OUT] = {"shortconv.out_proj", "conv.out_proj", WIDTH, WIDTH, CONVOLVES,
                                   LAYER(mixer_out)},
    [TAKT_ROLE_DELTA_INPUTS] = {"attn_qkv", "linear_attn.in_proj_qkv", DELTA_INPUTS, WIDTH, DELTA,
                                LAYER(mixer_in)},
    [TAKT_ROLE_DELTA_GATES] = {"attn_gate", "linear_attn.in_proj_z", DELTA_VALUES, WIDTH, DELTA,
                               LAYER(delta_gates)},
    [TAKT_ROLE_DELTA_RATES] = {"ssm_beta", "linear_attn.in_proj_b", DELTA_HEADS, WIDTH, DELTA,
                               LAYER(delta_rates)},
    [TAKT_ROLE_DELTA_TIMES] = {"ssm_alpha", "linear_attn.in_proj_a", DELTA_HEADS, WIDTH, DELTA,
                               LAYER(delta_times)},
    [TAKT_ROLE_DELTA_TAPS] = {"ssm_conv1d", "linear_attn.conv1d", DELTA_INPUTS, TAPS, DELTA,
                              LAYER(delta.taps)},
    [TAKT_ROLE_DELTA_FADES] = {"ssm_a$", "linear_attn.A_log$", ONE, DELTA_HEADS, DELTA,
                               LAYER(delta.fades)},
    [TAKT_ROLE_DELTA_TIME_BIAS] = {"ssm_dt.bias$", "linear_attn.dt_bias$", ONE, DELTA_HEADS, DELTA,
                                   LAYER(delta.times)},
    [TAKT_ROLE_DELTA_NORM] = {"ssm_norm", "linear_attn.norm", ONE, DELTA_SIZE, DELTA,
                              LAYER(delta.norm)},
    [TAKT_ROLE_DELTA_OUT] = {"ssm_out", "linear_attn.out_proj", WIDTH, DELTA_VALUES, DELTA,
                             LAYER(mixer_out)},
    [TAKT_ROLE_CROSS_NORM] = {NULL, "encoder_attn_layer_norm", ONE, WIDTH, HEARS,
                              LAYER(cross_norm)},
    [TAKT_ROLE_CROSS_Q] = {NULL, "encoder_attn.q_proj", Q_WIDTH, WIDTH, HEARS, LAYER(cross_q)},
    [TAKT_ROLE_CROSS_K] = {NULL, "encoder_attn.k_proj", KV_WIDTH, WIDTH, HEARS, LAYER(cross_k)},
    [TAKT_ROLE_CROSS_V] = {NULL, "encoder_attn.v_proj", KV_WIDTH, WIDTH, HEARS, LAYER(cross_v)},
    [TAKT_ROLE_CROSS_OUT] = {NULL, "encoder_attn.out_proj", WIDTH, Q_WIDTH, HEARS,
                             LAYER(cross_out)},
    [TAKT_ROLE_FFN_NORM] = {"ffn_norm", "post_attention_layernorm", ONE, WIDTH, ALWAYS,
                            LAYER(ffn_norm)},
    [TAKT_ROLE_GATE] = {"ffn_gate", "mlp.gate_proj", FFN_WIDTH, WIDTH, GATED, LAYER(gate)},
    [TAKT_ROLE_UP] = {"ffn_up", "mlp.up_proj", FFN_WIDTH, WIDTH, ALWAYS, LAYER(up)},
    [TAKT_ROLE_FFN_SUB_NORM] = {"ffn_sub_norm", "mlp.ffn_sub_norm", ONE, FFN_WIDTH, SUB_NORMS,
                                LAYER(ffn_sub_norm)},
    [TAKT_ROLE_DOWN] = {"ffn_down", "mlp.down_proj", WIDTH, FFN_WIDTH, ALWAYS, LAYER(down)},
    [TAKT_ROLE_AFTER_FFN_NORM] = {"post_ffw_norm", "post_feedforward_layernorm", ONE, WIDTH,
                                  AFTER_NORMS, LAYER(after_ffn_norm)},
    [TAKT_ROLE_DRAFT_FINAL_NORM] = {"nextn.shared_head_norm", "^mtp.norm", ONE, WIDTH, DRAFTS,
                                    LAYER(draft_final_norm)},
    [TAKT_ROLE_FINAL_NORM] = {"output_norm", "norm", ONE, WIDTH, ALWAYS, STACK(final_norm)},
    [TAKT_ROLE_HEAD] = {"output", "lm_head", VOCABULARY, WIDTH, UNTIED, STACK(head)},
    [TAKT_ROLE_EMBEDDING] = {"token_embd", "embed_tokens", VOCABULARY, WIDTH, TEXT,
                             STACK(embedding)},
    [TAKT_ROLE_POSITIONS] = {NULL, "embed_positions", POSITIONS, WIDTH, PLAIN, STACK(positions)},
    [TAKT_ROLE_STEM] = {NULL, "conv1", WIDTH, STEM_COLUMNS, TOWER, STACK(stem)},
    [TAKT_ROLE_SECOND_STEM] = {NULL, "conv2", WIDTH, THREE_WIDTHS, EAR, STACK(second_stem)},
    [TAKT_ROLE_CONNECTOR] = {NULL, "^model.connector.modality_projection.proj", TEXT_WIDTH,
                             SHRUNK_WIDTH, EYE, STACK(connector)},
};

const takt_shape *takt_tensor_stack(const takt_config *config, const takt_tensor *tensor) {
    return tensor->in_tower ? &config->tower.shape : &config->shape;
}

bool takt_tensor_is_draft_head(const takt_config *config, const takt_tensor *tensor) {
    return takt_role_is_in_layer(tensor->role) &&
           tensor->layer == takt_tensor_stack(config, tensor)->layers;
}

bool takt_tensor_is_plain(const takt_config *config, const takt_tensor *tensor) {
    return tensor->in_tower || config->architecture->is_plain;
}

bool takt_tensor_is_needed(const takt_config *config, const takt_tensor *tensor) {
    const takt_architecture *architecture = config->architecture;
    const takt_shape *shape = takt_tensor_stack(config, tensor);
    const bool drafts = takt_tensor_is_draft_head(config, tensor);
    const takt_mixer mixer = drafts ? TAKT_MIXER_ATTENTION : shape->mixers[tensor->layer];
    const bool attends = mixer == TAKT_MIXER_ATTENTION || mixer == TAKT_MIXER_WINDOW;
    const bool is_text = !tensor->in_tower;
    const bool needs[] = {
        [ALWAYS] = true,
        [ATTENDS] = attends,
        [HEAD_NORMS] = is_text && attends && architecture->has_head_norms,
        [SUB_NORMS] = is_text && architecture->is_bitnet,
        [AFTER_NORMS] = is_text && architecture->has_after_norms,
        [CONVOLVES] = mixer == TAKT_MIXER_CONVOLUTION,
        [DELTA] = mixer == TAKT_MIXER_DELTA_NET,
        [HEARS] = shape->heard_positions > 0,
        [GATED] = !takt_tensor_is_plain(config, tensor),
        [DRAFTS] = drafts,
        [UNTIED] = is_text && !config->tied_head,
        [TEXT] = is_text,
        [PLAIN] = takt_tensor_is_plain(config, tensor),
        [TOWER] = !is_text,
        [EAR] = !is_text && takt_takes_speech(config),
        [EYE] = !is_text && takt_takes_pictures(config),
    };
    return needs[roles[tensor->role].need];
}

static size_t size_of(extent which, const takt_config *config, const takt_tensor *tensor) {
    const takt_shape *shape = takt_tensor_stack(config, tensor);
    const takt_tower_config *tower = &config->tower;
    const size_t q_width = shape->heads * shape->head_size;
    const size_t sizes[] = {
        [ONE] = 1,
        [WIDTH] = shape->width,
        [TWO_WIDTHS] = 2 * shape->width,
        [THREE_WIDTHS] = 3 * shape->width,
        [FFN_WIDTH] = shape->ffn_width,
        [Q_WIDTH] = q_width,
        [GATED_Q_WIDTH] = shape->gates_attention ? 2 * q_width : q_width,
        [KV_WIDTH] = shape->kv_heads * shape->head_size,
        [HEAD_SIZE] = shape->head_size,
        [VOCABULARY] = shape->vocabulary,
        [TAPS] = shape->taps,
        [DELTA_INPUTS] = takt_delta_input_width(shape),
        [DELTA_VALUES] = takt_delta_value_width(shape),
        [DELTA_HEADS] = shape->delta_value_heads,
        [DELTA_SIZE] = shape->delta_head_size,
        [POSITIONS] = tensor->in_tower ? tower->positions : config->trained_context,
        [STEM_COLUMNS] = tower->stem_columns,
        [SHRUNK_WIDTH] = tower->shrink * tower->shrink * shape->width,
        [TEXT_WIDTH] = config->shape.width,
    };
    return sizes[which];
}

takt_tensor_size takt_tensor_size_of(const takt_config *config, const takt_tensor *tensor) {
    const struct role *role = &roles[tensor->role];
    const size_t rows = size_of(role->rows, config, tensor);
    if (tensor->is_bias && role->rows != ONE)
        return (takt_tensor_size){1, rows};
    return (takt_tensor_size){rows, size_of(role->columns, config, tensor)};
}

bool takt_role_is_matrix(takt_tensor_role role) {
    return roles[role].rows != ONE && !takt_role_is_taps(role);
}

bool takt_role_is_norm(takt_tensor_role role) {
    return roles[role].rows == ONE && roles[role].columns != DELTA_HEADS;
}

void *takt_tensor_place(const takt_tensor *tensor, takt_weights *weights) {
    takt_weights *stack = tensor->in_tower ? weights->tower : weights;
    void *owner =
        takt_role_is_in_layer(tensor->role) ? (void *)&stack->layers[tensor->layer] : stack;
    return (char *)owner + roles[tensor->role].place;
}

/* ---- Names ---- */

static takt_tensor_name join(const char *prefix, const char *stem, const char *ending) {
    if (*stem == '^') {
        prefix = "";
        stem++;
    }
    takt_tensor_name name;
    if (takt_ends_with(stem, "$"))
        snprintf(name.text, sizeof name.text, "%s%.*s", prefix, (int)strlen(stem) - 1, stem);
    else
        snprintf(name.text, sizeof name.text, "%s%s.%s", prefix, stem, ending);
    return name;
}

takt_tensor_name takt_gguf_name(const takt_config *config, const takt_tensor *tensor,
                                const char *stem) {
    const takt_naming *naming = config->architecture->naming;
    if (!stem)
        stem = naming && naming->gguf[tensor->role] ? naming->gguf[tensor->role]
                                                    : roles[tensor->role].gguf_name;
    char prefix[32] = "";
    if (takt_role_is_in_layer(tensor->role))
        snprintf(prefix, sizeof prefix, "blk.%zu.", tensor->layer);
    return join(prefix, stem, tensor->is_bias ? "bias" : "weight");
}

takt_tensor_name takt_safetensors_name(const takt_config *config, const takt_tensor *tensor,
                                       const char *ending) {
    const takt_tower_kind *tower = tensor->in_tower ? config->tower.kind : NULL;
    const takt_naming *naming = tower ? tower->naming : config->architecture->naming;
    const char *stem = naming && naming->safetensors[tensor->role]
                           ? naming->safetensors[tensor->role]
                           : roles[tensor->role].safetensors_name;
    if (!ending)
        ending = tensor->is_bias ? "bias" : "weight";
    if (tensor->role == TAKT_ROLE_HEAD)
        return join(config->prefixes->head, stem, ending);
    if (takt_tensor_is_draft_head(config, tensor))
        return join("mtp.layers.0.", stem, ending);

    const char *stack = tower ? tower->prefix : config->prefixes->stack;
    if (!takt_role_is_in_layer(tensor->role))
        return join(stack, stem, ending);
    char prefix[96];
    snprintf(prefix, sizeof prefix, "%s%s.%zu.", stack, tower ? tower->layer_prefix : "layers",
             tensor->layer);
    return join(prefix, stem, ending);
}
