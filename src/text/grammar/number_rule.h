/* JSON numbers between two bounds, which are compared with the text a digit at a time. */
#ifndef TAKT_TEXT_GRAMMAR_NUMBER_RULE_H
#define TAKT_TEXT_GRAMMAR_NUMBER_RULE_H

#include "text/grammar/state.h"

/* A magnitude in fixed point, with zeros on both sides. */
typedef struct takt_magnitude {
    char digits[TAKT_MAX_WHOLE_DIGITS + TAKT_MAX_FRACTION_DIGITS];
    uint8_t whole_digits; /* Without the leading zeros; at least one. */
} takt_magnitude;

typedef struct takt_magnitude_range {
    takt_magnitude low;
    takt_magnitude high;
    bool possible;
} takt_magnitude_range;

typedef struct takt_number_rule {
    takt_magnitude_range by_sign[2]; /* The second is for negative numbers. */
    bool has_fraction;
    bool has_exponent;
} takt_number_rule;

/* The bounds are inclusive, and infinite if there are none. False if no number can be written. */
bool takt_number_rule_init(takt_number_rule *rule, double minimum, double maximum, bool integer);

/* False if the number cannot go on with this byte. */
bool takt_number_step(const takt_number_rule *rule, takt_reading *reading, uint8_t byte);
bool takt_number_complete(const takt_number_rule *rule, const takt_reading *reading);

#endif
