#include "model/config.h"

#include <xxhash.h>

#include "model/rope.h"

typedef struct size_rule {
    const char *name;
    size_t value;
    size_t most;
    size_t multiple; /* Or 0. */
} size_rule;

static takt_status check_rules(const size_rule *rules, size_t count, const char *path,
                               takt_error *error) {
    for (const size_rule *rule = rules; rule < rules + count; rule++) {
        if (rule->value == 0)
            return takt_fail(error, TAKT_ERR_FORMAT, "%s gives no %s", path, rule->name);
        if (rule->value > rule->most)
            return takt_fail(error, TAKT_ERR_LIMIT, "%s has a %s of %lld, and the limit is %zu",
                             path, rule->name, (long long)rule->value, rule->most);
        if (rule->multiple && rule->value % rule->multiple != 0)
            return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                             "%s has a %s of %zu; takt needs a multiple of %zu", path, rule->name,
                             rule->value, rule->multiple);
    }
    return TAKT_OK;
}

static takt_status check_stack(const takt_shape *shape, const char *path, takt_error *error) {
    const size_rule rules[] = {
        {"layer count", shape->layers, TAKT_MAX_LAYERS},
        {"hidden size", shape->width, TAKT_MAX_WIDTH},
        {"feed-forward size", shape->ffn_width, TAKT_MAX_WIDTH},
        {"head count", shape->heads, TAKT_MAX_HEADS},
        {"KV head count", shape->kv_heads, TAKT_MAX_HEADS},
        {"head size", shape->head_size, TAKT_MAX_HEAD_SIZE, TAKT_TILE_ROWS},
        {"scale for its attention", shape->score_size, TAKT_MAX_WIDTH},
    };
    TAKT_TRY(check_rules(rules, TAKT_COUNT(rules), path, error));
    if (shape->heads % shape->kv_heads != 0)
        return takt_fail(error, TAKT_ERR_FORMAT,
                         "%s is inconsistent: %zu heads cannot share %zu KV heads", path,
                         shape->heads, shape->kv_heads);
    return TAKT_OK;
}

/* Forgets the sizes of those that no layer has. */
static takt_status check_mixers(takt_shape *shape, const char *path, takt_error *error) {
    const bool has_delta_net = takt_mixer_count(shape, TAKT_MIXER_DELTA_NET) > 0;
    const bool convolves = has_delta_net || takt_mixer_count(shape, TAKT_MIXER_CONVOLUTION) > 0;
    const size_rule window = {"sliding window", shape->window, TAKT_MAX_CONTEXT};
    const size_rule width = {"hidden size", shape->width, TAKT_MAX_WIDTH, TAKT_BLOCK_COLUMNS};
    const size_rule taps = {"convolution's width", shape->taps, TAKT_MOST_TAPS};
    const size_rule delta_net[] = {
        {"DeltaNet head size", shape->delta_head_size, TAKT_MAX_HEAD_SIZE, TAKT_STRIP_COLUMNS},
        {"DeltaNet key head count", shape->delta_key_heads, TAKT_MAX_HEADS},
        {"DeltaNet value head count", shape->delta_value_heads, TAKT_MAX_HEADS,
         shape->delta_key_heads},
    };
    if (takt_mixer_count(shape, TAKT_MIXER_ATTENTION) == 0)
        return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                         "%s has no layer of full attention, and takt needs one", path);
    if (takt_mixer_count(shape, TAKT_MIXER_WINDOW) > 0)
        TAKT_TRY(check_rules(&window, 1, path, error));
    else
        shape->window = 0;
    if (convolves)
        TAKT_TRY(check_rules(&taps, 1, path, error));
    if (convolves || shape->has_draft_head)
        TAKT_TRY(check_rules(&width, 1, path, error));
    if (has_delta_net)
        return check_rules(delta_net, TAKT_COUNT(delta_net), path, error);
    shape->delta_head_size = shape->delta_key_heads = shape->delta_value_heads = 0;
    return TAKT_OK;
}

static takt_status check_sizes(takt_config *config, const char *path, takt_error *error) {
    takt_shape *shape = &config->shape;
    takt_shape *tower = &config->tower.shape;
    shape->score_size = shape->score_size ? shape->score_size : shape->head_size;
    tower->score_size = tower->head_size;
    TAKT_TRY(check_stack(shape, path, error));
    TAKT_TRY(check_mixers(shape, path, error));
    const size_rule rules[] = {
        {"vocabulary size", shape->vocabulary, TAKT_MAX_VOCABULARY},
        {"context length", config->trained_context, UINT32_MAX},
        {"original context length", takt_max(config->yarn_context, 1), UINT32_MAX},
    };
    TAKT_TRY(check_rules(rules, TAKT_COUNT(rules), path, error));
    const size_rule turned = {"size for RoPE", shape->turned_size, shape->head_size, 2};
    if (!config->architecture->is_plain)
        TAKT_TRY(check_rules(&turned, 1, path, error));
    return config->tower.kind ? check_stack(tower, path, error) : TAKT_OK;
}

