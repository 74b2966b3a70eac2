/* Vectors of 4 lanes, for every Arm64 CPU. x86/avx2_lanes.h says what each name means. */
#ifndef TAKT_KERNELS_ARM_NEON_LANES_H
#define TAKT_KERNELS_ARM_NEON_LANES_H

#include <arm_neon.h>

#include "kernels/vector/inline.h"

enum { LANES = 4 };
typedef float32x4_t floats;
typedef int32x4_t ints;
typedef int8x16_t sixteen_bytes;

/* The same bits as other lanes. */
#define as_bytes      vreinterpretq_s8_s32
#define as_pairs      vreinterpretq_s16_s32
#define ints_of_bytes vreinterpretq_s32_s8
#define ints_of_pairs vreinterpretq_s32_s16

#define floats_load     vld1q_f32
#define floats_store    vst1q_f32
#define floats_splat    vdupq_n_f32
#define floats_add      vaddq_f32
#define floats_subtract vsubq_f32
#define floats_multiply vmulq_f32
#define floats_divide   vdivq_f32
#define floats_largest  vmaxvq_f32
#define floats_of_ints  vcvtq_f32_s32
#define floats_of_bits  vreinterpretq_f32_s32
#define bits_of_floats  vreinterpretq_s32_f32

#define ints_splat    vdupq_n_s32
#define ints_add      vaddq_s32
#define ints_subtract vsubq_s32
#define ints_multiply vmulq_s32
#define ints_max      vmaxq_s32
#define ints_largest  vmaxvq_s32
#define ints_and      vandq_s32
#define ints_or       vorrq_s32

TAKT_INLINE floats floats_fma(floats a, floats b, floats c) {
    return vfmaq_f32(c, a, b);
}

/* Arm's own maximum and minimum treat NaN otherwise than the reference does. */
TAKT_INLINE floats floats_max(floats a, floats b) {
    return vbslq_f32(vcgtq_f32(a, b), a, b);
}

TAKT_INLINE floats floats_min(floats a, floats b) {
    return vbslq_f32(vcltq_f32(a, b), a, b);
}

TAKT_INLINE float floats_fold(floats values) {
    return vpadds_f32(vadd_f32(vget_low_f32(values), vget_high_f32(values)));
}

TAKT_INLINE ints ints_load(const void *bytes) {
    return ints_of_bytes(vld1q_s8(bytes));
}

/* As operators, since the intrinsics take only literal counts. */
TAKT_INLINE ints ints_shift_left(ints values, int bits) {
    return vreinterpretq_s32_u32(vreinterpretq_u32_s32(values) << bits);
}

TAKT_INLINE ints ints_shift_right(ints values, int bits) {
    return vreinterpretq_s32_u32(vreinterpretq_u32_s32(values) >> bits);
}

TAKT_INLINE ints pairs_shift_right(ints pairs, int bits) {
    return ints_of_pairs(vshlq_s16(as_pairs(pairs), vdupq_n_s16((int16_t)-bits)));
}

TAKT_INLINE ints ints_high_halves(ints pairs) {
    return vshrq_n_s32(pairs, 16);
}

/* These two are unsigned, because their results may wrap around. */
TAKT_INLINE ints pairs_add(ints a, ints b) {
    return vreinterpretq_s32_u16(vaddq_u16(vreinterpretq_u16_s32(a), vreinterpretq_u16_s32(b)));
}

TAKT_INLINE ints pairs_multiply(ints a, ints b) {
    return vreinterpretq_s32_u16(vmulq_u16(vreinterpretq_u16_s32(a), vreinterpretq_u16_s32(b)));
}

TAKT_INLINE ints ints_dot_pairs(ints a, ints b) {
    const ints low = vmull_s16(vget_low_s16(as_pairs(a)), vget_low_s16(as_pairs(b)));
    return vpaddq_s32(low, vmull_high_s16(as_pairs(a), as_pairs(b)));
}

TAKT_INLINE ints ints_look_up(const int8_t table[16], ints indexes) {
    return ints_of_bytes(vqtbl1q_s8(vld1q_s8(table), vreinterpretq_u8_s32(indexes)));
}

TAKT_INLINE ints ints_pick_bytes(ints bytes, uint32_t choices) {
    const uint32x4_t lane_starts = {0, 0x04040404, 0x08080808, 0x0C0C0C0C};
    const uint32x4_t indexes = vaddq_u32(lane_starts, vdupq_n_u32(choices));
    return ints_of_bytes(vqtbl1q_s8(as_bytes(bytes), vreinterpretq_u8_u32(indexes)));
}

TAKT_INLINE floats floats_load_f16(const uint8_t *halves) {
    return vcvt_f32_f16(vreinterpret_f16_u8(vld1_u8(halves)));
}

TAKT_INLINE floats floats_load_bf16(const uint8_t *halves) {
    return vreinterpretq_f32_u32(vshll_n_u16(vreinterpret_u16_u8(vld1_u8(halves)), 16));
}

TAKT_INLINE floats floats_load_i8(const uint8_t *bytes) {
    int32_t four;
    memcpy(&four, bytes, sizeof four);
    const int16x8_t widened = vmovl_s8(vreinterpret_s8_s32(vdup_n_s32(four)));
    return floats_of_ints(vmovl_s16(vget_low_s16(widened)));
}

TAKT_INLINE void floats_store_f16(uint16_t *halves, floats values) {
    vst1_u16(halves, vreinterpret_u16_f16(vcvt_f16_f32(values)));
}

TAKT_INLINE int16x8_t round_to_pairs(const float *values, floats factor) {
    const ints low = vcvtnq_s32_f32(floats_multiply(floats_load(values), factor));
    const ints high = vcvtnq_s32_f32(floats_multiply(floats_load(values + LANES), factor));
    return vqmovn_high_s32(vqmovn_s32(low), high);
}

TAKT_INLINE sixteen_bytes round_to_bytes(const float *values, floats factor) {
    return vqmovn_high_s16(vqmovn_s16(round_to_pairs(values, factor)),
                           round_to_pairs(values + 8, factor));
}

/* Of every quad's first two codes, and of its last two. */
TAKT_INLINE void store_negated_pair(int16_t sums[2], int16x8_t twos) {
    sums[0] = (int16_t)-vaddv_s16(vget_low_s16(vuzp1q_s16(twos, twos)));
    sums[1] = (int16_t)-vaddv_s16(vget_low_s16(vuzp2q_s16(twos, twos)));
}

TAKT_INLINE void store_negated_sums(sixteen_bytes first, sixteen_bytes last,
                                    takt_input_block *block) {
    store_negated_pair(block->negated_sums[0], vpaddlq_s8(first));
    store_negated_pair(block->negated_sums[1], vpaddlq_s8(last));
    store_negated_pair(block->negated_sums[TAKT_WHOLE_BLOCK], vpadalq_s8(vpaddlq_s8(first), last));
}

/* The most inputs and vectors of sums in a dense patch, of the 32 registers. */
enum { DENSE_INPUTS = 6, DENSE_SUMS = 12 };

#endif
