/* Arm multiplies signed bytes, so signed levels need no preparation. The including file defines
 * signed_dots_add(). vector/narrow_dots.h says what each function does. */
#ifndef TAKT_KERNELS_ARM_SIGNED_LEVELS_H
#define TAKT_KERNELS_ARM_SIGNED_LEVELS_H

typedef struct signed_block {
    ints levels[TAKT_BLOCK_QUADS];
} signed_block;

TAKT_INLINE void signed_block_put(signed_block *block, size_t quad, ints levels) {
    block->levels[quad] = levels;
}

TAKT_INLINE ints signed_dots_start(const signed_block *block, ints negated_sums) {
    (void)block;
    (void)negated_sums;
    return ints_splat(0);
}

TAKT_INLINE ints signed_block_add(ints sums, const signed_block *block, size_t quad, ints inputs) {
    return signed_dots_add(sums, block->levels[quad], inputs);
}

#endif
