/* A model's configuration as GGUF keeps it. */
#include <stdio.h>

#include "kernels/weight_types.h"
#include "model/config.h"

/* The sizes under the architecture's prefix, and where each goes in a takt_config. */
static const struct {
    const char *key;
    size_t offset;
} size_keys[] = {
    {"block_count", offsetof(takt_config, shape.layers)},
    {"context_length", offsetof(takt_config, trained_context)},
    {"embedding_length", offsetof(takt_config, shape.width)},
    {"feed_forward_length", offsetof(takt_config, shape.ffn_width)},
    {"attention.head_count", offsetof(takt_config, shape.heads)},
    {"attention.head_count_kv", offsetof(takt_config, shape.kv_heads)},
    {"attention.key_length", offsetof(takt_config, shape.head_size)},
};

/* These must equal the head size. */
static const char *const head_size_keys[] = {"attention.value_length", "rope.dimension_count"};

typedef struct key {
    char text[TAKT_MAX_NAME_BYTES];
} key;

static key key_of(const takt_config *config, const char *name) {
    key full;
    snprintf(full.text, sizeof full.text, "%s.%s", config->architecture->name, name);
    return full;
}

static takt_status get_size(const takt_gguf *gguf, const char *name, size_t *size,
                            takt_error *error) {
    int64_t value = (int64_t)*size;
    TAKT_TRY(takt_gguf_get_integer(gguf, name, &value, error));
    *size = (size_t)value;
    return TAKT_OK;
}

static takt_status get_float(const takt_gguf *gguf, const char *name, float *number,
                             takt_error *error) {
    double value = *number;
    TAKT_TRY(takt_gguf_get_real(gguf, name, &value, error));
    *number = (float)value;
    return TAKT_OK;
}

static takt_status read_shape(const takt_source *source, takt_config *config, takt_error *error) {
    const takt_gguf *gguf = &source->gguf;
    for (size_t i = 0; i < TAKT_COUNT(size_keys); i++) {
        size_t *size = (size_t *)((char *)config + size_keys[i].offset);
        TAKT_TRY(get_size(gguf, key_of(config, size_keys[i].key).text, size, error));
    }
    takt_shape *shape = &config->shape;
    if (shape->kv_heads == 0)
        shape->kv_heads = shape->heads;
    if (shape->head_size == 0 && shape->heads > 0)
        shape->head_size = shape->width / shape->heads;

    for (size_t i = 0; i < TAKT_COUNT(head_size_keys); i++) {
        const key name = key_of(config, head_size_keys[i]);
        size_t size = shape->head_size;
        TAKT_TRY(get_size(gguf, name.text, &size, error));
        if (size != shape->head_size && shape->head_size > 0)
            return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                             "%s: %s is %zu, but takt needs it to equal the head size, %zu",
                             source->path, name.text, size, shape->head_size);
    }

    const takt_source_tensor *embedding = takt_source_find(source, "token_embd.weight");
    if (!embedding)
        return takt_fail(error, TAKT_ERR_FORMAT, "%s lacks the tensor token_embd.weight",
                         source->path);
    shape->vocabulary = embedding->rows;
    config->tied_head = !takt_source_find(source, "output.weight");

    const key epsilon = key_of(config, "attention.layer_norm_rms_epsilon");
    if (!takt_gguf_find(gguf, epsilon.text))
        return takt_fail(error, TAKT_ERR_FORMAT, "%s lacks the key %s", source->path, epsilon.text);
    return get_float(gguf, epsilon.text, &shape->norm_epsilon, error);
}

static takt_status read_rope_factors(const takt_source *source, takt_config *config,
                                     takt_error *error) {
    const takt_source_tensor *factors = takt_source_find(source, "rope_freqs.weight");
    if (!factors)
        return TAKT_OK;
    if (factors->type != takt_weight_type_of(TAKT_TYPE_F32) || factors->rows != 1 ||
        factors->columns != config->shape.head_size / 2 ||
        factors->columns > TAKT_COUNT(config->rope_factors))
        return takt_fail(error, TAKT_ERR_FORMAT,
                         "%s is inconsistent: rope_freqs.weight is not a float for each pair",
                         source->path);
    config->has_rope_factors = true;
    return takt_file_read(factors->file, factors->offset, config->rope_factors,
                          takt_source_tensor_bytes(factors), error);
}

static takt_status read_yarn(const takt_source *source, takt_config *config, takt_error *error) {
    static const char *const tunings[] = {
        "rope.scaling.attn_factor",     "rope.scaling.yarn_attn_factor",
        "rope.scaling.yarn_beta_fast",  "rope.scaling.yarn_beta_slow",
        "rope.scaling.yarn_ext_factor", "rope.scaling.yarn_log_multiplier",
        "rope.scaling.yarn_truncate",
    };
    for (size_t i = 0; i < TAKT_COUNT(tunings); i++)
        if (takt_gguf_find(&source->gguf, key_of(config, tunings[i]).text))
            return takt_fail(error, TAKT_ERR_UNSUPPORTED, "%s sets %s, which takt does not run",
                             source->path, tunings[i]);
    config->yarn_context = config->trained_context;
    return get_size(&source->gguf, key_of(config, "rope.scaling.original_context_length").text,
                    &config->yarn_context, error);
}

