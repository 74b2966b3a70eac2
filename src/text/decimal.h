/* The decimal digits of a double as Python finds and writes them, whatever the host's locale. */
#ifndef TAKT_TEXT_DECIMAL_H
#define TAKT_TEXT_DECIMAL_H

#include "base/common.h"

/* What finding the digits may cost, in steps of compiling a grammar or of rendering a template. */
enum { TAKT_DECIMAL_STEPS = 400 };

/* d.ddd times ten to the exponent. */
typedef struct takt_decimal {
    char digits[24];
    int count;
    int exponent;
} takt_decimal;

/* The fewest digits that read back as the same finite magnitude. */
takt_decimal takt_decimal_of(double magnitude);

/* The digit that counts tens to this power. */
static inline char takt_decimal_digit(const takt_decimal *decimal, int power) {
    const int at = decimal->exponent - power;
    if (at < 0 || at >= decimal->count)
        return '0';
    return decimal->digits[at];
}

enum { TAKT_REAL_BYTES = 48 };

/* Python's repr() of a finite number, such as 1.0, 0.0001 or 1e+16. */
void takt_format_real(char text[static TAKT_REAL_BYTES], double real);

#endif
