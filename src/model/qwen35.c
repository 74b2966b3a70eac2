/* Qwen3.5. Three layers in four are Gated DeltaNets, and the fourth is Qwen3's attention with a
 * gate on its output. After them may come a layer that was trained to guess one token further. */
#include "model/architectures.h"

static void add_delta_net(takt_step *s, const takt_layer *w) {
    const takt_projection projections[] = {
        {s->delta_inputs, &w->mixer_in},
        {s->delta_gates, &w->delta_gates},
        {s->rates, &w->delta_rates},
        {s->times, &w->delta_times},
    };
    takt_rmsnorm(s, s->normed, s->x, w->attention_norm);
    takt_matmul_each(s, s->normed, projections, TAKT_COUNT(projections));
    takt_delta_net(s, w->slot, s->delta_outputs, &w->delta);
    takt_matmul_add(s, s->x, s->delta_outputs, &w->mixer_out);
}

static void run_layer(takt_step *s, const takt_layer *w, bool is_last) {
    if (w->mixer == TAKT_MIXER_DELTA_NET) {
        add_delta_net(s, w);
    } else {
        takt_llama_attend(s, w, is_last);
        takt_matmul_add(s, s->x, s->mixed, &w->mixer_out);
    }
    takt_llama_feed_forward(s, w);
}

/* ---- The draft head ---- */

/* Its input is a token, and the final state of the position before. It is filed under the token's
 * position, so that its keys and values depend on no later token, and can share the pages. */
static void join_token_and_state(takt_step *s, const takt_weights *weights) {
    const takt_layer *w = &weights->layers[s->shape.layers];
    const takt_vectors token = takt_columns(s->gathered, 0, s->shape.width);
    const takt_vectors before = takt_columns(s->gathered, s->shape.width, s->shape.width);
    takt_embed(s, s->x, &weights->embedding);
    takt_rmsnorm(s, token, s->x, w->draft_token_norm);
    takt_recall_hidden(s, before, s->normed);
    takt_rmsnorm(s, before, before, w->draft_hidden_norm);
    takt_matmul(s, s->x, s->gathered, &w->draft_join);
}

/* After every step, so that it has the keys and values of all that it may be asked about. */
static void keep_draft_head_level(takt_step *s, const takt_weights *weights) {
    const takt_layer *w = &weights->layers[s->shape.layers];
    const takt_projection projections[] = {{s->k, &w->k}, {s->v, &w->v}};
    join_token_and_state(s, weights);
    takt_keep_hidden(s, s->normed);
    takt_rmsnorm(s, s->x, s->x, w->attention_norm);
    takt_matmul_each(s, s->x, projections, TAKT_COUNT(projections));
    takt_rmsnorm_heads(s, s->k, w->k_norm);
    takt_rope(s, &s->kv, s->k);
    takt_kv_append(s, &s->kv, w->slot, s->k, s->v);
}

static void guess(takt_step *s, const takt_weights *weights) {
    const takt_layer *w = &weights->layers[s->shape.layers];
    join_token_and_state(s, weights);
    /* The first token follows no state, and in training had no place here. */
    s->kv.first = 1;
    run_layer(s, w, false);
    s->kv.first = 0;
    takt_rmsnorm(s, s->normed, s->x, w->draft_final_norm);
    takt_keep_hidden(s, s->normed);
}

/* ---- The whole ---- */

static void forward(takt_step *s, const takt_weights *weights) {
    const bool has_draft_head = s->shape.has_draft_head;
    takt_embed(s, s->x, &weights->embedding);
    for (size_t layer = 0; layer < s->shape.layers; layer++)
        run_layer(s, &weights->layers[layer], layer + 1 == s->shape.layers && !has_draft_head);
    takt_rmsnorm(s, s->normed, s->x, weights->final_norm);
    if (has_draft_head)
        keep_draft_head_level(s, weights);
    takt_drop_unread_rows(s);
}

/* ---- Its files ---- */

enum { USUAL_PERIOD = 4 };

