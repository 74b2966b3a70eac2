/* Signed levels for VNNI, whose multiply takes unsigned codes. vector/narrow_dots.h says what each
 * function does. */
#ifndef TAKT_KERNELS_X86_OFFSET_LEVELS_H
#define TAKT_KERNELS_X86_OFFSET_LEVELS_H

#include "kernels/vector/wide_dots.h"

/* Nothing saturates, so a signed level is just a code with an offset of 128. */
TAKT_INLINE ints code_of_level(ints levels) {
    return ints_xor(levels, ints_splat((int)0x80808080));
}

TAKT_INLINE ints signed_dots_add(ints sums, ints levels, ints inputs) {
    return bytes_dot_quads(sums, code_of_level(levels), inputs);
}

typedef struct signed_block {
    ints codes[TAKT_BLOCK_QUADS];
} signed_block;

TAKT_INLINE void signed_block_put(signed_block *block, size_t quad, ints levels) {
    block->codes[quad] = code_of_level(levels);
}

TAKT_INLINE ints signed_dots_start(const signed_block *block, ints negated_sums) {
    (void)block;
    return dots_start(negated_sums, 128);
}

TAKT_INLINE ints signed_block_add(ints sums, const signed_block *block, size_t quad, ints inputs) {
    return bytes_dot_quads(sums, block->codes[quad], inputs);
}

#endif
