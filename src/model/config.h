/* What a model is, apart from its weights and its tokenizer. */
#ifndef TAKT_MODEL_CONFIG_H
#define TAKT_MODEL_CONFIG_H

#include "backend/backend.h"
#include "formats/gguf_writer.h"
#include "formats/source.h"
#include "model/roles.h"

struct takt_config;
struct takt_keys;
struct takt_settings;
struct takt_weights;

typedef struct takt_architecture {
    const char *name;       /* GGUF's general.architecture. */
    const char *model_type; /* That of config.json, or NULL. */
    const char *activation; /* As config.json names it. */
    /* GGUF files reorder each head's Q and K rows, to make the pairs that RoPE turns adjacent. */
    bool gguf_pairs_adjacent;
    bool has_qkv_bias; /* Always. Any matrix may have one. */
    bool has_head_norms;
    bool has_after_norms;
    bool norms_lack_one; /* In safetensors. */
    bool is_bitnet;      /* It has sub-norms, and is always ternary. */
    /* As a tower is: it has layer norms, learnt positions and no gate, and GGUF has no names for
     * its tensors. */
    bool is_plain;
    float turned_share;        /* The usual one, if RoPE may turn only part of a head. */
    const takt_naming *naming; /* Or NULL. */

    /* Runs the step's rows through every layer. It leaves only those that want logits, with their
     * final hidden states in the step's `normed`. */
    void (*forward)(takt_step *step, const struct takt_weights *weights);
    /* The same through a draft head alone, with one row for each sequence. */
    void (*guess)(takt_step *step, const struct takt_weights *weights);

    /* For what Llama's configuration lacks. Each follows the common sizes, and may be NULL. */
    takt_status (*read_json)(struct takt_settings *from, struct takt_config *config,
                             takt_error *error);
    takt_status (*read_gguf)(const struct takt_keys *keys);
    void (*write_gguf)(const struct takt_config *config, takt_gguf_writer *writer);
    /* NULL unless its GGUF files have more than one number for the KV heads. */
    takt_status (*read_gguf_kv_heads)(const struct takt_keys *keys);
    void (*write_gguf_kv_heads)(const struct takt_config *config, takt_gguf_writer *writer);
} takt_architecture;

/* Whether Llama's configuration is all that it has. */
static inline bool takt_has_llama_config(const takt_architecture *architecture) {
    return !architecture->read_json;
}

takt_status takt_architecture_find(const char *name, const takt_source *source,
                                   const takt_architecture **architecture, takt_error *error);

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

enum { TAKT_COLOURS = 3, TAKT_MOST_TILES_ACROSS = 6 };

/* An encoder of pictures or speech. All zeros if the model has none. */
typedef struct takt_tower_config {
    const struct takt_tower_kind *kind;
    takt_shape shape;
    size_t positions;
    size_t stem_columns;

    size_t bands; /* Of a spectrogram, which has two frames for each position. */

    size_t tile_side; /* These three are in pixels. */
    size_t patch_side;
    size_t longest_side; /* Of a whole picture, which is scaled to it. */
    size_t shrink;       /* A square of so many patches across makes a token. */
    bool splits;
    float means[TAKT_COLOURS];
    float deviations[TAKT_COLOURS];
} takt_tower_config;

/* What a folder's tensors' names start with. */
typedef struct takt_prefixes {
    const char *stack;
    const char *head;
} takt_prefixes;

typedef struct takt_token_set {
    takt_token tokens[256];
    size_t count;
} takt_token_set;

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
    float window_rope_base; /* That one is never scaled. */
    takt_sampling_defaults sampling;
    takt_token_set suppressed; /* Those that a speech model should never write. */
    takt_tower_config tower;
    const takt_prefixes *prefixes;
    bool skips_tower; /* Its folder has one that takt does not run. */
} takt_config;

static inline bool takt_takes_pictures(const takt_config *config) {
    return config->tower.shrink > 0;
}

static inline bool takt_takes_speech(const takt_config *config) {
    return config->tower.bands > 0;
}

/* Reads and checks the configuration, and opens the source's tensors. */
takt_status takt_config_read(takt_source *source, takt_config *config, takt_error *error);

/* Gives the last layer of each period attention, and the others this mixer. */
void takt_attend_every(takt_shape *shape, size_t period, takt_mixer mixer);

/* Goes on from `seed`, over all that bears on the logits. */
uint64_t takt_config_hash(const takt_config *config, uint64_t seed);

#define TAKT_BOTH_WAYS "%s attends in both directions, which takt does only through ONNX"

/* The two readers behind takt_config_read(). They leave range checks to it. */
takt_status takt_config_read_gguf(takt_source *source, takt_config *config, takt_error *error);
takt_status takt_config_read_json(takt_source *source, takt_config *config, takt_error *error);

void takt_config_write_gguf(const takt_config *config, takt_gguf_writer *writer);

#endif
