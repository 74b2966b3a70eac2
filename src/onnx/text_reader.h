/* An encoder's tokenizer: BERT's WordPiece, or BPE as RoBERTa has it. */
#ifndef TAKT_ONNX_TEXT_READER_H
#define TAKT_ONNX_TEXT_READER_H

#include "onnx/wordpiece.h"

/* One of the two is NULL. */
typedef struct takt_text_reader {
    takt_wordpiece *wordpiece;
    takt_bpe *bpe;
} takt_text_reader;

/* Reads FOLDER/tokenizer.json into the arena. Close the reader whether or not this succeeds. */
takt_status takt_text_reader_open(takt_text_reader *reader, const char *folder, takt_arena *arena,
                                  takt_error *error);
void takt_text_reader_close(takt_text_reader *reader);

/* The most that a text of this size takes from `scratch`. */
size_t takt_text_reader_scratch_bytes(size_t text_bytes);

/* Appends a text's tokens between the model's markers. The file's padding and truncation are not
 * applied, and no text becomes a special token. */
takt_status takt_text_reader_encode(const takt_text_reader *reader, takt_text text,
                                    takt_arena *scratch, takt_token_list *list, takt_error *error);

#endif
