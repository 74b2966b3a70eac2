/* Vectors of 8 lanes, for AVX2 and later. */
#ifndef TAKT_KERNELS_X86_AVX2_LANES_H
#define TAKT_KERNELS_X86_AVX2_LANES_H

#include <immintrin.h>

#include "kernels/kernels.h"
#include "kernels/vector/inline.h"

enum { LANES = 8 };
typedef __m256 floats;
typedef __m256i ints; /* Each lane is a 32-bit integer, a pair of 16-bit ones, or four bytes. */

#define floats_load     _mm256_loadu_ps
#define floats_store    _mm256_storeu_ps
#define floats_splat    _mm256_set1_ps
#define floats_add      _mm256_add_ps
#define floats_subtract _mm256_sub_ps
#define floats_multiply _mm256_mul_ps
#define floats_divide   _mm256_div_ps
#define floats_fma      _mm256_fmadd_ps /* a * b + c, rounded once */
#define floats_max      _mm256_max_ps   /* a > b ? a : b */
#define floats_min      _mm256_min_ps   /* a < b ? a : b */
#define floats_of_ints  _mm256_cvtepi32_ps
#define floats_of_bits  _mm256_castsi256_ps
#define bits_of_floats  _mm256_castps_si256

#define ints_splat       _mm256_set1_epi32
#define ints_add         _mm256_add_epi32
#define ints_max         _mm256_max_epi32
#define ints_and         _mm256_and_si256
#define ints_or          _mm256_or_si256
#define ints_shift_left  _mm256_slli_epi32
#define ints_shift_right _mm256_srli_epi32
#define ints_dot_pairs   _mm256_madd_epi16 /* a.low * b.low + a.high * b.high */
#define pairs_multiply   _mm256_mullo_epi16

TAKT_INLINE ints ints_load(const uint8_t *bytes) {
    return _mm256_loadu_si256((const __m256i *)bytes);
}

/* Replaces each byte, from 0 to 15, by its entry in the table. */
TAKT_INLINE ints ints_look_up(const int8_t table[16], ints indexes) {
    const __m128i entries = _mm_loadu_si128((const __m128i *)table);
    return _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(entries), indexes);
}

/* One signed byte of each lane, in both halves of that lane. */
TAKT_INLINE ints ints_byte_as_pair(ints bytes, int byte) {
    const __m128i lane_starts = _mm_setr_epi8(0, 0, 0, 0, 4, 4, 4, 4, 8, 8, 8, 8, 12, 12, 12, 12);
    const __m128i indexes = _mm_add_epi8(lane_starts, _mm_set1_epi8((char)byte));
    return _mm256_srai_epi16(_mm256_shuffle_epi8(bytes, _mm256_set_m128i(indexes, indexes)), 8);
}

TAKT_INLINE floats floats_load_f16(const uint8_t *halves) {
    return _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)halves));
}

TAKT_INLINE floats floats_load_bf16(const uint8_t *halves) {
    const ints widened = _mm256_cvtepu16_epi32(_mm_loadu_si128((const __m128i *)halves));
    return floats_of_bits(ints_shift_left(widened, 16));
}

TAKT_INLINE floats floats_load_i8(const uint8_t *bytes) {
    return floats_of_ints(_mm256_cvtepi8_epi32(_mm_loadl_epi64((const __m128i *)bytes)));
}

TAKT_INLINE void floats_store_f16(uint16_t *halves, floats values) {
    _mm_storeu_si128((__m128i *)halves, _mm256_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT));
}

/* The lanes' sum: the upper half is added to the lower until one is left. */
TAKT_INLINE float floats_fold(floats values) {
    __m128 sums = _mm_add_ps(_mm256_castps256_ps128(values), _mm256_extractf128_ps(values, 1));
    sums = _mm_add_ps(sums, _mm_movehl_ps(sums, sums));
    return _mm_cvtss_f32(_mm_add_ss(sums, _mm_movehdup_ps(sums)));
}

TAKT_INLINE float floats_largest(floats values) {
    __m128 most = _mm_max_ps(_mm256_castps256_ps128(values), _mm256_extractf128_ps(values, 1));
    most = _mm_max_ps(most, _mm_movehl_ps(most, most));
    return _mm_cvtss_f32(_mm_max_ss(most, _mm_movehdup_ps(most)));
}

TAKT_INLINE int32_t ints_largest(ints values) {
    __m128i most =
        _mm_max_epi32(_mm256_castsi256_si128(values), _mm256_extracti128_si256(values, 1));
    most = _mm_max_epi32(most, _mm_unpackhi_epi64(most, most));
    return _mm_cvtsi128_si32(_mm_max_epi32(most, _mm_srli_epi64(most, 32)));
}

/* Rounds 16 values, each times `factor`, to bytes, with ties to even. Returns their sum. */
TAKT_INLINE int16_t round_16_to_bytes(const float *values, floats factor, int8_t *codes) {
    const ints low = _mm256_cvtps_epi32(floats_multiply(floats_load(values), factor));
    const ints high = _mm256_cvtps_epi32(floats_multiply(floats_load(values + LANES), factor));
    const ints words = _mm256_packs_epi32(low, high);
    const __m128i quads =
        _mm_packs_epi16(_mm256_castsi256_si128(words), _mm256_extracti128_si256(words, 1));
    _mm_storeu_si128((__m128i *)codes, _mm_shuffle_epi32(quads, _MM_SHUFFLE(3, 1, 2, 0)));

    /* The sum of absolute differences is for unsigned bytes, so 128 is lent to each. */
    const __m128i sums = _mm_sad_epu8(_mm_xor_si128(quads, _mm_set1_epi8(-128)), (__m128i){0});
    return (int16_t)(_mm_cvtsi128_si32(sums) + _mm_extract_epi16(sums, 4) - 16 * 128);
}

#endif
