/* AVX-512 with VNNI: Cascade Lake, Ice Lake, Zen 4 and later. avx2_lanes.h and avx2.c say what
 * each name means. */
#include "kernels/x86/four_lanes.h"

enum { LANES = 16 };
typedef __m512 floats;
typedef __m512i ints;

#define floats_load     _mm512_loadu_ps
#define floats_store    _mm512_storeu_ps
#define floats_splat    _mm512_set1_ps
#define floats_add      _mm512_add_ps
#define floats_subtract _mm512_sub_ps
#define floats_multiply _mm512_mul_ps
#define floats_divide   _mm512_div_ps
#define floats_fma      _mm512_fmadd_ps
#define floats_max      _mm512_max_ps
#define floats_min      _mm512_min_ps
#define floats_largest  _mm512_reduce_max_ps
#define floats_of_ints  _mm512_cvtepi32_ps
#define floats_of_bits  _mm512_castsi512_ps
#define bits_of_floats  _mm512_castps_si512

#define ints_load       _mm512_loadu_si512
#define ints_splat      _mm512_set1_epi32
#define ints_add        _mm512_add_epi32
#define ints_subtract   _mm512_sub_epi32
#define ints_max        _mm512_max_epi32
#define ints_largest    _mm512_reduce_max_epi32
#define ints_and        _mm512_and_si512
#define ints_or         _mm512_or_si512
#define ints_dot_pairs  _mm512_madd_epi16
#define ints_xor        _mm512_xor_si512
#define ints_multiply   _mm512_mullo_epi32
#define bytes_dot_quads _mm512_dpbusd_epi32

#define pairs_add         _mm512_add_epi16
#define pairs_shift_right _mm512_srai_epi16

TAKT_INLINE ints ints_high_halves(ints pairs) {
    return _mm512_srai_epi32(pairs, 16);
}

TAKT_INLINE ints ints_shift_left(ints values, int bits) {
    return _mm512_slli_epi32(values, (unsigned)bits);
}

TAKT_INLINE ints ints_shift_right(ints values, int bits) {
    return _mm512_srli_epi32(values, (unsigned)bits);
}

TAKT_INLINE ints ints_pick_bytes(ints bytes, uint32_t choices) {
    return _mm512_shuffle_epi8(bytes, _mm512_broadcast_i32x4(lane_indexes(choices)));
}

TAKT_INLINE ints ints_look_up(const int8_t table[16], ints indexes) {
    const __m128i entries = _mm_loadu_si128((const __m128i *)table);
    return _mm512_shuffle_epi8(_mm512_broadcast_i32x4(entries), indexes);
}

TAKT_INLINE floats floats_load_f16(const uint8_t *halves) {
    return _mm512_cvtph_ps(_mm256_loadu_si256((const __m256i *)halves));
}

TAKT_INLINE floats floats_load_bf16(const uint8_t *halves) {
    const ints widened = _mm512_cvtepu16_epi32(_mm256_loadu_si256((const __m256i *)halves));
    return floats_of_bits(ints_shift_left(widened, 16));
}

TAKT_INLINE floats floats_load_i8(const uint8_t *bytes) {
    return floats_of_ints(_mm512_cvtepi8_epi32(_mm_loadu_si128((const __m128i *)bytes)));
}

TAKT_INLINE void floats_store_f16(uint16_t *halves, floats values) {
    _mm256_storeu_si256((__m256i *)halves, _mm512_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT));
}

/* Spelled out, since the order of the compiler's own reduction is not specified. */
TAKT_INLINE float floats_fold(floats values) {
    const __m256 upper = _mm256_castpd_ps(_mm512_extractf64x4_pd(_mm512_castps_pd(values), 1));
    const __m256 eight = _mm256_add_ps(_mm512_castps512_ps256(values), upper);
    return fold_four(_mm_add_ps(_mm256_castps256_ps128(eight), _mm256_extractf128_ps(eight, 1)));
}

TAKT_INLINE sixteen_bytes round_to_bytes(const float *values, floats factor) {
    return _mm512_cvtepi32_epi8(_mm512_cvtps_epi32(floats_multiply(floats_load(values), factor)));
}

enum { DIRECT_INPUTS = 4, CODED_TILES = 2 };
enum { ONE_RUN_INPUTS = 8, MANY_RUN_INPUTS = 4, SIGNED_INPUTS = 8 };
enum { DENSE_INPUTS = 6, DENSE_SUMS = 24 };

#include "kernels/x86/offset_levels.h"

#include "kernels/vector/kernels.h"

const takt_kernels takt_kernels_avx512 = TAKT_KERNELS_TABLE("avx512");
