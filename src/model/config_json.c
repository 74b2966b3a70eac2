/* A model's configuration as a Hugging Face folder keeps it. */
#include <math.h>
#include <stdio.h>

#include "model/architectures.h"
#include "model/pooling.h"
#include "model/rope.h"

/* Llama 3.1 slows the low frequencies by `factor`, leaves the high ones, and blends between. */
static void set_llama3_factors(takt_settings *rope, takt_config *config) {
    /* An impossible base is refused later, with the other numbers. */
    if (config->rope_base < 1 || !isfinite(config->rope_base))
        return;
    const double factor = takt_float_setting(rope, "factor", NAN);
    const double low = takt_float_setting(rope, "low_freq_factor", NAN);
    const double high = takt_float_setting(rope, "high_freq_factor", NAN);
    const double context = takt_float_setting(rope, "original_max_position_embeddings", NAN);
    const size_t pairs = takt_min(config->shape.turned_size, TAKT_MAX_HEAD_SIZE) / 2;
    for (size_t pair = 0; pair < pairs; pair++) {
        const double turns =
            context * takt_rope_frequency(config, config->rope_base, pair) / (2 * M_PI);
        double kept = (turns - low) / (high - low);
        kept = kept < 0 ? 0 : kept;
        kept = kept > 1 ? 1 : kept;
        config->rope_factors[pair] = (float)(1 / ((1 - kept) / factor + kept));
    }
    config->has_rope_factors = true;
}

static takt_status read_yarn(takt_settings *rope, takt_config *config, takt_error *error) {
    static const char *const tunings[] = {"attention_factor", "mscale", "mscale_all_dim"};
    bool is_usual = takt_float_setting(rope, "beta_fast", 32) == 32 &&
                    takt_float_setting(rope, "beta_slow", 1) == 1 &&
                    takt_bool_setting(rope, "truncate", true);
    for (size_t i = 0; i < TAKT_COUNT(tunings); i++)
        is_usual = is_usual && !takt_setting_is_given(rope, tunings[i]);
    if (!is_usual)
        return takt_refuse_variant(error, rope->folder, "changes YaRN's usual settings");
    config->rope_linear_factor = takt_float_setting(rope, "factor", NAN);
    config->yarn_context =
        takt_size_setting(rope, "original_max_position_embeddings", config->trained_context);
    return TAKT_OK;
}

static takt_status read_turned_size(takt_settings *top, takt_settings *rope, takt_config *config,
                                    takt_error *error) {
    const float usual = config->architecture->turned_share;
    float share = takt_float_setting(top, "partial_rotary_factor", usual > 0 ? usual : 1);
    share = takt_float_setting(rope, "partial_rotary_factor", share);
    if (share != 1 && !(usual > 0 && share > 0 && share < 1))
        return takt_refuse_variant(error, top->folder, "turns only part of each head");
    const size_t head_size = takt_min(config->shape.head_size, TAKT_MAX_WIDTH);
    config->shape.turned_size = (size_t)(share * (float)head_size);
    return TAKT_OK;
}

/* Version 5 of `transformers` moved rope_theta and rope_scaling into rope_parameters, which may
 * have a part for each type of layer. */
static takt_status read_rope(takt_settings *top, takt_config *config, takt_error *error) {
    takt_settings rope = takt_settings_within(top, "rope_scaling");
    if (!rope.object)
        rope = takt_settings_within(top, "rope_parameters");
    if (takt_setting_is_given(&rope, "full_attention"))
        rope = takt_settings_within(&rope, "full_attention");
    config->rope_base = takt_float_setting(top, "rope_theta", config->rope_base);
    config->rope_base = takt_float_setting(&rope, "rope_theta", config->rope_base);
    TAKT_TRY(read_turned_size(top, &rope, config, error));

    const char *type =
        takt_string_setting(&rope, "rope_type", takt_string_setting(&rope, "type", "default"));
    if (strcmp(type, "linear") == 0)
        config->rope_linear_factor = takt_float_setting(&rope, "factor", NAN);
    else if (strcmp(type, "yarn") == 0)
        TAKT_TRY(read_yarn(&rope, config, error));
    else if (strcmp(type, "llama3") == 0)
        set_llama3_factors(&rope, config);
    else if (strcmp(type, "default") != 0)
        return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                         "%s uses \"%.40s\" RoPE scaling, which takt does not run", top->folder,
                         type);
    return takt_settings_check(&rope, error);
}

