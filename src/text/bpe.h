/* A model's tokenizer: byte-level or SentencePiece-style BPE over one flat block of tables. The
 * block holds no pointers, so the packed cache stores it and later loads use it where it lies. */
#ifndef TAKT_TEXT_BPE_H
#define TAKT_TEXT_BPE_H

#include "formats/gguf_writer.h"
#include "formats/source.h"
#include "text/chat_template.h"

/* Upper bounds for the plan, found in constant memory and without building anything. */
typedef struct takt_bpe_cost {
    size_t table_bytes; /* The block of tables. */
    size_t open_bytes;  /* What takt_bpe_open() adds, compiled patterns included. */
    size_t build_bytes; /* The peak of takt_bpe_build(), the block included. */
} takt_bpe_cost;

takt_status takt_bpe_measure(const takt_source *source, takt_bpe_cost *cost, takt_error *error);

/* Reads the vocabulary, the chat template and the end-of-turn tokens. Only the block stays in
 * `arena`; the rest is charged to the arena's budget and given back before this returns. */
takt_status takt_bpe_build(const takt_source *source, takt_arena *arena, takt_text *tables,
                           takt_error *error);

/* Writes the tokenizer.* values of a Hugging Face folder as llama.cpp expects them, with the
 * token list padded to `vocabulary_tokens`. */
takt_status takt_bpe_write_gguf(const takt_source *source, size_t vocabulary_tokens,
                                takt_budget *budget, takt_gguf_writer *writer, takt_error *error);

/* Once open it is never written to, so threads may share it. */
typedef struct takt_bpe takt_bpe;

/* `tables` is aligned to 16 bytes and outlives the tokenizer. It has just been built, or has passed
 * takt_bpe_tables_are_sound(). */
takt_status takt_bpe_open(takt_text tables, takt_arena *arena, takt_bpe **out, takt_error *error);
void takt_bpe_close(takt_bpe *bpe);

/* Holds the first `capacity` tokens, and counts them all. */
typedef struct takt_token_list {
    takt_token *tokens;
    size_t capacity;
    size_t count;
} takt_token_list;

/* Appends the text's tokens, between the model's start and end markers if `add_markers`. */
takt_status takt_bpe_encode(const takt_bpe *bpe, takt_marked_text text, bool add_markers,
                            takt_arena *scratch, takt_token_list *list, takt_error *error);

size_t takt_bpe_token_count(const takt_bpe *bpe);
size_t takt_bpe_longest_token_bytes(const takt_bpe *bpe);

/* The added token, control or not, that has this spelling, or TAKT_NO_TOKEN. One that is found in
 * normalised text goes by its normalised spelling. */
takt_token takt_bpe_find_added(const takt_bpe *bpe, takt_text spelling);

/* The next four take any id: one outside the vocabulary is empty, and of no kind. */
takt_text takt_bpe_token_text(const takt_bpe *bpe, takt_token token);
/* Learnt from text, and not added later. */
bool takt_bpe_is_ordinary(const takt_bpe *bpe, takt_token token);
bool takt_bpe_is_control(const takt_bpe *bpe, takt_token token);
bool takt_bpe_ends_turn(const takt_bpe *bpe, takt_token token);

enum { TAKT_MOST_END_TOKENS = 16 };

/* Writes the tokens that end a turn, up to that many, and returns their number. */
size_t takt_bpe_end_tokens(const takt_bpe *bpe, takt_token *ends);

/* True if encoding puts a space before a text, which decoding a new text should drop again. */
bool takt_bpe_adds_leading_space(const takt_bpe *bpe);

/* NULL if the model has none. */
const takt_chat_template *takt_bpe_chat_template(const takt_bpe *bpe);

#endif
