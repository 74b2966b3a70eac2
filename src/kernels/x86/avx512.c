/* AVX-512 with VNNI: Cascade Lake, Ice Lake, Zen 4 and later. avx2_lanes.h and avx2.c say what
 * each operation does. */
#include <immintrin.h>

#include "kernels/kernels.h"
#include "kernels/vector/inline.h"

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

#define ints_load      _mm512_loadu_si512
#define ints_splat     _mm512_set1_epi32
#define ints_add       _mm512_add_epi32
#define ints_max       _mm512_max_epi32
#define ints_largest   _mm512_reduce_max_epi32
#define ints_and       _mm512_and_si512
#define ints_or        _mm512_or_si512
#define ints_dot_pairs _mm512_madd_epi16
#define pairs_multiply _mm512_mullo_epi16

TAKT_INLINE ints ints_shift_left(ints values, int bits) {
    return _mm512_slli_epi32(values, (unsigned)bits);
}

TAKT_INLINE ints ints_shift_right(ints values, int bits) {
    return _mm512_srli_epi32(values, (unsigned)bits);
}

TAKT_INLINE ints ints_byte_as_pair(ints bytes, int byte) {
    const ints lane_starts = _mm512_set4_epi32(0x0C0C0C0C, 0x08080808, 0x04040404, 0);
    const ints indexes = _mm512_add_epi8(lane_starts, _mm512_set1_epi8((char)byte));
    return _mm512_srai_epi16(_mm512_shuffle_epi8(bytes, indexes), 8);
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
    __m128 sums = _mm_add_ps(_mm256_castps256_ps128(eight), _mm256_extractf128_ps(eight, 1));
    sums = _mm_add_ps(sums, _mm_movehl_ps(sums, sums));
    return _mm_cvtss_f32(_mm_add_ss(sums, _mm_movehdup_ps(sums)));
}

TAKT_INLINE int16_t round_16_to_bytes(const float *values, floats factor, int8_t *codes) {
    const ints rounded = _mm512_cvtps_epi32(floats_multiply(floats_load(values), factor));
    _mm_storeu_si128((__m128i *)codes, _mm512_cvtepi32_epi8(rounded));
    return (int16_t)_mm512_reduce_add_epi32(rounded);
}

enum { CODED_INPUTS = 6, CODED_SUMS = 12, DENSE_INPUTS = 6, DENSE_SUMS = 24 };

enum { DOTS_LIMIT = INT32_MAX };

#define dots_add _mm512_dpbusd_epi32

TAKT_INLINE ints dots_total(ints dots) {
    return dots;
}

TAKT_INLINE ints dots_times(ints dots, ints factor) {
    return _mm512_mullo_epi32(dots, _mm512_srai_epi32(factor, 16));
}

enum { SIGNED_DOTS_OFFSET = 128 };

TAKT_INLINE ints signed_dots_add(ints sums, ints levels, ints inputs) {
    return dots_add(sums, _mm512_xor_si512(levels, _mm512_set1_epi8(-128)), inputs);
}

#include "kernels/vector/kernels.h"

const takt_kernels takt_kernels_avx512 = TAKT_VECTOR_KERNELS("avx512");
