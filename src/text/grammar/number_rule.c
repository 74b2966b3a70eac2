#include "text/grammar/number_rule.h"

#include <float.h>
#include <math.h>

#include "text/ascii.h"
#include "text/decimal.h"

enum { WHOLE_DIGITS = TAKT_MAX_WHOLE_DIGITS, FRACTION_DIGITS = TAKT_MAX_FRACTION_DIGITS };

/* ---- Bounds ---- */

static const double too_large = 1e19;

static void add_one(char *digits, size_t count) {
    while (count > 0 && digits[count - 1] == '9')
        digits[--count] = '0';
    if (count > 0)
        digits[count - 1]++;
}

/* Reading rounds monotonically, so a text that is within the digits of a bound is within the bound
 * once it is read. The whole part is exact, for readers that keep integers as they are. */
static takt_magnitude magnitude_of(double value, int fraction_digits, bool round_up) {
    takt_magnitude magnitude = {.whole_digits = WHOLE_DIGITS};
    const size_t used_digits = (size_t)WHOLE_DIGITS + (size_t)fraction_digits;
    memset(magnitude.digits, '0', sizeof magnitude.digits);
    if (value >= too_large) {
        memset(magnitude.digits, '9', used_digits);
        return magnitude;
    }

    uint64_t whole = (uint64_t)value;
    for (size_t at = WHOLE_DIGITS; whole > 0; whole /= 10)
        magnitude.digits[--at] = (char)('0' + whole % 10);
    if (value != floor(value)) {
        const takt_decimal decimal = takt_decimal_of(value);
        for (int i = 0; i < fraction_digits; i++)
            magnitude.digits[WHOLE_DIGITS + i] = takt_decimal_digit(&decimal, -1 - i);
        if (round_up && decimal.count - 1 - decimal.exponent > fraction_digits)
            add_one(magnitude.digits, used_digits);
    }
    for (size_t at = 0; at < WHOLE_DIGITS - 1 && magnitude.digits[at] == '0'; at++)
        magnitude.whole_digits--;
    return magnitude;
}

static takt_magnitude_range range_of(double low, double high, int fraction_digits) {
    if (low > high || low >= too_large)
        return (takt_magnitude_range){.possible = false};
    takt_magnitude_range range = {
        .low = magnitude_of(low, fraction_digits, true),
        .high = magnitude_of(high, fraction_digits, false),
    };
    range.possible = memcmp(range.low.digits, range.high.digits, sizeof range.low.digits) <= 0;
    return range;
}

bool takt_number_rule_init(takt_number_rule *rule, double minimum, double maximum, bool integer) {
    const int fraction_digits = integer ? 0 : FRACTION_DIGITS;
    rule->by_sign[0] = range_of(fmax(minimum, 0), maximum, fraction_digits);
    rule->by_sign[1] = range_of(fmax(-maximum, DBL_MIN), -minimum, fraction_digits);
    rule->has_fraction = !integer;
    rule->has_exponent = !integer && isinf(minimum) && isinf(maximum);
    return rule->by_sign[0].possible || rule->by_sign[1].possible;
}

/* ---- Reading ---- */

enum { AT_START, AFTER_MINUS, AFTER_ZERO, IN_WHOLE, IN_FRACTION, AFTER_E, IN_EXPONENT };

/* The first digit that differs decides. */
static int8_t compare_digit(int8_t so_far, uint8_t digit, char bound) {
    if (so_far != 0)
        return so_far;
    return (int8_t)((digit > bound) - (digit < bound));
}

static int8_t compare_whole_digit(int8_t so_far, uint8_t digit, const takt_magnitude *bound,
                                  size_t index) {
    if (index >= bound->whole_digits)
        return so_far;
    return compare_digit(so_far, digit, bound->digits[WHOLE_DIGITS - bound->whole_digits + index]);
}

