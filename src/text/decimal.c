#include "text/decimal.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "text/ascii.h"

/* The number digits * 10^exponent. */
typedef struct scaled {
    uint64_t digits;
    int exponent;
} scaled;

/* Doubles are compared by these, since the caller's thread may treat subnormals as zero. */
static uint64_t bits_of(double real) {
    uint64_t bits;
    memcpy(&bits, &real, sizeof bits);
    return bits;
}

static scaled round_to_digits(double magnitude, int digit_count) {
    char text[TAKT_REAL_BYTES];
    snprintf(text, sizeof text, "%.*e", digit_count - 1, magnitude);
    scaled rounded = {0};
    const char *next = text;
    for (; *next != 'e'; next++) {
        if (takt_is_digit(*next))
            rounded.digits = 10 * rounded.digits + (uint64_t)(*next - '0');
    }
    rounded.exponent = (int)strtol(next + 1, NULL, 10) - (digit_count - 1);
    return rounded;
}

/* The decimal point is all that a locale changes, so strtod() is given a number without one. */
static bool reads_back_as(scaled number, double magnitude) {
    char text[TAKT_REAL_BYTES];
    snprintf(text, sizeof text, "%" PRIu64 "e%d", number.digits, number.exponent);
    return bits_of(strtod(text, NULL)) == bits_of(magnitude);
}

/* So many digits survive being read as a double of this size: DBL_DIG, or fewer for a subnormal.
 * Rounding to them finds any shorter decimal too, with zeros after it. */
static int surviving_digits(double magnitude) {
    const size_t highest_bit = 63 - (size_t)__builtin_clzll(bits_of(magnitude) | 1);
    const size_t fraction_bits = takt_min(highest_bit, DBL_MANT_DIG - 1);
    return (int)takt_max(fraction_bits * 3 / 10, 1);
}

static bool is_power_of_two(double magnitude) {
    return bits_of(magnitude) % (UINT64_C(1) << (DBL_MANT_DIG - 1)) == 0;
}

static scaled find_shortest(double magnitude) {
    for (int count = surviving_digits(magnitude); count < DBL_DECIMAL_DIG; count++) {
        scaled candidate = round_to_digits(magnitude, count);
        if (reads_back_as(candidate, magnitude))
            return candidate;
        /* Doubles are twice as far apart above a power of two, so a farther decimal may do. */
        candidate.digits++;
        if (is_power_of_two(magnitude) && reads_back_as(candidate, magnitude))
            return candidate;
    }
    return round_to_digits(magnitude, DBL_DECIMAL_DIG);
}

takt_decimal takt_decimal_of(double magnitude) {
    const scaled shortest = find_shortest(magnitude);
    takt_decimal decimal;
    decimal.count = snprintf(decimal.digits, sizeof decimal.digits, "%" PRIu64, shortest.digits);
    decimal.exponent = shortest.exponent + decimal.count - 1;
    while (decimal.count > 1 && decimal.digits[decimal.count - 1] == '0')
        decimal.count--;
    return decimal;
}

void takt_format_real(char text[static TAKT_REAL_BYTES], double real) {
    const takt_decimal decimal = takt_decimal_of(fabs(real));
    const bool scientific = decimal.exponent < -4 || decimal.exponent >= 16;
    /* Powers of ten: of the digit before the point, and of the first and last that are written. */
    const int units = scientific ? decimal.exponent : 0;
    const int highest = decimal.exponent > units ? decimal.exponent : units;
    int lowest = decimal.exponent - decimal.count + 1;
    if (!scientific && lowest > -1)
        lowest = -1;

    size_t size = 0;
    if (signbit(real))
        text[size++] = '-';
    for (int power = highest; power >= lowest; power--) {
        if (power == units - 1)
            text[size++] = '.';
        text[size++] = takt_decimal_digit(&decimal, power);
    }
    text[size] = '\0';
    if (scientific)
        snprintf(text + size, TAKT_REAL_BYTES - size, "e%+03d", decimal.exponent);
}
