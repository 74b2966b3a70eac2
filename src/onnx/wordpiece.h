/* BERT's tokenizer: each word is cut into the longest known pieces, from the left. */
#ifndef TAKT_ONNX_WORDPIECE_H
#define TAKT_ONNX_WORDPIECE_H

#include "text/bpe.h"
#include "text/vocabulary.h"

/* Once built it is never written to. */
typedef struct takt_wordpiece takt_wordpiece;

/* `root` is tokenizer.json, whose tokens the vocabulary has. The result lives in the arena. */
takt_status takt_wordpiece_build(takt_vocabulary *vocabulary, const json_t *root, takt_arena *arena,
                                 takt_wordpiece **out, takt_error *error);

/* Appends the tokens of valid UTF-8, between the model's markers. No text becomes a special token.
 * False if memory is short. */
bool takt_wordpiece_encode(const takt_wordpiece *wordpiece, takt_text text, takt_arena *scratch,
                           takt_token_list *list);

#endif
