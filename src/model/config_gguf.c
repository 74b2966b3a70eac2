/* A model's configuration as GGUF keeps it. */
#include "kernels/weight_types.h"
#include "model/architectures.h"

static takt_status read_head_size(const takt_keys *keys, const char *name, size_t *size,
                                  bool may_differ) {
    const size_t head_size = keys->config->shape.head_size;
    *size = head_size;
    TAKT_TRY(takt_key_size(keys, name, size));
    if (*size != head_size && head_size > 0 && !may_differ)
        return takt_fail(keys->error, TAKT_ERR_UNSUPPORTED,
                         "%s: %s is %zu, but takt needs it to equal the head size, %zu",
                         keys->source->path, takt_key_of(keys->config, name).text, *size,
                         head_size);
    return TAKT_OK;
}

static takt_status read_sizes(const takt_keys *keys) {
    takt_config *config = keys->config;
    takt_shape *shape = &config->shape;
    TAKT_TRY(takt_key_size(keys, "block_count", &shape->layers));
    TAKT_TRY(takt_key_size(keys, "context_length", &config->trained_context));
    TAKT_TRY(takt_key_size(keys, "embedding_length", &shape->width));
    TAKT_TRY(takt_key_size(keys, "feed_forward_length", &shape->ffn_width));
    TAKT_TRY(takt_key_size(keys, "attention.head_count", &shape->heads));
    if (config->architecture->read_gguf_kv_heads)
        TAKT_TRY(config->architecture->read_gguf_kv_heads(keys));
    else
        TAKT_TRY(takt_key_size(keys, TAKT_KV_HEADS_KEY, &shape->kv_heads));
    TAKT_TRY(takt_key_size(keys, "attention.key_length", &shape->head_size));
    if (shape->kv_heads == 0)
        shape->kv_heads = shape->heads;
    if (shape->head_size == 0 && shape->heads > 0)
        shape->head_size = shape->width / shape->heads;

    size_t value_size = 0;
    TAKT_TRY(read_head_size(keys, "attention.value_length", &value_size, false));
    return read_head_size(keys, "rope.dimension_count", &shape->turned_size,
                          config->architecture->turned_share > 0);
}

static takt_status read_shape(const takt_keys *keys) {
    const takt_source *source = keys->source;
    takt_config *config = keys->config;
    takt_error *error = keys->error;
    takt_shape *shape = &config->shape;
    TAKT_TRY(read_sizes(keys));
    if (config->architecture->read_gguf)
        TAKT_TRY(config->architecture->read_gguf(keys));

    const takt_source_tensor *embedding = takt_source_find(source, "token_embd.weight");
    if (!embedding)
        return takt_fail(error, TAKT_ERR_FORMAT, "%s lacks the tensor token_embd.weight",
                         source->path);
    shape->vocabulary = embedding->rows;
    config->tied_head = !takt_source_find(source, "output.weight");

    const char *epsilon = "attention.layer_norm_rms_epsilon";
    if (!takt_key_find(keys, epsilon))
        return takt_fail(error, TAKT_ERR_FORMAT, "%s lacks the key %s", source->path,
                         takt_key_of(config, epsilon).text);
    return takt_key_float(keys, epsilon, &shape->norm_epsilon);
}

static takt_status read_rope_factors(const takt_source *source, takt_config *config,
                                     takt_error *error) {
    const takt_source_tensor *factors = takt_source_find(source, "rope_freqs.weight");
    if (!factors)
        return TAKT_OK;
    if (factors->type != takt_weight_type_of(TAKT_TYPE_F32) || factors->rows != 1 ||
        factors->columns != config->shape.turned_size / 2 ||
        factors->columns > TAKT_COUNT(config->rope_factors))
        return takt_fail(error, TAKT_ERR_FORMAT,
                         "%s is inconsistent: rope_freqs.weight is not a float for each pair",
                         source->path);
    config->has_rope_factors = true;
    return takt_file_read(factors->file, factors->offset, config->rope_factors,
                          takt_source_tensor_bytes(factors), error);
}

