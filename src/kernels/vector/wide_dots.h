/* Dot products for CPUs that add four products to a 32-bit sum in one instruction. narrow_dots.h
 * says what each function does. */
#ifndef TAKT_KERNELS_VECTOR_WIDE_DOTS_H
#define TAKT_KERNELS_VECTOR_WIDE_DOTS_H

/* A run is one chain of slow instructions. Short ones let the CPU work on several at once. */
enum { DOTS_LIMIT = INT32_MAX, LONGEST_RUN_QUADS = TAKT_BLOCK_QUADS };

TAKT_INLINE ints dots_start(ints negated_sums, int offset) {
    return ints_dot_pairs(negated_sums, ints_splat(offset * 0x00010001));
}

TAKT_INLINE void dots_add(ints *dots, const ints *codes, size_t count, ints inputs) {
    TAKT_UNROLL
    for (size_t i = 0; i < count; i++)
        dots[i] = in_register(bytes_dot_quads(dots[i], codes[i], inputs));
}

TAKT_INLINE ints dots_times(ints dots, ints factor) {
    return ints_multiply(dots, ints_high_halves(factor));
}

TAKT_INLINE ints dots_total(ints dots) {
    return dots;
}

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
