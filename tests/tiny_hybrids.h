/* Small models with random weights that have a state, to write over the tiny model's file. They
 * come from takt's own tables, so they show that it repeats itself, and not that it is right. */
#ifndef TAKT_TESTS_TINY_HYBRIDS_H
#define TAKT_TESTS_TINY_HYBRIDS_H

#include "model/architectures.h"
#include "model/tensors.h"
#include "tiny_model.h"

typedef enum tiny_hybrid { TINY_QWEN35, TINY_LFM2, TINY_GEMMA3, TINY_HYBRIDS } tiny_hybrid;

static inline takt_config tiny_hybrid_config(tiny_hybrid kind) {
    enum { WIDTH = 64, LAYERS = 3 };
    takt_config config = {
        .shape = {LAYERS, WIDTH, WIDTH, 2, 1, TINY_HEAD, TINY_VOCABULARY, 1e-6F, TINY_HEAD,
                  TINY_HEAD},
        .trained_context = 1024,
        .tied_head = true,
        .pooling = TAKT_POOLING_LAST,
        .rope_base = 1e4F,
        .window_rope_base = 100,
        .rope_linear_factor = 1,
        .sampling = takt_greedy_sampling,
    };
    takt_shape *shape = &config.shape;
    const takt_mixer mixers[] = {TAKT_MIXER_DELTA_NET, TAKT_MIXER_CONVOLUTION, TAKT_MIXER_WINDOW};
    const takt_architecture *architectures[] = {&takt_qwen35, &takt_lfm2, &takt_gemma3};
    config.architecture = architectures[kind];
    takt_attend_every(shape, 2, mixers[kind]);
    shape->taps = kind == TINY_LFM2 ? 3 : 4;
    shape->window = 65;
    if (kind == TINY_QWEN35) {
        shape->gates_attention = shape->has_draft_head = true;
        shape->delta_key_heads = 1;
        shape->delta_value_heads = 2;
        shape->delta_head_size = TINY_HEAD;
    }
    return config;
}

static inline float tiny_weight(takt_tensor_role role, random_state *chance) {
    /* Memories that fade slowly, so that a token which they missed still shows much later. */
    if (role == TAKT_ROLE_DELTA_FADES)
        return -0.01F;
    return takt_role_is_norm(role) ? 1 : random_between(chance, -0.3F, 0.3F);
}

/* Declares a tensor, or with `chance`, writes its data. */
static inline void put_hybrid_tensor(takt_gguf_writer *writer, const takt_config *config,
                                     takt_tensor tensor, random_state *chance) {
    if (!takt_tensor_is_needed(config, &tensor))
        return;
    const takt_tensor_size size = takt_tensor_size_of(config, &tensor);
    if (!chance) {
        takt_gguf_put_tensor(writer, takt_gguf_name(config, &tensor, NULL).text, TAKT_TYPE_F32,
                             size.rows, size.columns, size.rows * size.columns * sizeof(float));
        return;
    }
    for (size_t i = 0; i < size.rows * size.columns; i++) {
        const float value = tiny_weight(tensor.role, chance);
        takt_gguf_put_bytes(writer, &value, sizeof value);
    }
    takt_gguf_put_padding(writer);
}

static inline void put_hybrid_tensors(takt_gguf_writer *writer, const takt_config *config,
                                      random_state *chance) {
    const size_t layers = config->shape.layers + config->shape.has_draft_head;
    for (takt_tensor_role role = 0; role < TAKT_TENSOR_ROLES; role++)
        for (size_t layer = 0; layer < (takt_role_is_in_layer(role) ? layers : 1); layer++)
            put_hybrid_tensor(writer, config, (takt_tensor){.role = role, .layer = layer}, chance);
    takt_gguf_put_padding(writer);
}

static inline void become_tiny_hybrid(tiny_hybrid kind) {
    static takt_gguf_writer writer;
    const takt_config config = tiny_hybrid_config(kind);
    assert_int_equal(takt_gguf_writer_begin(&writer, tiny_model_path, NULL), TAKT_OK);
    takt_config_write_gguf(&config, &writer);
    put_tiny_tokenizer(&writer);
    put_hybrid_tensors(&writer, &config, NULL);
    put_hybrid_tensors(&writer, &config, &(random_state){7});
    assert_int_equal(takt_gguf_writer_end(&writer, TAKT_OK), TAKT_OK);
}

#endif
