/* A model's configuration as a Hugging Face folder keeps it. */
#include <math.h>

#include "base/json.h"
#include "model/config.h"
#include "model/pooling.h"

/* Reads members of one object. The first that has the wrong type is remembered. */
typedef struct members {
    const json_t *object;
    const char *wrong;
} members;

/* A member that is absent or null has its default. */
static const json_t *member(members *from, const char *name, bool (*fits)(const json_t *value)) {
    const json_t *value = json_object_get(from->object, name);
    if (!value || json_is_null(value))
        return NULL;
    if (fits(value))
        return value;
    from->wrong = from->wrong ? from->wrong : name;
    return NULL;
}

static bool is_integer(const json_t *value) {
    return json_is_integer(value);
}

static bool is_number(const json_t *value) {
    return json_is_number(value);
}

static bool is_boolean(const json_t *value) {
    return json_is_boolean(value);
}

static bool is_string(const json_t *value) {
    return json_is_string(value);
}

static size_t size_member(members *from, const char *name, size_t otherwise) {
    const json_t *value = member(from, name, is_integer);
    return value ? (size_t)json_integer_value(value) : otherwise;
}

static float float_member(members *from, const char *name, float otherwise) {
    const json_t *value = member(from, name, is_number);
    return value ? (float)json_number_value(value) : otherwise;
}

static bool bool_member(members *from, const char *name, bool otherwise) {
    const json_t *value = member(from, name, is_boolean);
    return value ? json_is_true(value) : otherwise;
}

static const char *string_member(members *from, const char *name, const char *otherwise) {
    const json_t *value = member(from, name, is_string);
    return value ? json_string_value(value) : otherwise;
}

static takt_status check_members(const members *from, const char *folder, const char *file,
                                 takt_error *error) {
    if (from->wrong)
        return takt_fail(error, TAKT_ERR_FORMAT, "%s/%s: \"%s\" has the wrong type", folder, file,
                         from->wrong);
    return TAKT_OK;
}

/* Llama 3.1 slows the low frequencies by `factor`, leaves the high ones, and blends between. */
static void set_llama3_factors(members *rope, takt_config *config) {
    const double factor = float_member(rope, "factor", NAN);
    const double low = float_member(rope, "low_freq_factor", NAN);
    const double high = float_member(rope, "high_freq_factor", NAN);
    const double context = float_member(rope, "original_max_position_embeddings", NAN);
    const size_t pairs = takt_min(config->shape.head_size, TAKT_MAX_HEAD_SIZE) / 2;
    for (size_t pair = 0; pair < pairs; pair++) {
        const double turns = context * takt_rope_frequency(config, pair) / (2 * M_PI);
        double kept = (turns - low) / (high - low);
        kept = kept < 0 ? 0 : kept;
        kept = kept > 1 ? 1 : kept;
        config->rope_factors[pair] = (float)(1 / ((1 - kept) / factor + kept));
    }
    config->has_rope_factors = true;
}

static takt_status read_yarn(members *rope, const char *folder, takt_config *config,
                             takt_error *error) {
    static const char *const tunings[] = {"attention_factor", "mscale", "mscale_all_dim"};
    bool is_usual = float_member(rope, "beta_fast", 32) == 32 &&
                    float_member(rope, "beta_slow", 1) == 1 && bool_member(rope, "truncate", true);
    for (size_t i = 0; i < TAKT_COUNT(tunings); i++)
        is_usual = is_usual && !member(rope, tunings[i], is_number);
    if (!is_usual)
        return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                         "%s changes YaRN's usual settings, which takt does not run", folder);
    config->rope_linear_factor = float_member(rope, "factor", NAN);
    config->yarn_context =
        size_member(rope, "original_max_position_embeddings", config->trained_context);
    return TAKT_OK;
}

/* Version 5 of `transformers` moved rope_theta and rope_scaling into rope_parameters. */
static takt_status read_rope(members *top, const char *folder, takt_config *config,
                             takt_error *error) {
    members rope = {json_object_get(top->object, "rope_scaling")};
    if (!json_is_object(rope.object))
        rope.object = json_object_get(top->object, "rope_parameters");
    config->rope_base = float_member(top, "rope_theta", config->rope_base);
    config->rope_base = float_member(&rope, "rope_theta", config->rope_base);

    const float turned = float_member(top, "partial_rotary_factor", 1);
    if (float_member(&rope, "partial_rotary_factor", turned) != 1)
        return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                         "%s turns only part of each head, which takt does not run", folder);

    const char *type = string_member(&rope, "rope_type", string_member(&rope, "type", "default"));
    if (strcmp(type, "linear") == 0)
        config->rope_linear_factor = float_member(&rope, "factor", NAN);
    else if (strcmp(type, "yarn") == 0)
        TAKT_TRY(read_yarn(&rope, folder, config, error));
    else if (strcmp(type, "llama3") != 0 && strcmp(type, "default") != 0)
        return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                         "%s uses \"%.40s\" RoPE scaling, which takt does not run", folder, type);
    /* An impossible base is refused later, with the other numbers. */
    if (strcmp(type, "llama3") == 0 && config->rope_base >= 1 && isfinite(config->rope_base))
        set_llama3_factors(&rope, config);
    return check_members(&rope, folder, "config.json", error);
}

static takt_status refuse_variants(members *top, const char *folder, const takt_config *config,
                                   takt_error *error) {
    const char *activation = string_member(top, "hidden_act", config->architecture->activation);
    if (strcmp(activation, config->architecture->activation) != 0)
        return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                         "%s uses the activation \"%.40s\", which takt does not run", folder,
                         activation);
    if (bool_member(top, "use_sliding_window", false))
        return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                         "%s uses sliding-window attention, which takt does not run", folder);
    return TAKT_OK;
}

