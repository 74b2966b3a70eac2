/* Seeded randomness for tests. */
#ifndef TAKT_TESTS_RANDOM_H
#define TAKT_TESTS_RANDOM_H

#include <stddef.h>
#include <stdint.h>

/* Any seed will do. */
typedef struct random_state {
    uint64_t bits;
} random_state;

static inline uint32_t random_bits(random_state *state) {
    state->bits = state->bits * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(state->bits >> 32);
}

static inline size_t random_below(random_state *state, size_t end) {
    return random_bits(state) * end >> 32;
}

static inline float random_between(random_state *state, float least, float most) {
    return least + (most - least) * (float)(random_bits(state) >> 8) * 0x1p-24F;
}

#endif
