/* Numbers as Python reads and writes them, whatever the locale. */
#ifndef TAKT_TEXT_JINJA_NUMBER_H
#define TAKT_TEXT_JINJA_NUMBER_H

#include "text/jinja/value.h"

/* The offset of the first byte from `offset` on that is not a digit. */
size_t jinja_skip_digits(jinja_text text, size_t offset);
/* The offset after an exponent such as "e-3", or `offset` if none starts there. */
size_t jinja_skip_exponent(jinja_text text, size_t offset);

/* An integer or a float, or undefined unless the whole text is a decimal number. */
jinja_value jinja_parse_number(jinja *j, jinja_text text);

void jinja_append_number(jinja *j, jinja_text *text, jinja_value number);

#endif
