/* The block of tables: a header, then arrays whose places follow from the header's counts. */
#ifndef TAKT_TEXT_BPE_TABLES_H
#define TAKT_TEXT_BPE_TABLES_H

#include "base/limits.h"
#include "text/bpe_rules.h"
#include "text/string_table.h"

/* Raise it whenever an older block would be misread. */
enum { TAKT_BPE_TABLES_VERSION = 1 };

enum { TAKT_BYTE_VALUES = 256 };

/* Added tokens are found in two passes. */
typedef enum takt_pass { TAKT_PASS_ORIGINAL, TAKT_PASS_NORMALIZED, TAKT_PASS_COUNT } takt_pass;

/* The notes are the spelling for each role, then the chat template. An empty one is absent. */
enum { TAKT_NOTE_TEMPLATE = TAKT_ROLE_COUNT, TAKT_NOTE_COUNT };

typedef struct takt_bpe_counts {
    takt_string_counts tokens;
    takt_string_counts added[TAKT_PASS_COUNT];
    takt_string_counts notes;
    uint32_t merges;
} takt_bpe_counts;

typedef struct takt_bpe_header {
    uint32_t version;
    takt_bpe_counts counts;
    uint32_t longest_token_bytes;
    takt_bpe_markers markers;
    /* A byte's own token if byte-level, and otherwise its fallback. May be TAKT_NO_TOKEN. */
    takt_token byte_tokens[TAKT_BYTE_VALUES];
    /* The bytes that some merge can join to a following space. */
    bool joins_space[TAKT_BYTE_VALUES];
    takt_bpe_rules rules;
    /* Follows the start marker, as in Whisper. Older blocks have zeros here, as padding. */
    bool has_second_start;
    takt_token second_start;
} takt_bpe_header;

/* Rules out most places and sizes before any spelling is looked up. */
typedef struct takt_added_filter {
    uint16_t longest_by_first_byte[TAKT_BYTE_VALUES];
    bool has_size[TAKT_MAX_ADDED_TOKEN_BYTES + 1];
} takt_added_filter;

typedef struct takt_added_table {
    takt_string_table spellings;
    takt_token *tokens; /* One for each spelling. */
    takt_added_filter *filter;
} takt_added_table;

/* One of a left token's merges. */
typedef struct takt_merge {
    uint64_t right : 20;
    uint64_t merged : 20;
    uint64_t rank : 24; /* The lowest merges first. */
} takt_merge;

_Static_assert(TAKT_MAX_VOCABULARY <= 1 << 20 && TAKT_MAX_MERGES <= 1 << 24, "a merge fits");

typedef struct takt_bpe_tables {
    takt_bpe_header *header;
    takt_string_table texts; /* Decoded. The index holds the tokens that merging knows. */
    uint8_t *flags;
    /* For each token, its own rank if the vocabulary is scored, and otherwise where its merges
     * start. Those are sorted by their right token, and end where the next token's start. */
    union {
        uint32_t *ranks;
        uint32_t *first_merges;
    };
    takt_merge *merges;
    takt_added_table added[TAKT_PASS_COUNT];
    takt_string_table notes;
} takt_bpe_tables;

/* Places the tables at `base`, which may be NULL, and returns the size of the block. */
size_t takt_bpe_tables_lay_out(takt_bpe_tables *tables, void *base, const takt_bpe_counts *counts);

/* The same for a finished block. False if its version or its size is wrong. */
bool takt_bpe_tables_place(takt_bpe_tables *tables, takt_text block);

/* Reads a block through. One that passes may give wrong tokens, but is safe to use. */
bool takt_bpe_tables_are_sound(takt_text block);

/* The token with this text, or TAKT_NO_TOKEN. Never a control token. */
takt_token takt_bpe_tables_find(const takt_bpe_tables *tables, takt_text text);

/* NULL if the two have no listed merge. */
const takt_merge *takt_bpe_tables_find_merge(const takt_bpe_tables *tables, takt_token left,
                                             takt_token right);

#endif
