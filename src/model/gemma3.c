/* Gemma 3. Five layers in six attend only to a window. Each half of a block has a norm after it as
 * well as before. */
#include <math.h>

#include "model/architectures.h"

static void add_normed(takt_step *s, takt_vectors in, const takt_matrix *matrix, takt_norm norm) {
    takt_matmul(s, s->normed, in, matrix);
    takt_rmsnorm(s, s->normed, s->normed, norm);
    takt_add(s, s->x, s->normed);
}

static void forward(takt_step *s, const takt_weights *weights) {
    takt_embed(s, s->x, &weights->embedding);
    takt_scale(s, s->x, sqrtf((float)s->shape.width));
    for (size_t layer = 0; layer < s->shape.layers; layer++) {
        const takt_layer *w = &weights->layers[layer];
        takt_llama_attend(s, w, layer + 1 == s->shape.layers);
        add_normed(s, s->mixed, &w->mixer_out, w->after_attention_norm);

        takt_rmsnorm(s, s->normed, s->x, w->ffn_norm);
        takt_matmul_gated(s, s->hidden, s->normed, &w->gate, &w->up, TAKT_TANH_GELU);
        add_normed(s, s->hidden, &w->down, w->after_ffn_norm);
    }
    takt_rmsnorm(s, s->normed, s->x, weights->final_norm);
}

/* ---- Its files ---- */

enum { USUAL_PERIOD = 6, LAYERS_OF_27B = 62 };

/* The larger models' files leave out all that is the default in `transformers`. */
static takt_status read_json(takt_settings *from, takt_config *config, takt_error *error) {
    takt_shape *shape = &config->shape;
    shape->heads = takt_size_setting(from, "num_attention_heads", 8);
    shape->kv_heads = takt_size_setting(from, "num_key_value_heads", 4);
    shape->head_size = takt_size_setting(from, "head_dim", 256);
    shape->vocabulary = takt_size_setting(from, "vocab_size", 262208);
    shape->score_size = takt_size_setting(from, "query_pre_attn_scalar", 256);
    shape->window = takt_size_setting(from, "sliding_window", 4096);
    config->trained_context = takt_size_setting(from, "max_position_embeddings", 131072);
    config->tied_head = takt_bool_setting(from, "tie_word_embeddings", true);
    config->rope_base = 1e6F;
    takt_attend_every(shape, takt_size_setting(from, "sliding_window_pattern", USUAL_PERIOD),
                      TAKT_MIXER_WINDOW);
    takt_mixers_setting(from, "sliding_attention", TAKT_MIXER_WINDOW, shape);

    takt_settings ropes = takt_settings_within(from, "rope_parameters");
    takt_settings rope = takt_settings_within(&ropes, "sliding_attention");
    const float base = takt_float_setting(from, "rope_local_base_freq", config->window_rope_base);
    config->window_rope_base = takt_float_setting(&rope, "rope_theta", base);
    if (strcmp(takt_string_setting(&rope, "rope_type", "default"), "default") != 0)
        return takt_refuse_variant(error, from->folder, "scales RoPE in its windows");
    if (takt_setting_is_given(from, "final_logit_softcapping") ||
        takt_setting_is_given(from, "attn_logit_softcapping"))
        return takt_refuse_variant(error, from->folder, "caps its logits");
    if (takt_bool_setting(from, "use_bidirectional_attention", false))
        return takt_fail(error, TAKT_ERR_UNSUPPORTED, TAKT_BOTH_WAYS, from->folder);
    return takt_settings_check(&rope, error);
}

static takt_status read_windows(const takt_keys *keys) {
    static const char *const pattern_key = "attention.sliding_window_pattern";
    takt_shape *shape = &keys->config->shape;
    TAKT_TRY(takt_key_size(keys, "attention.sliding_window", &shape->window));
    TAKT_TRY(takt_key_float(keys, "rope.freq_base_swa", &keys->config->window_rope_base));
    const takt_gguf_value *pattern = takt_key_find(keys, pattern_key);
    if (pattern && pattern->type == TAKT_GGUF_ARRAY)
        return takt_key_mixers(keys, pattern_key, TAKT_MIXER_WINDOW);
    size_t period = shape->window > 0 ? USUAL_PERIOD : 1;
    TAKT_TRY(takt_key_size(keys, pattern_key, &period));
    takt_attend_every(shape, period, TAKT_MIXER_WINDOW);
    return TAKT_OK;
}

static takt_status read_gguf(const takt_keys *keys) {
    takt_shape *shape = &keys->config->shape;
    float cap = 0;
    TAKT_TRY(takt_key_float(keys, "final_logit_softcapping", &cap));
    if (cap != 0)
        return takt_refuse_variant(keys->error, keys->source->path, "caps its logits");

    /* Other programs' files do not say how the one model that differs scales its scores. */
    if (shape->layers == LAYERS_OF_27B)
        shape->score_size = shape->width / takt_max(shape->heads, 1);
    TAKT_TRY(takt_key_size(keys, "attention.query_pre_attn_scalar", &shape->score_size));
    return read_windows(keys);
}

static void write_gguf(const takt_config *config, takt_gguf_writer *writer) {
    const takt_shape *shape = &config->shape;
    takt_put_size(config, writer, "attention.query_pre_attn_scalar", shape->score_size);
    takt_put_size(config, writer, "attention.sliding_window", shape->window);
    takt_put_float(config, writer, "rope.freq_base_swa", config->window_rope_base);
    takt_shape usual = *shape;
    takt_attend_every(&usual, USUAL_PERIOD, TAKT_MIXER_WINDOW);
    if (memcmp(usual.mixers, shape->mixers, shape->layers) != 0)
        takt_put_mixers(config, writer, "attention.sliding_window_pattern", TAKT_MIXER_WINDOW);
}

static const takt_naming naming = {
    .safetensors = {[TAKT_ROLE_FFN_NORM] = "pre_feedforward_layernorm"},
};

const takt_architecture takt_gemma3 = {
    .name = "gemma3",
    .model_type = "gemma3_text",
    .activation = "gelu_pytorch_tanh",
    .has_head_norms = true,
    .has_after_norms = true,
    .norms_lack_one = true,
    .naming = &naming,
    .forward = forward,
    .read_json = read_json,
    .read_gguf = read_gguf,
    .write_gguf = write_gguf,
};
