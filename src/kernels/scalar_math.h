/* Our own elementary functions. C libraries round differently, and a logit must not depend on
 * which one is installed. These use only operations that IEEE 754 defines exactly. */
#ifndef TAKT_KERNELS_SCALAR_MATH_H
#define TAKT_KERNELS_SCALAR_MATH_H

#include <math.h>

#include "base/common.h"

static inline uint32_t takt_float_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float takt_float_of_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* a * b + c with one rounding, from plain arithmetic. */
float takt_fmaf_in_doubles(float a, float b, float c);

static inline float takt_fmaf(float a, float b, float c) {
#if defined(_WIN32)
    /* MinGW's fmaf() rounds more than once. */
    return takt_fmaf_in_doubles(a, b, c);
#else
    return fmaf(a, b, c);
#endif
}

/* Both round to nearest, ties to even. */
uint16_t takt_f16_from_float(float value);
uint16_t takt_bf16_from_float(float value);

static inline float takt_f16_to_float(uint16_t half) {
    const uint32_t sign = (uint32_t)(half & 0x8000) << 16;
    const uint32_t magnitude = (uint32_t)(half & 0x7FFF) << 13;
    if (magnitude >= 0x7C00U << 13)
        return takt_float_of_bits(sign | magnitude | 0x7F800000);
    /* The multiplication moves the exponent's bias, and normalises a subnormal. */
    return takt_float_of_bits(sign | magnitude) * 0x1p112F;
}

static inline float takt_bf16_to_float(uint16_t half) {
    return takt_float_of_bits((uint32_t)half << 16);
}

/* e^x is 2^n e^r, with n = round(x / ln 2). Vector kernels take the same steps. */
#define TAKT_EXP_LEAST    (-88.0F) /* Gives exactly 0. */
#define TAKT_EXP_MOST     88.0F
#define TAKT_EXP_LOG2_E   0x1.715476p0F
#define TAKT_EXP_LN2_HIGH 0x1.62e4p-1F
#define TAKT_EXP_LN2_LOW  0x1.7f7d1cp-20F
/* Adding this rounds to an integer n, and leaves 2^n's exponent field in the lowest bits. */
#define TAKT_EXP_ROUNDER (0x1.8p23F + 127)
static const float takt_exp_series[] = {1 / 720.0F, 1 / 120.0F, 1 / 24.0F, 1 / 6.0F, 0.5F, 1, 1};

static inline float takt_expf_using(float (*add_product)(float a, float b, float c), float x) {
    x = x < TAKT_EXP_LEAST ? TAKT_EXP_LEAST : x;
    x = x > TAKT_EXP_MOST ? TAKT_EXP_MOST : x;
    const float rounded = add_product(x, TAKT_EXP_LOG2_E, TAKT_EXP_ROUNDER);
    const float n = rounded - TAKT_EXP_ROUNDER;
    const float r = add_product(n, -TAKT_EXP_LN2_LOW, add_product(n, -TAKT_EXP_LN2_HIGH, x));

    float series = takt_exp_series[0];
    for (size_t i = 1; i < TAKT_COUNT(takt_exp_series); i++)
        series = add_product(series, r, takt_exp_series[i]);
    return series * takt_float_of_bits(takt_float_bits(rounded) << 23);
}

/* Within 3 units in the last place between -87 and 88. */
float takt_expf(float x);

/* Each is good to about 1e-15. */
double takt_exp(double x);                                    /* For |x| < 700. */
double takt_log(double x);                                    /* For positive, normal x. */
void takt_sincos(double angle, double *sine, double *cosine); /* For angles from 0 to 2^21. */

#endif
