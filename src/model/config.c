#include "model/config.h"

#include <math.h>
#include <xxhash.h>

#include "kernels/scalar_math.h"

static takt_status check_sizes(const takt_config *config, const char *path, takt_error *error) {
    const takt_shape *shape = &config->shape;
    const struct {
        const char *name;
        size_t value;
        size_t most;
    } sizes[] = {
        {"layer count", shape->layers, TAKT_MAX_LAYERS},
        {"hidden size", shape->width, TAKT_MAX_WIDTH},
        {"feed-forward size", shape->ffn_width, TAKT_MAX_WIDTH},
        {"head count", shape->heads, TAKT_MAX_HEADS},
        {"KV head count", shape->kv_heads, TAKT_MAX_HEADS},
        {"head size", shape->head_size, TAKT_MAX_HEAD_SIZE},
        {"vocabulary size", shape->vocabulary, TAKT_MAX_VOCABULARY},
        {"context length", config->trained_context, UINT32_MAX},
        {"original context length", takt_max(config->yarn_context, 1), UINT32_MAX},
    };
    for (size_t i = 0; i < TAKT_COUNT(sizes); i++) {
        if (sizes[i].value == 0)
            return takt_fail(error, TAKT_ERR_FORMAT, "%s gives no %s", path, sizes[i].name);
        if (sizes[i].value > sizes[i].most)
            return takt_fail(error, TAKT_ERR_LIMIT, "%s has a %s of %lld, and the limit is %zu",
                             path, sizes[i].name, (long long)sizes[i].value, sizes[i].most);
    }
    if (shape->heads % shape->kv_heads != 0)
        return takt_fail(error, TAKT_ERR_FORMAT,
                         "%s is inconsistent: %zu heads cannot share %zu KV heads", path,
                         shape->heads, shape->kv_heads);
    if (shape->head_size % TAKT_TILE_ROWS != 0)
        return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                         "%s has a head size of %zu; takt needs a multiple of %d", path,
                         shape->head_size, TAKT_TILE_ROWS);
    return TAKT_OK;
}

static takt_status check_numbers(const takt_config *config, const char *path, takt_error *error) {
    const takt_sampling_defaults *sampling = &config->sampling;
    float least_factor = 1;
    for (size_t i = 0; i < config->shape.head_size / 2 && config->has_rope_factors; i++)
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
        .rope_linear_factor = 1,
        .sampling = takt_greedy_sampling,
    };
    TAKT_TRY(source->is_gguf ? takt_config_read_gguf(source, config, error)
                             : takt_config_read_json(source, config, error));
    TAKT_TRY(check_sizes(config, source->path, error));
    return check_numbers(config, source->path, error);
}

double takt_rope_frequency(const takt_config *config, size_t pair) {
    const double exponent = -2.0 * (double)pair / (double)config->shape.head_size;
    return takt_exp(exponent * takt_log(config->rope_base));
}

/* The pair that turns so many times over the original context. */
static double pair_that_turns(const takt_config *config, double turns) {
    const double pairs = (double)config->shape.head_size / 2;
    return pairs * takt_log((double)config->yarn_context / (2 * M_PI * turns)) /
           takt_log(config->rope_base);
}

/* YaRN slows the pairs that turned less than once, leaves those that turned over 32 times, and
 * blends between. */
static double yarn_frequency(const takt_config *config, size_t pair, double frequency) {
    const double low = fmax(floor(pair_that_turns(config, 32)), 0);
    const double high = fmin(ceil(pair_that_turns(config, 1)), (double)config->shape.head_size - 1);
    const double slowed = fmin(fmax(((double)pair - low) / fmax(high - low, 1e-3), 0), 1);
    return frequency * (1 - slowed + slowed / config->rope_linear_factor);
}

double takt_config_rope_gain(const takt_config *config) {
    return config->yarn_context ? 1 + 0.1 * takt_log(config->rope_linear_factor) : 1;
}

void takt_config_rope_frequencies(const takt_config *config, float *frequencies) {
    for (size_t pair = 0; pair < config->shape.head_size / 2; pair++) {
        const double factor = config->has_rope_factors ? config->rope_factors[pair] : 1;
        const double scaled = takt_rope_frequency(config, pair) / factor;
        frequencies[pair] = (float)(config->yarn_context ? yarn_frequency(config, pair, scaled)
                                                         : scaled / config->rope_linear_factor);
    }
}

uint64_t takt_config_hash(const takt_config *config, uint64_t seed) {
    const takt_shape *shape = &config->shape;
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
        takt_config_rope_gain(config),
    };
    float frequencies[TAKT_MAX_HEAD_SIZE / 2];
    takt_config_rope_frequencies(config, frequencies);

    const char *name = config->architecture->name;
    uint64_t hash = XXH3_64bits_withSeed(name, strlen(name), seed);
    hash = XXH3_64bits_withSeed(numbers, sizeof numbers, hash);
    return XXH3_64bits_withSeed(frequencies, shape->head_size / 2 * sizeof(float), hash);
}
