/* Whisper. Its tower hears 30 seconds, and its decoder attends to that in every layer. */
#include "model/architectures.h"
#include "model/tower.h"

/* ---- The encoder ---- */

enum { TAPS = 3, STEM_ROWS = (TAKT_SLICE_ROWS - 1) / 2 };

/* A convolution is a product over its taps' inputs, gathered channel by channel. NULL is zeros. */
static void gather_tap(float *gathered, size_t tap, const float *values, size_t channels) {
    for (size_t channel = 0; channel < channels; channel++)
        gathered[channel * TAPS + tap] = values ? values[channel] : 0;
}

static void convolve(takt_step *s, takt_vectors out, const takt_matrix *matrix) {
    takt_matmul(s, out, takt_columns(s->gathered, 0, matrix->columns), matrix);
    takt_gate(s, out, out, &takt_gelu_curve);
}

/* The second convolution has a stride of two, so its rows need twice as many frames, and one more.
 * A frame before the first wraps round to one past the last. */
static void stem(takt_tower *tower) {
    takt_step *s = &tower->step;
    const size_t bands = tower->config->bands;
    const size_t frames = 2 * tower->config->positions;
    const size_t first_frame = 2 * tower->done_rows - 1;
    const size_t rows = s->row_count;

    s->row_count = 2 * rows + 1;
    for (size_t row = 0; row < s->row_count; row++) {
        for (size_t tap = 0; tap < TAPS; tap++) {
            const size_t frame = first_frame + row + tap - 1;
            const float *values = frame < frames ? tower->input.spectrogram + frame * bands : NULL;
            gather_tap(takt_vector(s->gathered, row), tap, values, bands);
        }
    }
    convolve(s, s->normed, &tower->weights.stem);

    s->row_count = rows;
    for (size_t row = 0; row < rows; row++) {
        for (size_t tap = 0; tap < TAPS; tap++) {
            const size_t index = 2 * row + tap;
            const float *values =
                first_frame + index < frames ? takt_vector(s->normed, index) : NULL;
            gather_tap(takt_vector(s->gathered, row), tap, values, s->shape.width);
        }
    }
    convolve(s, s->x, &tower->weights.second_stem);
}

/* Each layer of the decoder has its own keys and values for what was heard. */
static void hand_over(takt_tower *tower) {
    takt_step *s = &tower->step;
    for (size_t layer = 0; layer < tower->text_step->shape.layers; layer++) {
        const takt_layer *w = &tower->text_weights->layers[layer];
        const takt_projection projections[] = {{s->k, &w->cross_k}, {s->v, &w->cross_v}};
        takt_matmul_each(s, s->x, projections, TAKT_COUNT(projections));
        takt_kv_append(s, &tower->text_step->state.near, layer, s->k, s->v);
    }
}

/* ---- The decoder ---- */

static void forward(takt_step *s, const takt_weights *weights) {
    takt_embed(s, s->x, &weights->embedding);
    takt_add_positions(s, s->x, &weights->positions);
    for (size_t layer = 0; layer < s->shape.layers; layer++) {
        const takt_layer *w = &weights->layers[layer];
        takt_layer_norm(s, s->normed, s->x, w->attention_norm);
        takt_matmul_qkv(s, s->normed, &w->q, &w->k, &w->v);
        takt_kv_append(s, &s->kv, layer, s->k, s->v);
        if (layer + 1 == s->shape.layers)
            takt_drop_unread_rows(s);
        takt_attention(s, &s->kv, layer, s->mixed, s->q);
        takt_matmul_add(s, s->x, s->mixed, &w->mixer_out);

        takt_layer_norm(s, s->normed, s->x, w->cross_norm);
        takt_matmul(s, s->q, s->normed, &w->cross_q);
        takt_attention(s, &s->state.near, layer, s->mixed, s->q);
        takt_matmul_add(s, s->x, s->mixed, &w->cross_out);

        takt_plain_feed_forward(s, w, &takt_gelu_curve);
    }
    takt_layer_norm(s, s->normed, s->x, weights->final_norm);
}

/* ---- Its files ---- */

static const takt_naming naming = {
    .safetensors =
        {
            [TAKT_ROLE_ATTENTION_NORM] = "self_attn_layer_norm",
            [TAKT_ROLE_ATTENTION_OUT] = "self_attn.out_proj",
            [TAKT_ROLE_FFN_NORM] = "final_layer_norm",
            [TAKT_ROLE_UP] = "fc1",
            [TAKT_ROLE_DOWN] = "fc2",
            [TAKT_ROLE_FINAL_NORM] = "layer_norm",
            [TAKT_ROLE_HEAD] = "proj_out",
        },
};

static const takt_tower_kind ear = {
    "model.encoder.", "layers", &naming, &takt_gelu_curve, STEM_ROWS, stem, hand_over,
};

enum { POSITIONS = 1500, MOST_BANDS = 128 };

static takt_status read_json(takt_settings *from, takt_config *config, takt_error *error) {
    takt_shape *shape = &config->shape;
    shape->layers = takt_size_setting(from, "decoder_layers", 0);
    shape->width = takt_size_setting(from, "d_model", 0);
    shape->ffn_width = takt_size_setting(from, "decoder_ffn_dim", 0);
    shape->heads = shape->kv_heads = takt_size_setting(from, "decoder_attention_heads", 0);
    shape->head_size = shape->width / takt_max(shape->heads, 1);
    shape->norm_epsilon = 1e-5F;
    config->trained_context = takt_size_setting(from, "max_target_positions", 448);
    config->tied_head = takt_bool_setting(from, "tie_word_embeddings", true);

    takt_tower_config *tower = &config->tower;
    *tower = (takt_tower_config){&ear, *shape, POSITIONS};
    tower->bands = takt_size_setting(from, "num_mel_bins", 80);
    tower->stem_columns = TAPS * tower->bands;
    tower->shape.layers = takt_size_setting(from, "encoder_layers", 0);
    tower->shape.ffn_width = takt_size_setting(from, "encoder_ffn_dim", 0);
    tower->shape.gathered_width = TAPS * takt_max(tower->bands, shape->width);
    tower->shape.vocabulary = 0;
    shape->heard_positions = POSITIONS;

    if (takt_size_setting(from, "max_source_positions", POSITIONS) != POSITIONS ||
        tower->bands == 0 || tower->bands > MOST_BANDS)
        return takt_refuse_variant(error, from->folder, "hears another kind of spectrogram");
    if (takt_size_setting(from, "encoder_attention_heads", 0) != shape->heads)
        return takt_refuse_variant(error, from->folder, "has heads of two sizes");
    if (takt_bool_setting(from, "scale_embedding", false))
        return takt_refuse_variant(error, from->folder, "scales its embeddings");
    return TAKT_OK;
}

const takt_architecture takt_whisper = {
    .name = "whisper",
    .model_type = "whisper",
    .activation = "gelu",
    .is_plain = true,
    .naming = &naming,
    .forward = forward,
    .read_json = read_json,
};