static takt_status read_yarn(const takt_keys *keys) {
    static const char *const tunings[] = {
        "rope.scaling.attn_factor",     "rope.scaling.yarn_attn_factor",
        "rope.scaling.yarn_beta_fast",  "rope.scaling.yarn_beta_slow",
        "rope.scaling.yarn_ext_factor", "rope.scaling.yarn_log_multiplier",
        "rope.scaling.yarn_truncate",
    };
    for (size_t i = 0; i < TAKT_COUNT(tunings); i++)
        if (takt_key_find(keys, tunings[i]))
            return takt_fail(keys->error, TAKT_ERR_UNSUPPORTED,
                             "%s sets %s, which takt does not run", keys->source->path, tunings[i]);
    keys->config->yarn_context = keys->config->trained_context;
    return takt_key_size(keys, "rope.scaling.original_context_length", &keys->config->yarn_context);
}

static takt_status read_rope(const takt_keys *keys) {
    takt_config *config = keys->config;
    TAKT_TRY(takt_key_float(keys, "rope.freq_base", &config->rope_base));

    takt_text scaling = takt_text_of("linear");
    TAKT_TRY(takt_key_string(keys, "rope.scaling.type", &scaling));
    if (takt_text_is(scaling, "yarn"))
        TAKT_TRY(read_yarn(keys));
    if (takt_text_is(scaling, "linear") || takt_text_is(scaling, "yarn")) {
        TAKT_TRY(takt_key_float(keys, "rope.scale_linear", &config->rope_linear_factor));
        TAKT_TRY(takt_key_float(keys, "rope.scaling.factor", &config->rope_linear_factor));
    } else if (!takt_text_is(scaling, "none")) {
        return takt_fail(keys->error, TAKT_ERR_UNSUPPORTED,
                         "%s uses \"%.40s\" RoPE scaling, which takt does not run",
                         keys->source->path, scaling.bytes);
    }
    return read_rope_factors(keys->source, config, keys->error);
}

static takt_status read_sampling(const takt_gguf *gguf, takt_sampling_defaults *sampling,
                                 takt_error *error) {
    int64_t top_k = 0;
    TAKT_TRY(takt_gguf_get_integer(gguf, "general.sampling.top_k", &top_k, error));
    sampling->top_k = top_k > 0 && top_k < TAKT_MAX_VOCABULARY ? (uint32_t)top_k : 0;
    TAKT_TRY(takt_get_float(gguf, "general.sampling.temp", &sampling->temperature, error));
    TAKT_TRY(takt_get_float(gguf, "general.sampling.top_p", &sampling->top_p, error));
    TAKT_TRY(takt_get_float(gguf, "general.sampling.min_p", &sampling->min_p, error));
    return takt_get_float(gguf, "general.sampling.penalty_repeat", &sampling->repetition_penalty,
                          error);
}

/* Earlier reproductions of BitNet share its name but use SiLU, and no key gives the activation.
 * They all have Llama 2's tokenizer. */
static takt_status refuse_early_bitnet(takt_source *source, takt_error *error) {
    takt_text tokenizer = {0};
    TAKT_TRY(takt_gguf_get_string(&source->gguf, "tokenizer.ggml.model", &source->arena, &tokenizer,
                                  error));
    if (takt_text_is(tokenizer, "llama"))
        return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                         "%s is an early reproduction of BitNet, with SiLU; takt runs b1.58 2B4T",
                         source->path);
    return TAKT_OK;
}

/* By GGUF's numbers for them. Its 0 is for no pooling, as in a model that generates. */
static const takt_pooling poolings[] = {TAKT_POOLING_LAST, TAKT_POOLING_MEAN, TAKT_POOLING_FIRST,
                                        TAKT_POOLING_LAST, TAKT_POOLING_NONE};

static takt_status read_embedding(const takt_keys *keys) {
    const takt_gguf *gguf = &keys->source->gguf;
    takt_config *config = keys->config;
    bool is_causal = true;
    TAKT_TRY(takt_gguf_get_bool(gguf, takt_key_of(config, "attention.causal").text, &is_causal,
                                keys->error));
    if (!is_causal)
        return takt_fail(keys->error, TAKT_ERR_UNSUPPORTED, TAKT_BOTH_WAYS, keys->source->path);
    size_t number = 0;
    TAKT_TRY(takt_key_size(keys, "pooling_type", &number));
    config->pooling = number < TAKT_COUNT(poolings) ? poolings[number] : TAKT_POOLING_NONE;
    config->lacks_head = takt_gguf_find(gguf, TAKT_HEADLESS_KEY);
    return TAKT_OK;
}

