/* Turns tokens' bytes into pieces of text that are safe to show: whole UTF-8, with no part of a
 * stop string. Bytes that can never be UTF-8 become U+FFFD. */
#ifndef TAKT_ENGINE_ANSWER_TEXT_H
#define TAKT_ENGINE_ANSWER_TEXT_H

#include "base/common.h"
#include "base/limits.h"

typedef struct takt_answer_text {
    const takt_text *stops; /* Valid UTF-8, and not empty. */
    size_t stop_count;
    bool stopped;

    uint8_t character[4]; /* The bytes so far of an unfinished one. */
    size_t character_size;
    char held[TAKT_MAX_STOP_BYTES]; /* Text that may be the start of a stop string. */
    size_t held_size;
} takt_answer_text;

/* The room that a piece needs, with its NUL. A bad byte grows to three. */
#define TAKT_ANSWER_PIECE_BYTES(token_bytes) (TAKT_MAX_STOP_BYTES + 3 * ((token_bytes) + 1) + 1)

/* Each writes the next piece and returns its size. The second ends the answer. */
size_t takt_answer_text_add(takt_answer_text *answer, takt_text bytes, char *piece);
size_t takt_answer_text_flush(takt_answer_text *answer, char *piece);

#endif
