/* Vectors of 8 lanes, for AVX2 and later. */
#ifndef TAKT_KERNELS_X86_AVX2_LANES_H
#define TAKT_KERNELS_X86_AVX2_LANES_H

#include "kernels/x86/four_lanes.h"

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
#define ints_subtract    _mm256_sub_epi32
#define ints_max         _mm256_max_epi32
#define ints_and         _mm256_and_si256
#define ints_or          _mm256_or_si256
#define ints_shift_left  _mm256_slli_epi32
#define ints_shift_right _mm256_srli_epi32
#define ints_dot_pairs   _mm256_madd_epi16 /* a.low * b.low + a.high * b.high */
#define ints_xor         _mm256_xor_si256

#define pairs_add         _mm256_add_epi16
#define pairs_multiply    _mm256_mullo_epi16
#define pairs_shift_right _mm256_srai_epi16 /* Keeps the sign. */

TAKT_INLINE ints ints_load(const uint8_t *bytes) {
    return _mm256_loadu_si256((const __m256i *)bytes);
}

/* Replaces each byte, from 0 to 15, by its entry in the table. */
TAKT_INLINE ints ints_look_up(const int8_t table[16], ints indexes) {
    const __m128i entries = _mm_loadu_si128((const __m128i *)table);
    return _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(entries), indexes);
}

/* Each byte of `choices` picks one of its lane's four bytes, or zero if it is 0x80. */
TAKT_INLINE ints ints_pick_bytes(ints bytes, uint32_t choices) {
    const ints indexes = _mm256_broadcastsi128_si256(lane_indexes(choices));
    return _mm256_shuffle_epi8(bytes, indexes);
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
    return fold_four(_mm_add_ps(_mm256_castps256_ps128(values), _mm256_extractf128_ps(values, 1)));
}

TAKT_INLINE float floats_largest(floats values) {
    const __m128 upper = _mm256_extractf128_ps(values, 1);
    return largest_of_four(_mm_max_ps(_mm256_castps256_ps128(values), upper));
}

TAKT_INLINE int32_t ints_largest(ints values) {
    const __m128i upper = _mm256_extracti128_si256(values, 1);
    return largest_of_four_ints(_mm_max_epi32(_mm256_castsi256_si128(values), upper));
}

/* Rounds 16 values, each times `factor`, with ties to even. */
TAKT_INLINE sixteen_bytes round_to_bytes(const float *values, floats factor) {
    const ints low = _mm256_cvtps_epi32(floats_multiply(floats_load(values), factor));
    const ints high = _mm256_cvtps_epi32(floats_multiply(floats_load(values + LANES), factor));
    const ints words = _mm256_packs_epi32(low, high);
    const __m128i quads =
        _mm_packs_epi16(_mm256_castsi256_si128(words), _mm256_extracti128_si256(words, 1));
    return _mm_shuffle_epi32(quads, _MM_SHUFFLE(3, 1, 2, 0));
}

#endif