static takt_status refuse_variants(takt_settings *top, const takt_config *config,
                                   takt_error *error) {
    static const char *const keys[] = {"hidden_act", "hidden_activation", "activation_function"};
    for (size_t i = 0; i < TAKT_COUNT(keys); i++) {
        const char *activation =
            takt_string_setting(top, keys[i], config->architecture->activation);
        if (strcmp(activation, config->architecture->activation) != 0)
            return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                             "%s uses the activation \"%.40s\", which takt does not run",
                             top->folder, activation);
    }
    if (!takt_bool_setting(top, "is_causal", true))
        return takt_fail(error, TAKT_ERR_UNSUPPORTED, TAKT_BOTH_WAYS, top->folder);
    if (takt_bool_setting(top, "use_sliding_window", false))
        return takt_refuse_variant(error, top->folder, "uses sliding-window attention");
    return TAKT_OK;
}

static takt_status read_ternary(takt_settings *quantization, takt_config *config,
                                takt_error *error) {
    const json_t *float_modules = json_object_get(quantization->object, "modules_to_not_convert");
    for (size_t i = 0; i < json_array_size(float_modules); i++) {
        const char *module = json_string_value(json_array_get(float_modules, i));
        if (!module || strcmp(module, "lm_head") != 0)
            return takt_refuse_variant(error, quantization->folder,
                                       "keeps some of its projections as floats");
    }
    const char *layer = takt_string_setting(quantization, "linear_class", "bitlinear");
    const char *mode = takt_string_setting(quantization, "quantization_mode", "offline");
    if (strcmp(layer, "bitlinear") == 0)
        config->ternary = TAKT_TERNARY_DIVIDED;
    else if (strcmp(layer, "autobitlinear") != 0)
        return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                         "%s uses the linear_class \"%.40s\", which takt does not run",
                         quantization->folder, layer);
    else if (strcmp(mode, "online") == 0)
        config->ternary = TAKT_TERNARY_IN_WEIGHTS;
    else
        config->ternary = TAKT_TERNARY_MULTIPLIED;
    return takt_settings_check(quantization, error);
}

static takt_status read_quantization(takt_settings *top, takt_config *config, takt_error *error) {
    takt_settings quantization = takt_settings_within(top, "quantization_config");
    const char *method = takt_string_setting(&quantization, "quant_method", "another tool");
    const bool may_be_ternary = takt_has_llama_config(config->architecture) && !config->tower.kind;
    if (strcmp(method, "bitnet") == 0 && may_be_ternary)
        return read_ternary(&quantization, config, error);
    if (json_is_object(quantization.object))
        return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                         "%s is quantised with \"%.40s\"; use its float weights, or a GGUF file",
                         top->folder, method);
    if (config->architecture->is_bitnet)
        return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                         "%s is a BitNet, but config.json has no quantization_config", top->folder);
    return TAKT_OK;
}

static void read_sizes(takt_settings *from, takt_config *config) {
    takt_shape *shape = &config->shape;
    shape->layers = takt_size_setting(from, "num_hidden_layers", 0);
    shape->width = takt_size_setting(from, "hidden_size", 0);
    shape->ffn_width = takt_size_setting(from, "intermediate_size", 0);
    shape->heads = takt_size_setting(from, "num_attention_heads", 0);
    shape->kv_heads = takt_size_setting(from, "num_key_value_heads", shape->heads);
    shape->head_size =
        takt_size_setting(from, "head_dim", shape->width / takt_max(shape->heads, 1));
    shape->vocabulary = takt_size_setting(from, "vocab_size", 0);
    const bool is_bitnet = config->architecture->is_bitnet;
    shape->norm_epsilon = takt_float_setting(from, "rms_norm_eps", is_bitnet ? 1e-5F : 1e-6F);
    config->rope_base = is_bitnet ? 5e5F : config->rope_base;
    config->trained_context = takt_size_setting(from, "max_position_embeddings", 0);
    config->tied_head = takt_bool_setting(from, "tie_word_embeddings", false);
}

static takt_status read_language_model(takt_settings *from, const char *type,
                                       const takt_source *source, takt_config *config,
                                       takt_error *error) {
    TAKT_TRY(takt_architecture_find(takt_string_setting(from, "model_type", type), source,
                                    &config->architecture, error));
    TAKT_TRY(refuse_variants(from, config, error));
    read_sizes(from, config);
    if (config->architecture->read_json)
        TAKT_TRY(config->architecture->read_json(from, config, error));
    if (!config->architecture->is_plain)
        TAKT_TRY(read_rope(from, config, error));
    return takt_settings_check(from, error);
}

/* Models that have a language model in their "text_config", beside an encoder of pictures. */
static const struct wrapper {
    const char *model_type;
    const char *text_type;
    bool runs_tower;
} wrappers[] = {
    {"idefics3", "llama", true},
    {"smolvlm", "llama", true},
    {"qwen3_5", "qwen3_5_text"},
    {"gemma3", "gemma3_text"},
};

