/* Dot products for CPUs that add four products to a 32-bit sum in one instruction. narrow_dots.h
 * says what each function does. */
#ifndef TAKT_KERNELS_VECTOR_WIDE_DOTS_H
#define TAKT_KERNELS_VECTOR_WIDE_DOTS_H

/* A run is one chain of slow instructions. Short ones let the CPU work on several at once. */
enum { DOTS_LIMIT = INT32_MAX, LONGEST_RUN_QUADS = TAKT_BLOCK_QUADS };

typedef ints dot_sums;

TAKT_INLINE ints dots_zero(void) {
    return ints_splat(0);
}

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

#endif