static void write_embedding(const takt_config *config, takt_gguf_writer *writer) {
    if (config->lacks_head)
        takt_gguf_put_u32(writer, TAKT_HEADLESS_KEY, 1);
    /* The default is left out, since most models that have it are not for embedding. */
    if (config->pooling == TAKT_POOLING_LAST && !config->lacks_head)
        return;
    uint32_t number = 1;
    while (poolings[number] != config->pooling)
        number++;
    takt_put_size(config, writer, "pooling_type", number);
}

takt_status takt_config_read_gguf(takt_source *source, takt_config *config, takt_error *error) {
    takt_text name = takt_text_of("");
    TAKT_TRY(
        takt_gguf_get_string(&source->gguf, "general.architecture", &source->arena, &name, error));
    TAKT_TRY(takt_architecture_find(name.bytes, source, &config->architecture, error));
    if (takt_text_is(name, "bitnet"))
        TAKT_TRY(refuse_early_bitnet(source, error));
    const bool is_ternary =
        config->architecture->is_bitnet || takt_gguf_find(&source->gguf, TAKT_TERNARY_KEY);
    config->ternary = is_ternary ? TAKT_TERNARY_IN_WEIGHTS : TAKT_NOT_TERNARY;
    TAKT_TRY(takt_source_open_tensors(source, error));
    const takt_keys keys = {source, config, error};
    TAKT_TRY(read_shape(&keys));
    TAKT_TRY(read_rope(&keys));
    TAKT_TRY(read_embedding(&keys));
    return read_sampling(&source->gguf, &config->sampling, error);
}

/* Only what the model chose, so that other programs keep their own defaults for the rest. */
static void write_sampling(const takt_sampling_defaults *sampling, takt_gguf_writer *writer) {
    if (sampling->temperature != takt_greedy_sampling.temperature)
        takt_gguf_put_f32(writer, "general.sampling.temp", sampling->temperature);
    if (sampling->top_k != takt_greedy_sampling.top_k)
        takt_gguf_put_i32(writer, "general.sampling.top_k", (int32_t)sampling->top_k);
    if (sampling->top_p != takt_greedy_sampling.top_p)
        takt_gguf_put_f32(writer, "general.sampling.top_p", sampling->top_p);
    if (sampling->min_p != takt_greedy_sampling.min_p)
        takt_gguf_put_f32(writer, "general.sampling.min_p", sampling->min_p);
    if (sampling->repetition_penalty != takt_greedy_sampling.repetition_penalty)
        takt_gguf_put_f32(writer, "general.sampling.penalty_repeat", sampling->repetition_penalty);
}

static void write_sizes(const takt_config *config, takt_gguf_writer *writer) {
    const takt_shape *shape = &config->shape;
    takt_put_size(config, writer, "block_count", shape->layers + shape->has_draft_head);
    takt_put_size(config, writer, "context_length", config->trained_context);
    takt_put_size(config, writer, "embedding_length", shape->width);
    takt_put_size(config, writer, "feed_forward_length", shape->ffn_width);
    takt_put_size(config, writer, "attention.head_count", shape->heads);
    if (config->architecture->write_gguf_kv_heads)
        config->architecture->write_gguf_kv_heads(config, writer);
    else
        takt_put_size(config, writer, TAKT_KV_HEADS_KEY, shape->kv_heads);
    takt_put_size(config, writer, "attention.key_length", shape->head_size);
    takt_put_size(config, writer, "attention.value_length", shape->head_size);
    takt_put_size(config, writer, "rope.dimension_count", shape->turned_size);
    takt_put_size(config, writer, "vocab_size", shape->vocabulary);
}

void takt_config_write_gguf(const takt_config *config, takt_gguf_writer *writer) {
    takt_gguf_put_string(writer, "general.architecture", takt_text_of(config->architecture->name));
    write_sizes(config, writer);
    takt_put_float(config, writer, "attention.layer_norm_rms_epsilon", config->shape.norm_epsilon);
    takt_put_float(config, writer, "rope.freq_base", config->rope_base);
    if (config->rope_linear_factor != 1 || config->yarn_context) {
        takt_gguf_put_string(writer, takt_key_of(config, "rope.scaling.type").text,
                             takt_text_of(config->yarn_context ? "yarn" : "linear"));
        takt_put_float(config, writer, "rope.scaling.factor", config->rope_linear_factor);
    }
    if (config->yarn_context)
        takt_put_size(config, writer, "rope.scaling.original_context_length", config->yarn_context);
    if (config->architecture->write_gguf)
        config->architecture->write_gguf(config, writer);
    write_embedding(config, writer);
    write_sampling(&config->sampling, writer);
}
