/* What a model is, apart from its weights and its tokenizer. */
#ifndef TAKT_MODEL_CONFIG_H
#define TAKT_MODEL_CONFIG_H

#include "backend/backend.h"
#include "formats/gguf_writer.h"
#include "formats/source.h"

struct takt_weights;

typedef struct takt_architecture {
    const char *name;       /* GGUF's general.architecture. */
    const char *model_type; /* That of config.json, or NULL. */
    const char *activation; /* As config.json names it. */
    /* GGUF files reorder each head's Q and K rows, to make the pairs that RoPE turns adjacent. */
    bool gguf_pairs_adjacent;
    bool has_qkv_bias; /* Always. Any matrix may have one. */
    bool has_head_norms;
    bool is_bitnet; /* It has sub-norms, and is always ternary. */
    /* Runs the step's rows through every layer. It leaves only those that want logits, with their
     * final hidden states in the step's `normed`. */
    void (*forward)(takt_step *step, const struct takt_weights *weights);
} takt_architecture;

takt_status takt_architecture_find(const char *name, const takt_source *source,
                                   const takt_architecture **architecture, takt_error *error);

void takt_llama_forward(takt_step *step, const struct takt_weights *weights);
void takt_bitnet_forward(takt_step *step, const struct takt_weights *weights);

/* Whether a model's projections are ternary, and where their magnitudes are. */
typedef enum takt_ternary {
    TAKT_NOT_TERNARY,
    TAKT_TERNARY_IN_WEIGHTS,
    TAKT_TERNARY_MULTIPLIED, /* By a weight_scale tensor. */
    TAKT_TERNARY_DIVIDED,
} takt_ternary;

/* Our own GGUF key, for a ternary model whose architecture does not say so. */
#define TAKT_TERNARY_KEY "takt.ternary"
/* And for one that lacks its head, which GGUF would take for tied. */
#define TAKT_HEADLESS_KEY "takt.headless"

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
    bool tied_head;       /* The output head is the embedding. */
    bool lacks_head;      /* It was saved without the head that it had, so it can only embed. */
    takt_pooling pooling; /* TAKT_POOLING_NONE for a way that takt lacks. */
    takt_ternary ternary;
    float rope_base;
    /* RoPE scaling, as GGUF keeps it: each pair's frequency is divided by both of these. */
    float rope_linear_factor;
    size_t yarn_context; /* If not 0, the linear factor is YaRN's, from a context this long. */
    bool has_rope_factors;
    float rope_factors[TAKT_MAX_HEAD_SIZE / 2];
    takt_sampling_defaults sampling;
} takt_config;

/* Reads and checks the configuration, and opens the source's tensors. */
takt_status takt_config_read(takt_source *source, takt_config *config, takt_error *error);

/* Writes `head_size / 2` frequencies. */
void takt_config_rope_frequencies(const takt_config *config, float *frequencies);

/* What RoPE's cosines and sines are multiplied by. */
double takt_config_rope_gain(const takt_config *config);

/* Goes on from `seed`, over all that bears on the logits. */
uint64_t takt_config_hash(const takt_config *config, uint64_t seed);

#define TAKT_BOTH_WAYS "%s attends in both directions, which takt does only through ONNX"

/* The two readers behind takt_config_read(). They leave range checks to it. */
takt_status takt_config_read_gguf(takt_source *source, takt_config *config, takt_error *error);
takt_status takt_config_read_json(takt_source *source, takt_config *config, takt_error *error);

void takt_config_write_gguf(const takt_config *config, takt_gguf_writer *writer);

/* Before scaling. */
double takt_rope_frequency(const takt_config *config, size_t pair);

#endif
