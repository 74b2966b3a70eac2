/* A set of fixed texts: choices, the values of an enum, an object's keys or the starts of calls.
 * They are sorted, so those that share a prefix lie together and serve as a trie. */
#ifndef TAKT_TEXT_GRAMMAR_LITERALS_H
#define TAKT_TEXT_GRAMMAR_LITERALS_H

#include "text/grammar/builder.h"
#include "text/grammar/state.h"

typedef struct takt_literal {
    const char *bytes;
    uint16_t size;
    uint16_t place; /* In the list as it was given. */
} takt_literal;

typedef struct takt_literals {
    const takt_literal *sorted;
    size_t count;
} takt_literals;

takt_status takt_literals_build(takt_builder *builder, const takt_text *texts, size_t count,
                                takt_literals *out);

static inline takt_literal_cursor takt_literals_begin(const takt_literals *literals) {
    return (takt_literal_cursor){.end = (uint16_t)literals->count};
}

/* False if no literal goes on with this byte. */
bool takt_literals_step(const takt_literals *literals, takt_literal_cursor *cursor, uint8_t byte);

/* Whether the first literal under the cursor has been read to its end. */
static inline bool takt_literals_complete(const takt_literals *literals,
                                          takt_literal_cursor cursor) {
    return cursor.first < cursor.end && literals->sorted[cursor.first].size == cursor.offset;
}

/* The byte with which every literal under the cursor goes on, or -1. */
int takt_literals_only_byte(const takt_literals *literals, takt_literal_cursor cursor);

#endif
