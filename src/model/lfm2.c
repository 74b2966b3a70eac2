/* LFM2: Qwen3's block, with a short gated convolution in place of most layers' attention. */
#include "model/architectures.h"

static void forward(takt_step *s, const takt_weights *weights) {
    takt_embed(s, s->x, &weights->embedding);
    for (size_t layer = 0; layer < s->shape.layers; layer++) {
        const takt_layer *w = &weights->layers[layer];
        const bool is_last = layer + 1 == s->shape.layers;
        if (w->mixer == TAKT_MIXER_CONVOLUTION) {
            takt_rmsnorm(s, s->normed, s->x, w->attention_norm);
            takt_matmul(s, s->triples, s->normed, &w->mixer_in);
            takt_gated_convolution(s, w->slot, s->normed, s->triples, w->taps);
            if (is_last)
                takt_drop_unread_rows(s);
            takt_matmul_add(s, s->x, s->normed, &w->mixer_out);
        } else {
            takt_llama_attend(s, w, is_last);
            takt_matmul_add(s, s->x, s->mixed, &w->mixer_out);
        }
        takt_llama_feed_forward(s, w);
    }
    takt_rmsnorm(s, s->normed, s->x, weights->final_norm);
}

/* ---- Its files ---- */

/* config.json may give the width that a layer with no gate would have. */
static size_t read_ffn_width(takt_settings *from, size_t width) {
    width = takt_size_setting(from, "block_ff_dim", width);
    if (!takt_bool_setting(from, "block_auto_adjust_ff_dim", true) || width > 2 * TAKT_MAX_WIDTH)
        return width;
    width = 2 * width / 3;
    const json_t *given = json_object_get(from->object, "block_ffn_dim_multiplier");
    const double factor = json_is_number(given) ? json_number_value(given) : 1;
    if (json_is_null(given) || !(factor > 0 && factor < 100))
        return width;
    const size_t multiple = takt_size_setting(from, "block_multiple_of", 256);
    return takt_round_up((size_t)(factor * (double)width), takt_max(multiple, 1));
}

static void read_attending_layers(const json_t *indexes, takt_shape *shape) {
    memset(shape->mixers, TAKT_MIXER_CONVOLUTION, takt_min(shape->layers, TAKT_MAX_LAYERS));
    for (size_t i = 0; i < json_array_size(indexes); i++) {
        const size_t layer = (size_t)json_integer_value(json_array_get(indexes, i));
        if (layer < TAKT_MAX_LAYERS)
            shape->mixers[layer] = TAKT_MIXER_ATTENTION;
    }
}

static takt_status read_json(takt_settings *from, takt_config *config, takt_error *error) {
    takt_shape *shape = &config->shape;
    shape->ffn_width = read_ffn_width(from, shape->ffn_width);
    shape->norm_epsilon = takt_float_setting(from, "norm_eps", 1e-5F);
    shape->taps = takt_size_setting(from, "conv_L_cache", 3);
    config->rope_base = 1e6F;
    config->tied_head = takt_bool_setting(from, "tie_word_embeddings", true);
    config->tied_head = takt_bool_setting(from, "tie_embedding", config->tied_head);
    if (takt_setting_is_given(from, "full_attn_idxs"))
        read_attending_layers(json_object_get(from->object, "full_attn_idxs"), shape);
    takt_mixers_setting(from, "conv", TAKT_MIXER_CONVOLUTION, shape);
    if (takt_bool_setting(from, "conv_bias", false))
        return takt_refuse_variant(error, from->folder, "has biases on its convolutions");
    return TAKT_OK;
}

static takt_status read_gguf(const takt_keys *keys) {
    size_t window = 0;
    TAKT_TRY(takt_key_size(keys, "attention.sliding_window", &window));
    if (window > 0)
        return takt_refuse_variant(keys->error, keys->source->path, "is an LFM2 with a window");
    return takt_key_size(keys, "shortconv.l_cache", &keys->config->shape.taps);
}

static void write_gguf(const takt_config *config, takt_gguf_writer *writer) {
    takt_put_size(config, writer, "shortconv.l_cache", config->shape.taps);
}

/* GGUF counts them for each layer, and 0 is how it tells a convolution. */
static takt_status read_kv_heads(const takt_keys *keys) {
    takt_shape *shape = &keys->config->shape;
    const takt_gguf_value *value = takt_key_find(keys, TAKT_KV_HEADS_KEY);
    if (!value || value->type != TAKT_GGUF_ARRAY)
        return takt_key_size(keys, TAKT_KV_HEADS_KEY, &shape->kv_heads);
    uint32_t counts[TAKT_MAX_LAYERS] = {0};
    TAKT_TRY(takt_key_by_layer(keys, TAKT_KV_HEADS_KEY, shape->layers, counts));
    for (size_t layer = 0; layer < takt_min(shape->layers, TAKT_MAX_LAYERS); layer++) {
        shape->mixers[layer] = counts[layer] ? TAKT_MIXER_ATTENTION : TAKT_MIXER_CONVOLUTION;
        shape->kv_heads = takt_max(shape->kv_heads, counts[layer]);
    }
    return TAKT_OK;
}

static void write_kv_heads(const takt_config *config, takt_gguf_writer *writer) {
    const takt_shape *shape = &config->shape;
    takt_gguf_put_array(writer, takt_key_of(config, TAKT_KV_HEADS_KEY).text, TAKT_GGUF_I32,
                        shape->layers);
    for (size_t layer = 0; layer < shape->layers; layer++) {
        const bool attends = shape->mixers[layer] == TAKT_MIXER_ATTENTION;
        const int32_t count = attends ? (int32_t)shape->kv_heads : 0;
        takt_gguf_put_bytes(writer, &count, sizeof count);
    }
}

static const takt_naming naming = {
    .gguf = {[TAKT_ROLE_FINAL_NORM] = "token_embd_norm"},
    .safetensors =
        {
            [TAKT_ROLE_ATTENTION_NORM] = "operator_norm",
            [TAKT_ROLE_Q_NORM] = "self_attn.q_layernorm",
            [TAKT_ROLE_K_NORM] = "self_attn.k_layernorm",
            [TAKT_ROLE_ATTENTION_OUT] = "self_attn.out_proj",
            [TAKT_ROLE_FFN_NORM] = "ffn_norm",
            [TAKT_ROLE_GATE] = "feed_forward.w1",
            [TAKT_ROLE_UP] = "feed_forward.w3",
            [TAKT_ROLE_DOWN] = "feed_forward.w2",
            [TAKT_ROLE_FINAL_NORM] = "embedding_norm",
        },
};

const takt_architecture takt_lfm2 = {
    .name = "lfm2",
    .model_type = "lfm2",
    .activation = "silu",
    .has_head_norms = true,
    .naming = &naming,
    .forward = forward,
    .read_json = read_json,
    .read_gguf = read_gguf,
    .write_gguf = write_gguf,
    .read_gguf_kv_heads = read_kv_heads,
    .write_gguf_kv_heads = write_kv_heads,
};
