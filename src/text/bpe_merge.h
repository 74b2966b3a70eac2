/* Byte-pair encoding proper: turns one piece of a text into tokens. */
#ifndef TAKT_TEXT_BPE_MERGE_H
#define TAKT_TEXT_BPE_MERGE_H

#include "text/bpe.h"
#include "text/bpe_tables.h"
#include "text/scratch_buffer.h"

static inline void takt_token_list_append(takt_token_list *list, takt_token token) {
    if (list->count < list->capacity)
        list->tokens[list->count] = token;
    list->count++;
}

/* Appends the tokens of a piece that is not empty, in O(n log n) time and with 32 bytes of the
 * buffer for each of its bytes. False if memory is short. */
bool takt_bpe_merge(const takt_bpe_tables *tables, takt_text piece, takt_scratch_buffer *buffer,
                    takt_arena *arena, takt_token_list *list);

#endif
