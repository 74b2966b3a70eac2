#include "model/rope.h"

#include <math.h>

#include "kernels/scalar_math.h"

double takt_rope_frequency(const takt_config *config, float base, size_t pair) {
    const double exponent = -2.0 * (double)pair / (double)config->shape.turned_size;
    return takt_exp(exponent * takt_log(base));
}

/* The pair that turns so many times over the original context. */
static double pair_that_turns(const takt_config *config, double turns) {
    const double pairs = (double)config->shape.turned_size / 2;
    return pairs * takt_log((double)config->yarn_context / (2 * M_PI * turns)) /
           takt_log(config->rope_base);
}

/* YaRN slows the pairs that turned less than once, leaves those that turned over 32 times, and
 * blends between. */
static double yarn_frequency(const takt_config *config, size_t pair, double frequency) {
    const double low = fmax(floor(pair_that_turns(config, 32)), 0);
    const double high =
        fmin(ceil(pair_that_turns(config, 1)), (double)config->shape.turned_size - 1);
    const double slowed = fmin(fmax(((double)pair - low) / fmax(high - low, 1e-3), 0), 1);
    return frequency * (1 - slowed + slowed / config->rope_linear_factor);
}

static double scaled_frequency(const takt_config *config, size_t pair) {
    const double factor = config->has_rope_factors ? config->rope_factors[pair] : 1;
    const double scaled = takt_rope_frequency(config, config->rope_base, pair) / factor;
    return config->yarn_context ? yarn_frequency(config, pair, scaled)
                                : scaled / config->rope_linear_factor;
}

void takt_find_ropes(const takt_config *config, takt_rope_angles ropes[TAKT_ROPES]) {
    for (size_t pair = 0; pair < config->shape.turned_size / 2; pair++) {
        ropes[0].frequencies[pair] = (float)scaled_frequency(config, pair);
        ropes[1].frequencies[pair] =
            (float)takt_rope_frequency(config, config->window_rope_base, pair);
    }
    ropes[0].gain = config->yarn_context ? 1 + 0.1 * takt_log(config->rope_linear_factor) : 1;
    ropes[1].gain = 1;
}
