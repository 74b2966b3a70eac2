#include "kernels/scalar_math.h"

#include <math.h>

static const double LN2 = 0x1.62e42fefa39efp-1;

uint16_t takt_f16_from_float(float value) {
    const uint32_t sign = takt_float_bits(value) >> 16 & 0x8000;
    const float magnitude = fabsf(value);
    const uint32_t bits = takt_float_bits(magnitude);
    if (isnan(value))
        return (uint16_t)(sign | 0x7E00 | (bits >> 13 & 0x3FF));
    if (magnitude >= 65520)
        return (uint16_t)(sign | 0x7C00);
    /* Next to 0.5, floats are spaced as subnormal halves are, so the addition rounds for us. */
    if (magnitude < 0x1p-14F)
        return (uint16_t)(sign | (takt_float_bits(magnitude + 0.5F) - takt_float_bits(0.5F)));
    const uint32_t rounded = bits + 0xFFF + (bits >> 13 & 1);
    return (uint16_t)(sign | (rounded - (112U << 23)) >> 13);
}

uint16_t takt_bf16_from_float(float value) {
    const uint32_t bits = takt_float_bits(value);
    if (isnan(value))
        return (uint16_t)(bits >> 16 | 0x40);
    return (uint16_t)((bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
}

float takt_fmaf_in_doubles(float a, float b, float c) {
    /* The product is exact, and `lost` is exactly what rounding took from the sum. */
    const double product = (double)a * b;
    double sum = product + c;
    const double part_of_c = sum - product;
    const double lost = (product - (sum - part_of_c)) + (c - part_of_c);

    /* An inexact sum is moved to its odd neighbour, which no second rounding takes for a tie. */
    uint64_t bits = 0;
    memcpy(&bits, &sum, sizeof bits);
    if (isfinite(sum) && lost != 0 && bits % 2 == 0) {
        bits = (lost > 0) == (sum > 0) ? bits + 1 : bits - 1;
        memcpy(&sum, &bits, sizeof sum);
    }
    return (float)sum;
}

float takt_expf(float x) {
    return takt_expf_using(takt_fmaf, x);
}

double takt_exp(double x) {
    const double n = floor(x / LN2 + 0.5);
    const double r = x - n * LN2;
    double series = 1;
    for (int term = 14; term >= 1; term--)
        series = 1 + series * r / term;
    return ldexp(series, (int)n);
}

double takt_log(double x) {
    int exponent = 0;
    double mantissa = frexp(x, &exponent);
    if (mantissa < 0.7071) {
        mantissa *= 2;
        exponent--;
    }
    /* log m = 2 atanh((m - 1) / (m + 1)) */
    const double s = (mantissa - 1) / (mantissa + 1);
    double series = 0;
    for (int power = 21; power >= 1; power -= 2)
        series = series * s * s + 1.0 / power;
    return exponent * LN2 + 2 * s * series;
}

void takt_sincos(double angle, double *sine, double *cosine) {
    /* The high part has 31 bits, so that its product with the count of quarter turns is exact. */
    const double half_pi_high = 0x1.921fb544p0;
    const double half_pi_low = 0x1.0b4611a626331p-34;
    const uint32_t quarters = (uint32_t)(angle / half_pi_high + 0.5);
    const double r = angle - quarters * half_pi_high - quarters * half_pi_low;

    double s = 1;
    double c = 1;
    for (int term = 16; term >= 2; term -= 2) {
        s = 1 - s * r * r * (1.0 / (term * (term + 1)));
        c = 1 - c * r * r * (1.0 / (term * (term - 1)));
    }
    s *= r;

    const double by_quarter[] = {s, c, -s, -c};
    *sine = by_quarter[quarters % 4];
    *cosine = by_quarter[(quarters + 1) % 4];
}
