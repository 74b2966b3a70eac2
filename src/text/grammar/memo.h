/* Remembers what has been compiled, by any bytes that identify it. */
#ifndef TAKT_TEXT_GRAMMAR_MEMO_H
#define TAKT_TEXT_GRAMMAR_MEMO_H

#include "text/grammar/builder.h"

typedef enum takt_memo_topic {
    TAKT_MEMO_KEYWORDS,
    TAKT_MEMO_VALUE,
    TAKT_MEMO_ALTERNATIVES,
    TAKT_MEMO_PATTERN,
    TAKT_MEMO_FORMAT,
} takt_memo_topic;

typedef struct takt_memo_entry {
    struct takt_memo_entry *next;
    takt_memo_topic topic;
    takt_text key;
    void *value; /* NULL in a new entry. */
} takt_memo_entry;

typedef struct takt_memo {
    takt_memo_entry *buckets[1024];
} takt_memo;

/* Finds an entry, or adds it in the builder's scratch. */
takt_status takt_memo_find(takt_builder *builder, takt_memo *memo, takt_memo_topic topic,
                           takt_text key, takt_memo_entry **out);

#endif
