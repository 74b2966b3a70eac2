/* AVX2, with FMA and F16C: Haswell, Zen and later. */
#include "kernels/x86/avx2_lanes.h"

#define bytes_abs       _mm256_abs_epi8
#define bytes_copy_sign _mm256_sign_epi8     /* a, negated where b is negative */
#define bytes_greater   _mm256_cmpgt_epi8    /* All ones where a > b. */
#define bytes_dot_pairs _mm256_maddubs_epi16 /* Unsigned a times signed b, summed in twos. */

/* The shapes of patches, which must fit the 16 registers: a coded one's tiles and inputs, and the
 * most inputs and vectors of sums in a dense one. */
enum { DIRECT_INPUTS = 4, CODED_TILES = 1 };
enum { ONE_RUN_INPUTS = 4, MANY_RUN_INPUTS = 4, SIGNED_INPUTS = 4 };
enum { DENSE_INPUTS = 4, DENSE_SUMS = 12 };

#include "kernels/vector/narrow_dots.h"

#include "kernels/vector/kernels.h"

const takt_kernels takt_kernels_avx2 = TAKT_KERNELS_TABLE("avx2");
