/* Holds an answer to a format. A grammar reads bytes, and says which tokens may come next.
 *
 * It is sound: whatever it lets end is valid. And it has no dead ends: whatever it has accepted can
 * still be completed. Only compiling and indexing allocate. */
#ifndef TAKT_TEXT_GRAMMAR_GRAMMAR_H
#define TAKT_TEXT_GRAMMAR_GRAMMAR_H

#include "text/bpe.h"
#include "text/grammar/state.h"

/* ---- Bytes ---- */

/* Once compiled it is never written to, so threads may share it. */
typedef struct takt_grammar takt_grammar;

/* The grammar lives in `arena`; scratch is charged to its budget and given back. A source that is
 * wrong or impossible gives TAKT_ERR_ARGUMENT, one that needs what takt lacks TAKT_ERR_UNSUPPORTED,
 * and one that is too large TAKT_ERR_LIMIT. The message names the keyword and its place. */
takt_status takt_grammar_compile(takt_format format, takt_text source, takt_arena *arena,
                                 takt_grammar **out, takt_error *error);

void takt_grammar_begin(const takt_grammar *grammar, takt_grammar_state *state);

/* False, with the state unchanged, if the text cannot go on with these bytes. */
bool takt_grammar_accept(const takt_grammar *grammar, takt_grammar_state *state, takt_text bytes);

bool takt_grammar_may_end(const takt_grammar *grammar, const takt_grammar_state *state);
bool takt_grammar_must_end(const takt_grammar *grammar, const takt_grammar_state *state);

/* Writes the bytes that have to come next, up to `capacity`, and returns their number. */
size_t takt_grammar_forced(const takt_grammar *grammar, const takt_grammar_state *state,
                           char *bytes, size_t capacity);

/* ---- Tokens ---- */

/* A vocabulary, arranged for masks. It leaves out control tokens, those that end a turn and those
 * with no text. Built on any thread, and then used by one. The tokenizer outlives it. */
typedef struct takt_token_index takt_token_index;

/* Refuses a vocabulary that cannot spell each byte of UTF-8 on its own, but for rare control
 * characters and planes 4 to 16. A mask is empty if the source insists on one that is missing. */
takt_status takt_token_index_build(const takt_bpe *bpe, takt_arena *arena, takt_token_index **out,
                                   takt_error *error);

/* The longest token that the text starts with, or TAKT_NO_TOKEN. */
takt_token takt_token_index_longest(const takt_token_index *index, takt_text text);

/* Token t is bit t % 64 of word t / 64. */
static inline size_t takt_mask_words(size_t token_count) {
    return takt_divide_up(token_count, 64);
}

/* Writes the whole mask of the index's tokens that takt_grammar_accept() would take. If that
 * is past the limit on work, it leaves out some that are longer than one byte. */
void takt_grammar_mask(const takt_grammar *grammar, const takt_grammar_state *state,
                       takt_token_index *index, uint64_t *mask);

#endif