static takt_status read_wrapped(takt_settings *top, const struct wrapper *wrapper,
                                const takt_source *source, takt_config *config, takt_error *error) {
    takt_settings text = takt_settings_within(top, "text_config");
    TAKT_TRY(read_language_model(&text, wrapper->text_type, source, config, error));
    config->tied_head = takt_bool_setting(top, "tie_word_embeddings", config->tied_head);
    config->skips_tower = !wrapper->runs_tower;
    if (config->skips_tower)
        return TAKT_OK;
    if (!takt_has_llama_config(config->architecture))
        return takt_refuse_variant(error, source->path, "shows pictures to a hybrid model");
    return takt_smolvlm_read(top, source, config, error);
}

static takt_status read_model(const json_t *root, const takt_source *source, takt_config *config,
                              takt_error *error) {
    if (!root)
        return takt_fail(error, TAKT_ERR_IO, "%s is not a model's folder: it has no config.json",
                         source->path);
    takt_settings top = {root, source->path, "config.json"};
    const char *type = takt_string_setting(&top, "model_type", "");
    const struct wrapper *wrapper = NULL;
    for (size_t i = 0; i < TAKT_COUNT(wrappers); i++)
        wrapper = strcmp(type, wrappers[i].model_type) == 0 ? &wrappers[i] : wrapper;
    TAKT_TRY(wrapper ? read_wrapped(&top, wrapper, source, config, error)
                     : read_language_model(&top, type, source, config, error));
    TAKT_TRY(read_quantization(&top, config, error));
    return takt_settings_check(&top, error);
}

static takt_status read_suppressed(const takt_settings *from, takt_config *config,
                                   takt_error *error) {
    const json_t *tokens = json_object_get(from->object, "suppress_tokens");
    takt_token_set *set = &config->suppressed;
    if (json_array_size(tokens) > TAKT_COUNT(set->tokens))
        return takt_fail(error, TAKT_ERR_LIMIT, "%s suppresses more than %zu tokens", from->folder,
                         TAKT_COUNT(set->tokens));
    for (; set->count < json_array_size(tokens); set->count++) {
        const json_t *token = json_array_get(tokens, set->count);
        const size_t id = (size_t)json_integer_value(token);
        if (!json_is_integer(token) || id >= config->shape.vocabulary)
            return takt_fail(error, TAKT_ERR_FORMAT, "%s/%s suppresses what is not a token",
                             from->folder, from->file);
        set->tokens[set->count] = (takt_token)id;
    }
    return TAKT_OK;
}

static takt_status read_generation(takt_settings *from, takt_config *config, takt_error *error) {
    takt_sampling_defaults *sampling = &config->sampling;
    /* As in `transformers`, a model is greedy unless it says do_sample. */
    if (takt_bool_setting(from, "do_sample", false))
        sampling->temperature = takt_float_setting(from, "temperature", 1);
    const size_t top_k = takt_size_setting(from, "top_k", 0);
    sampling->top_k = top_k < TAKT_MAX_VOCABULARY ? (uint32_t)top_k : 0;
    sampling->top_p = takt_float_setting(from, "top_p", sampling->top_p);
    sampling->min_p = takt_float_setting(from, "min_p", sampling->min_p);
    sampling->repetition_penalty =
        takt_float_setting(from, "repetition_penalty", sampling->repetition_penalty);
    if (takt_takes_speech(config))
        TAKT_TRY(read_suppressed(from, config, error));
    return takt_settings_check(from, error);
}

/* The second is an embedding model's, which is saved as the part of a language model that is
 * called "model". */
static const takt_prefixes prefixes[] = {
    {"model.", ""},
    {"", ""},
    {"model.language_model.", ""},
    {"language_model.model.", "language_model."},
    {"model.text_model.", ""},
    {"model.decoder.", ""},
};

static void read_tensor_names(const takt_source *source, takt_config *config) {
    config->prefixes = prefixes;
    for (size_t i = 0; i < TAKT_COUNT(prefixes); i++) {
        char name[TAKT_MAX_NAME_BYTES];
        snprintf(name, sizeof name, "%sembed_tokens.weight", prefixes[i].stack);
        if (takt_source_find(source, name))
            config->prefixes = &prefixes[i];
    }
    config->lacks_head = !config->tied_head && !*config->prefixes->stack;
    config->tied_head |= config->lacks_head;
    config->shape.has_draft_head =
        config->architecture->guess && takt_source_find(source, "mtp.fc.weight");
}

takt_status takt_config_read_json(takt_source *source, takt_config *config, takt_error *error) {
    takt_budget *budget = source->arena.budget;
    takt_json json;
    TAKT_TRY(takt_json_load_optional(&json, source->path, "config.json", budget, error));
    takt_status status = read_model(json.root, source, config, error);
    takt_json_free(&json);
    TAKT_TRY(status);

    takt_settings generation = {NULL, source->path, "generation_config.json"};
    TAKT_TRY(takt_json_load_optional(&json, source->path, generation.file, budget, error));
    generation.object = json.root;
    status = read_generation(&generation, config, error);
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
    read_tensor_names(source, config);
    return TAKT_OK;
}
