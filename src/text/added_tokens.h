/* Finds added tokens in a text by their spelling: the leftmost, and of those the longest. */
#ifndef TAKT_TEXT_ADDED_TOKENS_H
#define TAKT_TEXT_ADDED_TOKENS_H

#include "text/bpe_tables.h"
#include "text/marked_text.h"

/* Start one with its tables, its pass and a text of valid UTF-8, and the rest zeroed. */
typedef struct takt_added_search {
    const takt_bpe_tables *tables;
    takt_pass pass;
    takt_marked_text text;
    size_t searched_bytes;
    size_t taken_bytes; /* Ahead of the search after a token that took the spaces behind it. */
} takt_added_search;

/* Gives the next token and the text before it, which may be empty. At the end it gives
 * TAKT_NO_TOKEN and the rest of the text. */
takt_token takt_added_next(takt_added_search *search, takt_marked_text *before);

#endif
