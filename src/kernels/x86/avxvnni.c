/* AVX-VNNI, on vectors of AVX2's width: Alder Lake, the N-series that followed Atom, and later. */
#include "kernels/x86/avx2_lanes.h"

#define bytes_dot_quads _mm256_dpbusd_avx_epi32
#define ints_multiply   _mm256_mullo_epi32

TAKT_INLINE ints ints_high_halves(ints pairs) {
    return _mm256_srai_epi32(pairs, 16);
}

enum { DIRECT_INPUTS = 4, CODED_TILES = 1 };
enum { ONE_RUN_INPUTS = 4, MANY_RUN_INPUTS = 4, SIGNED_INPUTS = 4 };
enum { DENSE_INPUTS = 4, DENSE_SUMS = 12 };

#include "kernels/x86/offset_levels.h"

#include "kernels/vector/kernels.h"

const takt_kernels takt_kernels_avxvnni = TAKT_KERNELS_TABLE("avxvnni");
