/* SSE4.2, for the Atoms and Celerons that have no AVX. They have no FMA either, so these kernels
 * give the bits of reference/unfused.c. avx2_lanes.h and avx2.c say what each name means. */
#include "kernels/scalar_math.h"
#include "kernels/x86/four_lanes.h"

enum { LANES = 4 };
typedef __m128 floats;
typedef __m128i ints;

#define floats_load     _mm_loadu_ps
#define floats_store    _mm_storeu_ps
#define floats_splat    _mm_set1_ps
#define floats_add      _mm_add_ps
#define floats_subtract _mm_sub_ps
#define floats_multiply _mm_mul_ps
#define floats_divide   _mm_div_ps
#define floats_max      _mm_max_ps
#define floats_min      _mm_min_ps
#define floats_fold     fold_four
#define floats_largest  largest_of_four
#define floats_of_ints  _mm_cvtepi32_ps
#define floats_of_bits  _mm_castsi128_ps
#define bits_of_floats  _mm_castps_si128

#define ints_splat       _mm_set1_epi32
#define ints_add         _mm_add_epi32
#define ints_subtract    _mm_sub_epi32
#define ints_max         _mm_max_epi32
#define ints_largest     largest_of_four_ints
#define ints_and         _mm_and_si128
#define ints_or          _mm_or_si128
#define ints_xor         _mm_xor_si128
#define ints_shift_left  _mm_slli_epi32
#define ints_shift_right _mm_srli_epi32
#define ints_dot_pairs   _mm_madd_epi16

#define pairs_add         _mm_add_epi16
#define pairs_multiply    _mm_mullo_epi16
#define pairs_shift_right _mm_srai_epi16

#define bytes_abs       _mm_abs_epi8
#define bytes_copy_sign _mm_sign_epi8
#define bytes_greater   _mm_cmpgt_epi8
#define bytes_dot_pairs _mm_maddubs_epi16

TAKT_INLINE floats floats_fma(floats a, floats b, floats c) {
    return floats_add(floats_multiply(a, b), c);
}

TAKT_INLINE ints ints_load(const void *bytes) {
    return _mm_loadu_si128(bytes);
}

TAKT_INLINE ints ints_look_up(const int8_t table[16], ints indexes) {
    return _mm_shuffle_epi8(ints_load(table), indexes);
}

TAKT_INLINE ints ints_pick_bytes(ints bytes, uint32_t choices) {
    return _mm_shuffle_epi8(bytes, lane_indexes(choices));
}

TAKT_INLINE floats floats_load_bf16(const uint8_t *halves) {
    const ints four = _mm_loadl_epi64((const __m128i *)halves);
    return floats_of_bits(_mm_unpacklo_epi16(ints_splat(0), four));
}

/* No step takes a subnormal float, which these CPUs are very slow to multiply. */
TAKT_INLINE floats floats_load_f16(const uint8_t *halves) {
    const ints bits = bits_of_floats(floats_load_bf16(halves));
    const ints sign = ints_and(bits, ints_splat(INT32_MIN));
    const ints magnitude = ints_shift_right(ints_xor(bits, sign), 3);
    const ints bias = ints_splat(112 << 23);
    const ints not_finite = _mm_cmpgt_epi32(magnitude, ints_splat((31 << 23) - 1));
    const floats normal =
        floats_of_bits(ints_add(ints_add(magnitude, bias), ints_and(not_finite, bias)));

    /* A subnormal half was given a leading one that it lacks, and an exponent one too low. For any
     * other half, undoing that would make it larger. */
    const floats subnormal = floats_add(normal, floats_subtract(normal, floats_splat(0x1p-14F)));
    return floats_of_bits(ints_or(bits_of_floats(floats_min(subnormal, normal)), sign));
}

TAKT_INLINE floats floats_load_i8(const uint8_t *bytes) {
    int32_t four;
    memcpy(&four, bytes, sizeof four);
    return floats_of_ints(_mm_cvtepi8_epi32(_mm_cvtsi32_si128(four)));
}

TAKT_INLINE void floats_store_f16(uint16_t *halves, floats values) {
    for (int lane = 0; lane < LANES; lane++)
        halves[lane] = takt_f16_from_float(values[lane]);
}

TAKT_INLINE ints round_to_pairs(const float *values, floats factor) {
    const ints low = _mm_cvtps_epi32(floats_multiply(floats_load(values), factor));
    const ints high = _mm_cvtps_epi32(floats_multiply(floats_load(values + LANES), factor));
    return _mm_packs_epi32(low, high);
}

TAKT_INLINE sixteen_bytes round_to_bytes(const float *values, floats factor) {
    return _mm_packs_epi16(round_to_pairs(values, factor), round_to_pairs(values + 8, factor));
}

enum { DIRECT_INPUTS = 2, CODED_TILES = 1 };
enum { ONE_RUN_INPUTS = 2, MANY_RUN_INPUTS = 2, SIGNED_INPUTS = 2 };
enum { DENSE_INPUTS = 3, DENSE_SUMS = 8 };

#include "kernels/vector/narrow_dots.h"

#include "kernels/vector/kernels.h"

const takt_kernels takt_kernels_sse4 = TAKT_KERNELS_TABLE("sse4");