/* How the number compares with the bounds if its whole part turns out to have this many digits. */
static takt_number_cursor with_length(const takt_magnitude_range *range, takt_number_cursor cursor,
                                      size_t digits) {
    if (digits != range->low.whole_digits)
        cursor.over_low = digits > range->low.whole_digits ? 1 : -1;
    if (digits != range->high.whole_digits)
        cursor.over_high = digits > range->high.whole_digits ? 1 : -1;
    cursor.digits = 0;
    return cursor;
}

static bool within(takt_number_cursor cursor) {
    return cursor.over_low >= 0 && cursor.over_high <= 0;
}

static bool step_whole(const takt_magnitude_range *range, takt_reading *reading, uint8_t digit) {
    takt_number_cursor *cursor = &reading->number;
    if (!range->possible || reading->phase == AFTER_ZERO)
        return false;
    reading->phase = cursor->digits == 0 && digit == '0' ? AFTER_ZERO : IN_WHOLE;
    cursor->over_low = compare_whole_digit(cursor->over_low, digit, &range->low, cursor->digits);
    cursor->over_high = compare_whole_digit(cursor->over_high, digit, &range->high, cursor->digits);
    cursor->digits++;

    const size_t longest = reading->phase == AFTER_ZERO ? 1 : range->high.whole_digits;
    for (size_t digits = cursor->digits; digits <= longest; digits++) {
        if (within(with_length(range, *cursor, digits)))
            return true;
    }
    return false;
}

static bool step_fraction(const takt_magnitude_range *range, takt_number_cursor *cursor,
                          uint8_t digit) {
    if (cursor->digits == FRACTION_DIGITS)
        return false;
    const size_t at = (size_t)WHOLE_DIGITS + cursor->digits++;
    cursor->over_low = compare_digit(cursor->over_low, digit, range->low.digits[at]);
    cursor->over_high = compare_digit(cursor->over_high, digit, range->high.digits[at]);
    return within(*cursor);
}

static bool in_whole_part(const takt_reading *reading) {
    return reading->phase == AFTER_ZERO || reading->phase == IN_WHOLE;
}

bool takt_number_step(const takt_number_rule *rule, takt_reading *reading, uint8_t byte) {
    takt_number_cursor *cursor = &reading->number;
    const takt_magnitude_range *range = &rule->by_sign[cursor->negative];
    if (takt_is_digit(byte)) {
        if (reading->phase <= IN_WHOLE)
            return step_whole(range, reading, byte);
        if (reading->phase == IN_FRACTION)
            return step_fraction(range, cursor, byte);
        reading->phase = IN_EXPONENT;
        return ++cursor->digits <= TAKT_MAX_EXPONENT_DIGITS;
    }
    if (byte == '-' && reading->phase == AT_START) {
        reading->phase = AFTER_MINUS;
        cursor->negative = true;
        return rule->by_sign[1].possible;
    }
    if (byte == '.' && rule->has_fraction && in_whole_part(reading)) {
        reading->phase = IN_FRACTION;
        *cursor = with_length(range, *cursor, cursor->digits);
        return within(*cursor);
    }
    if ((byte == 'e' || byte == 'E') && rule->has_exponent && reading->phase < AFTER_E &&
        takt_number_complete(rule, reading)) {
        reading->phase = AFTER_E;
        cursor->digits = 0;
        return true;
    }
    if ((byte == '-' || byte == '+') && reading->phase == AFTER_E) {
        reading->phase = IN_EXPONENT;
        return true;
    }
    return false;
}

bool takt_number_complete(const takt_number_rule *rule, const takt_reading *reading) {
    takt_number_cursor cursor = reading->number;
    const takt_magnitude_range *range = &rule->by_sign[cursor.negative];
    if (cursor.digits == 0)
        return false;
    if (reading->phase == IN_EXPONENT)
        return true;
    if (in_whole_part(reading))
        cursor = with_length(range, cursor, cursor.digits);
    /* The digits that are not written are zeros. */
    for (size_t i = cursor.digits; i < FRACTION_DIGITS && cursor.over_low == 0; i++)
        cursor.over_low = compare_digit(0, '0', range->low.digits[WHOLE_DIGITS + i]);
    return within(cursor);
}