static takt_status read_json(takt_settings *from, takt_config *config, takt_error *error) {
    takt_shape *shape = &config->shape;
    shape->gates_attention = true;
    shape->head_size = takt_size_setting(from, "head_dim", 256);
    shape->taps = takt_size_setting(from, "linear_conv_kernel_dim", 4);
    shape->delta_key_heads = takt_size_setting(from, "linear_num_key_heads", 16);
    shape->delta_value_heads = takt_size_setting(from, "linear_num_value_heads", 32);
    shape->delta_head_size = takt_size_setting(from, "linear_key_head_dim", 128);
    takt_attend_every(shape, takt_size_setting(from, "full_attention_interval", USUAL_PERIOD),
                      TAKT_MIXER_DELTA_NET);
    takt_mixers_setting(from, "linear_attention", TAKT_MIXER_DELTA_NET, shape);
    if (takt_size_setting(from, "linear_value_head_dim", 128) != shape->delta_head_size)
        return takt_refuse_variant(error, from->folder, "has keys and values of two sizes");
    return TAKT_OK;
}

static takt_status read_gguf(const takt_keys *keys) {
    takt_shape *shape = &keys->config->shape;
    size_t draft_layers = 0;
    TAKT_TRY(takt_key_size(keys, "nextn_predict_layers", &draft_layers));
    if (draft_layers > 1)
        return takt_refuse_variant(keys->error, keys->source->path, "has several draft layers");
    shape->has_draft_head = draft_layers > 0;
    shape->layers -= takt_min(shape->layers, draft_layers);
    shape->gates_attention = true;

    size_t period = USUAL_PERIOD;
    TAKT_TRY(takt_key_size(keys, "ssm.conv_kernel", &shape->taps));
    TAKT_TRY(takt_key_size(keys, "ssm.group_count", &shape->delta_key_heads));
    TAKT_TRY(takt_key_size(keys, "ssm.time_step_rank", &shape->delta_value_heads));
    TAKT_TRY(takt_key_size(keys, "ssm.state_size", &shape->delta_head_size));
    TAKT_TRY(takt_key_size(keys, "full_attention_interval", &period));
    takt_attend_every(shape, period, TAKT_MIXER_DELTA_NET);
    return takt_key_mixers(keys, "attention.recurrent_layers", TAKT_MIXER_DELTA_NET);
}

static void write_gguf(const takt_config *config, takt_gguf_writer *writer) {
    const takt_shape *shape = &config->shape;
    takt_put_size(config, writer, "ssm.conv_kernel", shape->taps);
    takt_put_size(config, writer, "ssm.group_count", shape->delta_key_heads);
    takt_put_size(config, writer, "ssm.time_step_rank", shape->delta_value_heads);
    takt_put_size(config, writer, "ssm.state_size", shape->delta_head_size);
    takt_put_size(config, writer, "ssm.inner_size", takt_delta_value_width(shape));
    takt_put_size(config, writer, "full_attention_interval", USUAL_PERIOD);
    takt_put_mixers(config, writer, "attention.recurrent_layers", TAKT_MIXER_DELTA_NET);
    if (shape->has_draft_head)
        takt_put_size(config, writer, "nextn_predict_layers", 1);

    /* How RoPE's pairs are shared among a picture's axes. In a text those are all equal. */
    const int32_t sections[] = {11, 11, 10, 0};
    takt_gguf_put_array(writer, takt_key_of(config, "rope.dimension_sections").text, TAKT_GGUF_I32,
                        TAKT_COUNT(sections));
    takt_gguf_put_bytes(writer, sections, sizeof sections);
}

static const takt_naming naming = {.gguf = {[TAKT_ROLE_FFN_NORM] = "post_attention_norm"}};

const takt_architecture takt_qwen35 = {
    .name = "qwen35",
    .model_type = "qwen3_5_text",
    .activation = "silu",
    .has_head_norms = true,
    .norms_lack_one = true,
    .turned_share = 0.25F,
    .naming = &naming,
    .forward = forward,
    .guess = guess,
    .read_json = read_json,
    .read_gguf = read_gguf,
    .write_gguf = write_gguf,
};
