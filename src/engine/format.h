/* Holds a request's tokens to its format, and keeps the compiled formats that a model has seen. */
#ifndef TAKT_ENGINE_FORMAT_H
#define TAKT_ENGINE_FORMAT_H

#include "engine/answer.h"
#include "text/grammar/grammar.h"

/* The model's vocabulary, as formats need it. */
typedef struct takt_format_tokens {
    const takt_bpe *bpe;
    takt_token_index *index;
    takt_token ends[TAKT_MOST_END_TOKENS];
    size_t end_count;
    /* Each may be TAKT_NO_TOKEN. */
    takt_token think;
    takt_token think_end;
    takt_token blank_line;
} takt_format_tokens;

typedef struct takt_compiled_format {
    takt_format format;
    takt_text source;
    takt_grammar *grammar;
    const takt_format_tokens *tokens;
    atomic_size_t holders;
    takt_arena arena; /* This struct lives in it too. */
    struct takt_compiled_format *older;
} takt_compiled_format;

/* Under the model's submit mutex. */
typedef struct takt_format_cache {
    takt_budget *budget;
    takt_arena arena;
    takt_format_tokens tokens;
    takt_compiled_format *newest;
} takt_format_cache;

/* Finds the format or compiles it. The caller becomes one of its holders. */
takt_status takt_format_hold(takt_format_cache *cache, takt_format format, takt_text source,
                             takt_compiled_format **out, takt_error *error);
void takt_format_cache_close(takt_format_cache *cache);

/* From any thread. Does nothing to NULL. */
static inline void takt_format_let_go(takt_compiled_format *format) {
    if (format)
        atomic_fetch_sub(&format->holders, 1);
}

/* A model may think freely first. The format is for what follows. */
typedef enum takt_format_phase {
    TAKT_PHASE_MAY_THINK,
    TAKT_PHASE_THINKING,
    TAKT_PHASE_HAS_THOUGHT,
    TAKT_PHASE_FORMAT
} takt_format_phase;

/* How far an answer has come in its format. Only the engine thread moves one. */
typedef struct takt_format_cursor {
    const takt_compiled_format *format; /* NULL for free text. */
    takt_format_phase phase;
    takt_grammar_state state;
} takt_format_cursor;

void takt_format_begin(takt_format_cursor *cursor, const takt_compiled_format *format,
                       takt_answer_part part);

/* False, with the cursor unchanged, if the format does not allow the token. */
bool takt_format_advance(takt_format_cursor *cursor, takt_token token);

bool takt_format_is_complete(const takt_format_cursor *cursor);

/* These two are only for a cursor with a format. The mask has a bit for each of `vocabulary`. */
void takt_format_mask(const takt_format_cursor *cursor, size_t vocabulary, uint64_t *mask);
size_t takt_format_forced(const takt_format_cursor *cursor, char *bytes, size_t capacity);

#endif