static takt_status check_numbers(const takt_config *config, const char *path, takt_error *error) {
    const takt_sampling_defaults *sampling = &config->sampling;
    float least_factor = 1;
    for (size_t i = 0; i < config->shape.turned_size / 2 && config->has_rope_factors; i++)
        if (!(config->rope_factors[i] >= 0.999F))
            least_factor = config->rope_factors[i];
    const struct {
        const char *name;
        float value;
        float least;
        float most;
    } numbers[] = {
        {"norm epsilon", config->shape.norm_epsilon, 0, 1},
        {"RoPE base", config->rope_base, 1, 1e20F},
        {"RoPE base", config->window_rope_base, 1, 1e20F},
        {"norm epsilon", config->tower.shape.norm_epsilon, 0, 1},
        {"RoPE scaling factor", config->rope_linear_factor, 1, 1e6F},
        {"RoPE scaling factor", least_factor, 1, 1e6F},
        {"default temperature", sampling->temperature, 0, TAKT_MAX_TEMPERATURE},
        {"default top-p", sampling->top_p, 0, 1},
        {"default min-p", sampling->min_p, 0, 1},
        {"default repetition penalty", sampling->repetition_penalty, 1.0F / (float)TAKT_MAX_PENALTY,
         TAKT_MAX_PENALTY},
    };
    for (size_t i = 0; i < TAKT_COUNT(numbers); i++)
        if (!(numbers[i].value >= numbers[i].least && numbers[i].value <= numbers[i].most))
            return takt_fail(error, TAKT_ERR_FORMAT, "%s has an impossible %s: %g", path,
                             numbers[i].name, numbers[i].value);
    return TAKT_OK;
}

takt_status takt_config_read(takt_source *source, takt_config *config, takt_error *error) {
    *config = (takt_config){
        .rope_base = 10000,
        .window_rope_base = 10000,
        .rope_linear_factor = 1,
        .sampling = takt_greedy_sampling,
    };
    TAKT_TRY(source->is_gguf ? takt_config_read_gguf(source, config, error)
                             : takt_config_read_json(source, config, error));
    TAKT_TRY(check_sizes(config, source->path, error));
    return check_numbers(config, source->path, error);
}

void takt_attend_every(takt_shape *shape, size_t period, takt_mixer mixer) {
    for (size_t layer = 0; layer < takt_min(shape->layers, TAKT_MAX_LAYERS); layer++) {
        const bool attends = period > 0 && (layer + 1) % period == 0;
        shape->mixers[layer] = (uint8_t)(attends ? TAKT_MIXER_ATTENTION : mixer);
    }
}

/* What no Llama has, and so is no part of its hash. */
static uint64_t hash_others(const takt_config *config, uint64_t hash) {
    const takt_shape *shape = &config->shape;
    const takt_tower_config *tower = &config->tower;
    const double numbers[] = {
        (double)shape->score_size,      (double)shape->window,    (double)shape->delta_key_heads,
        (double)shape->delta_head_size, config->window_rope_base, (double)tower->shape.heads,
        tower->shape.norm_epsilon,
    };
    hash = XXH3_64bits_withSeed(numbers, sizeof numbers, hash);
    hash = XXH3_64bits_withSeed(tower->means, sizeof tower->means, hash);
    hash = XXH3_64bits_withSeed(tower->deviations, sizeof tower->deviations, hash);
    return XXH3_64bits_withSeed(shape->mixers, shape->layers, hash);
}

uint64_t takt_config_hash(const takt_config *config, uint64_t seed) {
    const takt_shape *shape = &config->shape;
    takt_rope_angles ropes[TAKT_ROPES];
    takt_find_ropes(config, ropes);
    const double numbers[] = {
        (double)shape->layers,
        (double)shape->width,
        (double)shape->ffn_width,
        (double)shape->heads,
        (double)shape->kv_heads,
        (double)shape->head_size,
        (double)shape->vocabulary,
        shape->norm_epsilon,
        config->tied_head,
        config->ternary != TAKT_NOT_TERNARY,
        ropes[0].gain,
    };

    const char *name = config->architecture->name;
    uint64_t hash = XXH3_64bits_withSeed(name, strlen(name), seed);
    hash = XXH3_64bits_withSeed(numbers, sizeof numbers, hash);
    hash = XXH3_64bits_withSeed(ropes[0].frequencies, shape->turned_size / 2 * sizeof(float), hash);
    const bool has_others = !takt_has_llama_config(config->architecture) || config->tower.kind;
    return has_others ? hash_others(config, hash) : hash;
}
