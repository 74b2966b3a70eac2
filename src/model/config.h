/* What a model is, apart from its weights and its tokenizer. */
#ifndef TAKT_MODEL_CONFIG_H
#define TAKT_MODEL_CONFIG_H

#include "backend/backend.h"
#include "formats/gguf_writer.h"
#include "formats/source.h"

struct takt_weights;

typedef struct takt_architecture {
    const char *name; /* Both GGUF's general.architecture and config.json's model_type. */
    /* GGUF files reorder each head's Q and K rows, so that the pairs that RoPE turns are adjacent.
     */
    bool gguf_pairs_adjacent;
    bool has_qkv_bias; /* Always. Any matrix may have one. */
    bool has_head_norms;
    /* Runs the step's rows through every layer. It leaves only those that want logits, with their
     * final hidden states in the step's `normed`. */
    void (*forward)(takt_step *step, const struct takt_weights *weights);
} takt_architecture;

takt_status takt_architecture_find(const char *name, const char *path,
                                   const takt_architecture **architecture, takt_error *error);

void takt_llama_forward(takt_step *step, const struct takt_weights *weights);

typedef struct takt_sampling_defaults {
    float temperature;
    uint32_t top_k;
    float top_p;
    float min_p;
    float repetition_penalty;
} takt_sampling_defaults;

/* What a model that names no settings gets. */
static const takt_sampling_defaults takt_greedy_sampling = {.top_p = 1, .repetition_penalty = 1};

typedef struct takt_config {
    const takt_architecture *architecture;
    takt_shape shape;
    size_t trained_context;
    bool tied_head; /* The output head is the embedding. */
    float rope_base;
    /* RoPE scaling, as GGUF keeps it: each pair's frequency is divided by both of these. */
    float rope_linear_factor;
    bool has_rope_factors;
    float rope_factors[TAKT_MAX_HEAD_SIZE / 2];
    takt_sampling_defaults sampling;
} takt_config;

/* Reads and checks the configuration, and opens the source's tensors. */
takt_status takt_config_read(takt_source *source, takt_config *config, takt_error *error);

/* Writes `head_size / 2` frequencies. */
void takt_config_rope_frequencies(const takt_config *config, float *frequencies);

/* The two readers behind takt_config_read(). They leave range checks to it. */
takt_status takt_config_read_gguf(takt_source *source, takt_config *config, takt_error *error);
takt_status takt_config_read_json(takt_source *source, takt_config *config, takt_error *error);

void takt_config_write_gguf(const takt_config *config, takt_gguf_writer *writer);

/* Before scaling. */
double takt_rope_frequency(const takt_config *config, size_t pair);

#endif