static takt_status read_rope(takt_source *source, takt_config *config, takt_error *error) {
    const takt_gguf *gguf = &source->gguf;
    TAKT_TRY(get_float(gguf, key_of(config, "rope.freq_base").text, &config->rope_base, error));

    takt_text scaling = takt_text_of("linear");
    TAKT_TRY(takt_gguf_get_string(gguf, key_of(config, "rope.scaling.type").text, &source->arena,
                                  &scaling, error));
    if (takt_text_is(scaling, "yarn"))
        TAKT_TRY(read_yarn(source, config, error));
    if (takt_text_is(scaling, "linear") || takt_text_is(scaling, "yarn")) {
        float *factor = &config->rope_linear_factor;
        TAKT_TRY(get_float(gguf, key_of(config, "rope.scale_linear").text, factor, error));
        TAKT_TRY(get_float(gguf, key_of(config, "rope.scaling.factor").text, factor, error));
    } else if (!takt_text_is(scaling, "none")) {
        return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                         "%s uses \"%.40s\" RoPE scaling, which takt does not run", source->path,
                         scaling.bytes);
    }
    return read_rope_factors(source, config, error);
}

static takt_status read_sampling(const takt_gguf *gguf, takt_sampling_defaults *sampling,
                                 takt_error *error) {
    int64_t top_k = 0;
    TAKT_TRY(takt_gguf_get_integer(gguf, "general.sampling.top_k", &top_k, error));
    sampling->top_k = top_k > 0 && top_k < TAKT_MAX_VOCABULARY ? (uint32_t)top_k : 0;
    TAKT_TRY(get_float(gguf, "general.sampling.temp", &sampling->temperature, error));
    TAKT_TRY(get_float(gguf, "general.sampling.top_p", &sampling->top_p, error));
    TAKT_TRY(get_float(gguf, "general.sampling.min_p", &sampling->min_p, error));
    return get_float(gguf, "general.sampling.penalty_repeat", &sampling->repetition_penalty, error);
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

static takt_status read_embedding(takt_source *source, takt_config *config, takt_error *error) {
    const takt_gguf *gguf = &source->gguf;
    bool is_causal = true;
    TAKT_TRY(takt_gguf_get_bool(gguf, key_of(config, "attention.causal").text, &is_causal, error));
    if (!is_causal)
        return takt_fail(error, TAKT_ERR_UNSUPPORTED, TAKT_BOTH_WAYS, source->path);
    size_t number = 0;
    TAKT_TRY(get_size(gguf, key_of(config, "pooling_type").text, &number, error));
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
    takt_gguf_put_u32(writer, key_of(config, "pooling_type").text, number);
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
    TAKT_TRY(read_shape(source, config, error));
    TAKT_TRY(read_rope(source, config, error));
    TAKT_TRY(read_embedding(source, config, error));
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

void takt_config_write_gguf(const takt_config *config, takt_gguf_writer *writer) {
    const takt_shape *shape = &config->shape;
    takt_gguf_put_string(writer, "general.architecture", takt_text_of(config->architecture->name));
    for (size_t i = 0; i < TAKT_COUNT(size_keys); i++) {
        const size_t *size = (const size_t *)((const char *)config + size_keys[i].offset);
        takt_gguf_put_u32(writer, key_of(config, size_keys[i].key).text, (uint32_t)*size);
    }
    for (size_t i = 0; i < TAKT_COUNT(head_size_keys); i++)
        takt_gguf_put_u32(writer, key_of(config, head_size_keys[i]).text,
                          (uint32_t)shape->head_size);
    takt_gguf_put_u32(writer, key_of(config, "vocab_size").text, (uint32_t)shape->vocabulary);
    takt_gguf_put_f32(writer, key_of(config, "attention.layer_norm_rms_epsilon").text,
                      shape->norm_epsilon);
    takt_gguf_put_f32(writer, key_of(config, "rope.freq_base").text, config->rope_base);
    if (config->rope_linear_factor != 1 || config->yarn_context) {
        takt_gguf_put_string(writer, key_of(config, "rope.scaling.type").text,
                             takt_text_of(config->yarn_context ? "yarn" : "linear"));
        takt_gguf_put_f32(writer, key_of(config, "rope.scaling.factor").text,
                          config->rope_linear_factor);
    }
    if (config->yarn_context)
        takt_gguf_put_u32(writer, key_of(config, "rope.scaling.original_context_length").text,
                          (uint32_t)config->yarn_context);
    write_embedding(config, writer);
    write_sampling(&config->sampling, writer);
}
