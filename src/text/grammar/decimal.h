/* The decimal digits of a double, whatever the host's locale. */
#ifndef TAKT_TEXT_GRAMMAR_DECIMAL_H
#define TAKT_TEXT_GRAMMAR_DECIMAL_H

#include "base/common.h"

/* What finding the digits may cost, in steps of compiling. */
enum { TAKT_DECIMAL_STEPS = 400 };

/* d.ddd times ten to the exponent. */
typedef struct takt_decimal {
    char digits[18];
    int count;
    int exponent;
} takt_decimal;

/* Digits that read back as the same finite magnitude, and end in a zero only if it is zero. */
takt_decimal takt_decimal_of(double magnitude);

/* The digit that counts tens to this power. */
static inline char takt_decimal_digit(const takt_decimal *decimal, int power) {
    const int at = decimal->exponent - power;
    if (at < 0 || at >= decimal->count)
        return '0';
    return decimal->digits[at];
}

#endif
