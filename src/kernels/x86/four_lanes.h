/* The last steps of reductions, which every x86 instruction set takes in 128 bits. */
#ifndef TAKT_KERNELS_X86_FOUR_LANES_H
#define TAKT_KERNELS_X86_FOUR_LANES_H

#include <immintrin.h>

#include "kernels/vector/inline.h"

typedef __m128i sixteen_bytes;

TAKT_INLINE float fold_four(__m128 sums) {
    sums = _mm_add_ps(sums, _mm_movehl_ps(sums, sums));
    return _mm_cvtss_f32(_mm_add_ss(sums, _mm_movehdup_ps(sums)));
}

TAKT_INLINE float largest_of_four(__m128 most) {
    most = _mm_max_ps(most, _mm_movehl_ps(most, most));
    return _mm_cvtss_f32(_mm_max_ss(most, _mm_movehdup_ps(most)));
}

TAKT_INLINE int32_t largest_of_four_ints(__m128i most) {
    most = _mm_max_epi32(most, _mm_unpackhi_epi64(most, most));
    return _mm_cvtsi128_si32(_mm_max_epi32(most, _mm_srli_epi64(most, 32)));
}

/* Turns choices of bytes within a lane into indexes for a byte shuffle. */
TAKT_INLINE __m128i lane_indexes(uint32_t choices) {
    const __m128i lane_starts = _mm_setr_epi32(0, 0x04040404, 0x08080808, 0x0C0C0C0C);
    return _mm_add_epi8(lane_starts, _mm_set1_epi32((int)choices));
}

/* From a block's first 16 codes and its last. */
TAKT_INLINE void store_negated_sums(sixteen_bytes first, sixteen_bytes last,
                                    takt_input_block *block) {
    first = _mm_maddubs_epi16(_mm_set1_epi8(1), first);
    last = _mm_maddubs_epi16(_mm_set1_epi8(1), last);
    __m128i sums = _mm_add_epi16(_mm_unpacklo_epi32(first, last), _mm_unpackhi_epi32(first, last));
    sums = _mm_add_epi16(sums, _mm_unpackhi_epi64(sums, sums));
    sums = _mm_sub_epi16(_mm_setzero_si128(), sums);
    _mm_storel_epi64((__m128i *)block->negated_sums, sums);
    const int32_t whole = _mm_cvtsi128_si32(_mm_add_epi16(sums, _mm_srli_epi64(sums, 32)));
    memcpy(block->negated_sums[TAKT_WHOLE_BLOCK], &whole, sizeof whole);
}

#endif
