/* AVX2, with FMA and F16C: Haswell, Zen and later. */
#include "kernels/x86/avx2_lanes.h"

/* The most inputs, and vectors of sums, that a product keeps in the 16 registers. */
enum { CODED_INPUTS = 4, CODED_SUMS = 8, DENSE_INPUTS = 6, DENSE_SUMS = 12 };

/* A lane of `dots` is a pair of 16-bit sums, so it is emptied before they can pass this. */
enum { DOTS_LIMIT = INT16_MAX };

/* Adds the products of each lane's four unsigned codes and the four signed inputs. */
TAKT_INLINE ints dots_add(ints dots, ints codes, ints inputs) {
    return _mm256_add_epi16(dots, _mm256_maddubs_epi16(codes, inputs));
}

TAKT_INLINE ints dots_total(ints dots) {
    return ints_dot_pairs(dots, _mm256_set1_epi16(1));
}

/* `factor` is in both halves of its lane. */
TAKT_INLINE ints dots_times(ints dots, ints factor) {
    return ints_dot_pairs(dots, factor);
}

/* What signed_dots_add() adds to every level. */
enum { SIGNED_DOTS_OFFSET = 0 };

/* The same for signed levels, into 32-bit sums. With the sign moved to the input, the multiply
 * cannot saturate: 2 * 128 * 127 fits. */
TAKT_INLINE ints signed_dots_add(ints sums, ints levels, ints inputs) {
    const ints pairs =
        _mm256_maddubs_epi16(_mm256_abs_epi8(levels), _mm256_sign_epi8(inputs, levels));
    return ints_add(sums, dots_total(pairs));
}

#include "kernels/vector/kernels.h"

const takt_kernels takt_kernels_avx2 = TAKT_VECTOR_KERNELS("avx2");
