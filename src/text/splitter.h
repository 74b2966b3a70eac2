/* The patterns that cut a text into pieces for byte-level BPE. Only these run: a pattern from a
 * file could mean something else to PCRE2 than to Oniguruma, or take any amount of time. */
#ifndef TAKT_TEXT_SPLITTER_H
#define TAKT_TEXT_SPLITTER_H

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/memory.h"

typedef struct takt_splitter {
    const char *gguf_names[4]; /* The first is the one that we write. */
    const char *json_pattern;  /* As a Split in tokenizer.json spells it, or NULL. */
    const char *pattern;       /* For PCRE2. It matches at every character. */
    /* What the GGUF name also implies. */
    bool nfc;
    bool whole_pieces;
    bool start_marker;
} takt_splitter;

enum {
    TAKT_SPLITTER_GPT2,
    TAKT_SPLITTER_SMOLLM,
    TAKT_SPLITTER_LLAMA3,
    TAKT_SPLITTER_QWEN2,
    TAKT_SPLITTER_QWEN35,
    TAKT_SPLITTER_COUNT
};

extern const takt_splitter takt_splitters[TAKT_SPLITTER_COUNT];

/* The most that compiling takes: from the arena, and as machine code, which PCRE2 maps itself. */
enum { TAKT_SPLITTER_COMPILE_BYTES = 320 * 1024 };

/* Makes PCRE2 allocate in the arena. NULL if that is full. */
pcre2_general_context *takt_pcre2_memory(takt_arena *arena);

/* The result is freed with pcre2_code_free(), before the arena is released. NULL if memory is
 * short. */
pcre2_code *takt_splitter_compile(const takt_splitter *splitter, takt_arena *arena);

/* One thread's use of a compiled pattern. It lives in an arena, and needs no freeing. */
typedef struct takt_split_state {
    const pcre2_code *code;
    pcre2_match_data *match;
    pcre2_match_context *context;
} takt_split_state;

bool takt_split_begin(takt_split_state *state, const pcre2_code *code, takt_arena *arena);

/* Finds the end of the piece that starts at `start` in valid UTF-8. False if memory is short. */
bool takt_split_next(takt_split_state *state, takt_text text, size_t start, size_t *end);

#endif
