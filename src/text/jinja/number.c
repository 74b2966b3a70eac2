#include "text/jinja/number.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "text/ascii.h"
#include "text/decimal.h"
#include "text/jinja/state.h"

enum { LONGEST_NUMBER_BYTES = 64, LARGEST_EXPONENT = 9999 };

size_t jinja_skip_digits(jinja_text text, size_t offset) {
    while (takt_is_digit(jinja_byte_at(text, offset)))
        offset++;
    return offset;
}

static size_t skip_sign(jinja_text text, size_t offset) {
    const char byte = jinja_byte_at(text, offset);
    return offset + (byte == '+' || byte == '-');
}

size_t jinja_skip_exponent(jinja_text text, size_t offset) {
    const char byte = jinja_byte_at(text, offset);
    if (byte != 'e' && byte != 'E')
        return offset;
    const size_t digits = skip_sign(text, offset + 1);
    const size_t end = jinja_skip_digits(text, digits);
    return end > digits ? end : offset;
}

static jinja_value parse_integer(jinja *j, jinja_text text) {
    const int sign = jinja_byte_at(text, 0) == '-' ? -1 : 1;
    int64_t integer = 0;
    for (size_t i = skip_sign(text, 0); i < text.size; i++) {
        const int digit = sign * (jinja_byte_at(text, i) - '0');
        if (__builtin_mul_overflow(integer, 10, &integer) ||
            __builtin_add_overflow(integer, digit, &integer))
            jinja_fail(j, "an integer overflows 64 bits");
    }
    return jinja_integer(integer);
}

/* The decimal point is all that a locale changes, so strtod() is given a number without one. */
static jinja_value parse_float(jinja *j, jinja_text whole, jinja_text fraction, int64_t exponent) {
    if (exponent > LARGEST_EXPONENT || exponent < -LARGEST_EXPONENT)
        jinja_fail(j, "a float's exponent overflows");
    char digits[2 * LONGEST_NUMBER_BYTES];
    snprintf(digits, sizeof digits, "%.*s%.*se%" PRId64, JINJA_SHOW(whole), JINJA_SHOW(fraction),
             exponent - fraction.size);
    return jinja_float(j, strtod(digits, NULL));
}

jinja_value jinja_parse_number(jinja *j, jinja_text text) {
    const size_t start = skip_sign(text, 0);
    const size_t point = jinja_skip_digits(text, start);
    const size_t fraction = point + (jinja_byte_at(text, point) == '.');
    const size_t exponent = jinja_skip_digits(text, fraction);
    const size_t end = jinja_skip_exponent(text, exponent);
    jinja_spend(j, end);
    if (end != text.size || (point == start && exponent == fraction))
        return jinja_empty(JINJA_UNDEFINED);
    if (end > LONGEST_NUMBER_BYTES)
        jinja_unsupported(j, "a number with so many digits");
    if (point == end)
        return parse_integer(j, text);

    const int64_t power =
        exponent < end ? parse_integer(j, jinja_part(text, exponent + 1, end)).integer : 0;
    return parse_float(j, jinja_part(text, 0, point), jinja_part(text, fraction, exponent), power);
}

void jinja_append_number(jinja *j, jinja_text *text, jinja_value number) {
    char digits[TAKT_REAL_BYTES];
    if (number.kind == JINJA_FLOAT) {
        jinja_spend(j, TAKT_DECIMAL_STEPS);
        takt_format_real(digits, number.real);
    } else {
        snprintf(digits, sizeof digits, "%" PRId64, number.integer);
    }
    jinja_append_ascii(j, text, digits, !number.untrusted);
}
