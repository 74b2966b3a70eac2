#ifndef TAKT_TEXT_MARKED_TEXT_H
#define TAKT_TEXT_MARKED_TEXT_H

#include "base/common.h"

/* Text that remembers who wrote each byte. A control token is recognised only where every byte of
 * its spelling is trusted: written by the chat template, not by a user. */
typedef struct takt_marked_text {
    const char *bytes;
    const bool *trusted; /* One for each byte, or NULL if all are as `all_trusted` says. */
    bool all_trusted;
    size_t size;
} takt_marked_text;

static inline bool takt_is_trusted(takt_marked_text text, size_t start, size_t end) {
    return text.trusted ? !memchr(text.trusted + start, false, end - start) : text.all_trusted;
}

#endif