static takt_status read_ternary(members *quantization, const char *folder, takt_config *config,
                                takt_error *error) {
    const json_t *float_modules = json_object_get(quantization->object, "modules_to_not_convert");
    for (size_t i = 0; i < json_array_size(float_modules); i++) {
        const char *module = json_string_value(json_array_get(float_modules, i));
        if (!module || strcmp(module, "lm_head") != 0)
            return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                             "%s keeps some of its projections as floats, which takt does not run",
                             folder);
    }
    const char *layer = string_member(quantization, "linear_class", "bitlinear");
    const char *mode = string_member(quantization, "quantization_mode", "offline");
    if (strcmp(layer, "bitlinear") == 0)
        config->ternary = TAKT_TERNARY_DIVIDED;
    else if (strcmp(layer, "autobitlinear") != 0)
        return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                         "%s uses the linear_class \"%.40s\", which takt does not run", folder,
                         layer);
    else if (strcmp(mode, "online") == 0)
        config->ternary = TAKT_TERNARY_IN_WEIGHTS;
    else
        config->ternary = TAKT_TERNARY_MULTIPLIED;
    return check_members(quantization, folder, "config.json", error);
}

static takt_status read_quantization(const json_t *root, const char *folder, takt_config *config,
                                     takt_error *error) {
    members quantization = {json_object_get(root, "quantization_config")};
    const char *method = string_member(&quantization, "quant_method", "another tool");
    if (strcmp(method, "bitnet") == 0)
        return read_ternary(&quantization, folder, config, error);
    if (json_is_object(quantization.object))
        return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                         "%s is quantised with \"%.40s\"; use its float weights, or a GGUF file",
                         folder, method);
    if (config->architecture->is_bitnet)
        return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                         "%s is a BitNet, but config.json has no quantization_config", folder);
    return TAKT_OK;
}

static takt_status read_model(const json_t *root, const takt_source *source, takt_config *config,
                              takt_error *error) {
    const char *folder = source->path;
    if (!root)
        return takt_fail(error, TAKT_ERR_IO, "%s is not a model's folder: it has no config.json",
                         folder);
    members top = {root};
    TAKT_TRY(takt_architecture_find(string_member(&top, "model_type", ""), source,
                                    &config->architecture, error));
    TAKT_TRY(refuse_variants(&top, folder, config, error));
    if (!bool_member(&top, "is_causal", true))
        return takt_fail(error, TAKT_ERR_UNSUPPORTED, TAKT_BOTH_WAYS, folder);
    TAKT_TRY(read_quantization(root, folder, config, error));

    takt_shape *shape = &config->shape;
    shape->layers = size_member(&top, "num_hidden_layers", 0);
    shape->width = size_member(&top, "hidden_size", 0);
    shape->ffn_width = size_member(&top, "intermediate_size", 0);
    shape->heads = size_member(&top, "num_attention_heads", 0);
    shape->kv_heads = size_member(&top, "num_key_value_heads", shape->heads);
    shape->head_size = size_member(&top, "head_dim", shape->width / takt_max(shape->heads, 1));
    shape->vocabulary = size_member(&top, "vocab_size", 0);
    const bool is_bitnet = config->architecture->is_bitnet;
    shape->norm_epsilon = float_member(&top, "rms_norm_eps", is_bitnet ? 1e-5F : 1e-6F);
    config->rope_base = is_bitnet ? 5e5F : config->rope_base;
    config->trained_context = size_member(&top, "max_position_embeddings", 0);
    config->tied_head = bool_member(&top, "tie_word_embeddings", false);
    TAKT_TRY(read_rope(&top, folder, config, error));
    return check_members(&top, folder, "config.json", error);
}

static takt_status read_sampling(const json_t *root, const char *folder,
                                 takt_sampling_defaults *sampling, takt_error *error) {
    members top = {root};
    /* As in `transformers`, a model is greedy unless it says do_sample. */
    if (bool_member(&top, "do_sample", false))
        sampling->temperature = float_member(&top, "temperature", 1);
    const size_t top_k = size_member(&top, "top_k", 0);
    sampling->top_k = top_k < TAKT_MAX_VOCABULARY ? (uint32_t)top_k : 0;
    sampling->top_p = float_member(&top, "top_p", sampling->top_p);
    sampling->min_p = float_member(&top, "min_p", sampling->min_p);
    sampling->repetition_penalty =
        float_member(&top, "repetition_penalty", sampling->repetition_penalty);
    return check_members(&top, folder, "generation_config.json", error);
}

takt_status takt_config_read_json(takt_source *source, takt_config *config, takt_error *error) {
    takt_budget *budget = source->arena.budget;
    takt_json json;
    TAKT_TRY(takt_json_load_optional(&json, source->path, "config.json", budget, error));
    takt_status status = read_model(json.root, source, config, error);
    takt_json_free(&json);
    TAKT_TRY(status);

    TAKT_TRY(takt_json_load_optional(&json, source->path, "generation_config.json", budget, error));
    status = read_sampling(json.root, source->path, &config->sampling, error);
    takt_json_free(&json);
    TAKT_TRY(status);
    config->pooling = TAKT_POOLING_LAST;
    status = takt_pooling_read(source->path, budget, &config->pooling, error);
    /* That is no reason not to load a model, which may be wanted for something else. */
    if (status == TAKT_ERR_UNSUPPORTED)
        config->pooling = TAKT_POOLING_NONE;
    else
        TAKT_TRY(status);

    TAKT_TRY(takt_source_open_tensors(source, error));
    config->lacks_head = !config->tied_head && takt_source_find(source, "embed_tokens.weight");
    config->tied_head |= config->lacks_head;
    return TAKT_OK;
}
