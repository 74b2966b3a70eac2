/* The values of the `format` keyword. Each pattern is a part of its standard, with the rare forms
 * left out, so that whatever it matches passes any validator. */
#ifndef TAKT_TEXT_GRAMMAR_STRING_FORMATS_H
#define TAKT_TEXT_GRAMMAR_STRING_FORMATS_H

#include "base/common.h"

typedef struct takt_string_format {
    const char *name;
    const char *pattern;      /* For the whole string; NULL if the format is only an annotation. */
    uint32_t most_characters; /* 0 if the pattern says it all. */
} takt_string_format;

/* NULL if it is unknown. */
const takt_string_format *takt_string_format_named(takt_text name);

#endif
