/* Finds keywords as whole words, whatever their case, width or spacing. */
#ifndef TAKT_TASKS_KEYWORDS_H
#define TAKT_TASKS_KEYWORDS_H

#include "base/common.h"

/* A few letters are longer in lower case. */
static inline size_t takt_folded_bytes(size_t text_bytes) {
    return text_bytes + text_bytes / 2 + 1;
}

/* Writes the form in which valid UTF-8 is compared, as a string. */
void takt_fold(takt_text text, char *folded);

/* Both are folded, and the keyword is not empty. */
bool takt_has_keyword(takt_text text, const char *keyword);

#endif
