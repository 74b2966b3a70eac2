#include "text/jinja/number.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "text/ascii.h"
#include "text/jinja/state.h"

enum {
    LONGEST_NUMBER_BYTES = 64,
    ROOM_BYTES = 2 * LONGEST_NUMBER_BYTES,
    DOUBLE_DIGITS = 17,
    LARGEST_EXPONENT = 9999,
};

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
    char digits[ROOM_BYTES];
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

/* The number digits * 10^exponent. */
typedef struct decimal {
    uint64_t digits;
    int exponent;
} decimal;

static decimal round_to_digits(double real, int digit_count) {
    char text[ROOM_BYTES];
    snprintf(text, sizeof text, "%.*e", digit_count - 1, real);
    decimal rounded = {0};
    const char *next = text;
    for (; *next != 'e'; next++) {
        if (takt_is_digit(*next))
            rounded.digits = 10 * rounded.digits + (uint64_t)(*next - '0');
    }
    rounded.exponent = (int)strtol(next + 1, NULL, 10) - (digit_count - 1);
    return rounded;
}

static bool reads_back_as(decimal number, double real) {
    char text[ROOM_BYTES];
    snprintf(text, sizeof text, "%" PRIu64 "e%d", number.digits, number.exponent);
    return strtod(text, NULL) == real;
}

static decimal shortest_decimal(jinja *j, double real) {
    enum { STEPS_PER_ATTEMPT = 64 };
    for (int digit_count = 1; digit_count < DOUBLE_DIGITS; digit_count++) {
        jinja_spend(j, STEPS_PER_ATTEMPT);
        decimal candidate = round_to_digits(real, digit_count);
        if (reads_back_as(candidate, real))
            return candidate;
        /* Doubles are twice as far apart above a power of two, so a farther decimal may do. */
        candidate.digits++;
        if (reads_back_as(candidate, real))
            return candidate;
    }
    return round_to_digits(real, DOUBLE_DIGITS);
}

static void format_float(jinja *j, char text[static ROOM_BYTES], double real) {
    static const char zeros[] = "0000000000000000";
    const char *sign = signbit(real) ? "-" : "";
    const decimal number = shortest_decimal(j, fabs(real));
    char digits[24];
    const int count = snprintf(digits, sizeof digits, "%" PRIu64, number.digits);
    const int before_point = count + number.exponent;

    if (before_point > 16 || before_point < -3)
        snprintf(text, ROOM_BYTES, "%s%c%s%se%+03d", sign, digits[0], count > 1 ? "." : "",
                 digits + 1, before_point - 1);
    else if (before_point <= 0)
        snprintf(text, ROOM_BYTES, "%s0.%.*s%s", sign, -before_point, zeros, digits);
    else if (before_point >= count)
        snprintf(text, ROOM_BYTES, "%s%s%.*s.0", sign, digits, before_point - count, zeros);
    else
        snprintf(text, ROOM_BYTES, "%s%.*s.%s", sign, before_point, digits, digits + before_point);
}

void jinja_append_number(jinja *j, jinja_text *text, jinja_value number) {
    char digits[ROOM_BYTES];
    if (number.kind == JINJA_FLOAT)
        format_float(j, digits, number.real);
    else
        snprintf(digits, sizeof digits, "%" PRId64, number.integer);
    jinja_append_ascii(j, text, digits, !number.untrusted);
}
