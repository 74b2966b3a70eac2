/* Calls a kernel and its reference on the same seeded input, and compares every bit. The self-check
 * runs a few such trials, and tests/tools/check_kernels.c many. */
#ifndef TAKT_KERNELS_TRIALS_H
#define TAKT_KERNELS_TRIALS_H

#include "base/memory.h"
#include "kernels/kernels.h"

/* Kernels are numbered: the product of each form, and then those that take a vector. */
enum { TAKT_VECTOR_KERNELS = 7, TAKT_TRIED_KERNELS = TAKT_FORM_COUNT + TAKT_VECTOR_KERNELS };

const char *takt_tried_kernel_name(size_t kernel);

/* The longest vector, and so many rounds meet every span, magnitude and odd value. */
enum { TAKT_TRIAL_VECTOR = 1024, TAKT_VECTOR_ROUNDS = 112 };

/* Random codes rarely add up to the most that they can, which is where narrow sums overflow. */
typedef enum takt_pattern {
    TAKT_PATTERN_RANDOM,
    TAKT_PATTERN_ALL_ONES,
    TAKT_PATTERN_LOWEST_SIGNED,
    TAKT_PATTERN_HIGHEST_SIGNED,
    TAKT_PATTERNS
} takt_pattern;

/* One call of one kernel. */
typedef struct takt_trial {
    size_t kernel;
    size_t columns;
    size_t span; /* For a vector. The rest are for a product. */
    size_t tile_count;
    size_t input_count;
    bool accumulate;
    takt_pattern codes;
} takt_trial;

typedef struct takt_trials {
    /* Of a product. */
    size_t most_columns;
    size_t most_tiles;
    size_t most_inputs;

    uint64_t chance;
    uint64_t reference_hash; /* Of all that the reference has given. */
    uint8_t *tiles;
    float *values;
    takt_input_block *blocks;
    struct takt_trial_outputs *expected;
    struct takt_trial_outputs *actual;
} takt_trials;

/* Set the members above the gap first. */
takt_status takt_trials_open(takt_trials *trials, takt_arena *arena, takt_error *error);

size_t takt_trials_random_below(takt_trials *trials, size_t end);

/* Each is true if the kernel gives the bits of its reference, and writes nothing else. */
bool takt_product_agrees(takt_trials *trials, const takt_isa *isa, const takt_trial *trial);
bool takt_vector_kernel_agrees(takt_trials *trials, const takt_isa *isa, size_t kernel,
                               size_t round);

/* For timing: makes a trial's inputs, and calls a kernel on them. */
void takt_trial_prepare(takt_trials *trials, const takt_trial *trial);
void takt_trial_call(const takt_trials *trials, const takt_kernels *kernels,
                     const takt_trial *trial);

#endif
