/* Values as text. Every byte keeps the trust of what it was made from. */
#ifndef TAKT_TEXT_JINJA_PRINT_H
#define TAKT_TEXT_JINJA_PRINT_H

#include "text/jinja/value.h"

/* Python's str(). */
jinja_text jinja_print(jinja *j, jinja_value value);
jinja_text jinja_join(jinja *j, jinja_items items, jinja_text separator);

/* The options of Python's json.dumps(). */
typedef struct jinja_json_style {
    bool ascii_only;
    bool sorted_keys;
    bool indented;
    jinja_text indent;
    bool own_separators;
    jinja_text item_separator;
    jinja_text key_separator;
} jinja_json_style;

jinja_text jinja_print_json(jinja *j, jinja_value value, const jinja_json_style *style);

/* Escaped for HTML, unless it is markup already. */
jinja_text jinja_print_html(jinja *j, jinja_value value);

/* `format % arguments`, with %s, %d and %%. */
jinja_text jinja_format_percent(jinja *j, jinja_text format, jinja_items arguments);
/* str.format(), with {}, {0} and {name}. `named` is a dict. */
jinja_text jinja_format_braces(jinja *j, jinja_text format, jinja_items positional,
                               jinja_value named);

#endif
