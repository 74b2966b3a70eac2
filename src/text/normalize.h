/* A tokenizer's normaliser: NFC, and SentencePiece's marks for spaces. */
#ifndef TAKT_TEXT_NORMALIZE_H
#define TAKT_TEXT_NORMALIZE_H

#include "text/bpe_rules.h"
#include "text/marked_text.h"
#include "text/scratch_buffer.h"

/* Start one with its rules and its arena, and the rest zeroed. */
typedef struct takt_normalizer {
    const takt_bpe_rules *rules;
    takt_arena *arena;
    takt_scratch_buffer characters;
    takt_scratch_buffer result;
} takt_normalizer;

/* `text` is valid UTF-8. The result is `text` itself if nothing changes, and is otherwise valid
 * until the next call. A changed byte is trusted only if all that it came from was. False if
 * memory is short. */
bool takt_normalize(takt_normalizer *normalizer, takt_marked_text text, takt_marked_text *result);

/* Copies a text with each space mark turned into a space, and returns its new size. */
size_t takt_unmark_spaces(takt_text text, char *out);

#endif
