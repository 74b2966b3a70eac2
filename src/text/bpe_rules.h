/* What a tokenizer does to a text, apart from its tokens and merges. */
#ifndef TAKT_TEXT_BPE_RULES_H
#define TAKT_TEXT_BPE_RULES_H

#include "base/common.h"

/* U+2581, which SentencePiece writes for a space. */
#define TAKT_SPACE_MARK "\xE2\x96\x81"
enum { TAKT_SPACE_MARK_BYTES = 3 };

/* Which stretches of text between added tokens get a leading space, if they have none. */
enum { TAKT_LEAD_NEVER, TAKT_LEAD_FIRST, TAKT_LEAD_ALWAYS };

/* Stored in the tables as it is, so every member is one byte and there is no padding. */
typedef struct takt_bpe_rules {
    /* Normalising. */
    bool nfc;
    bool prepend_mark; /* Before every stretch, whatever it starts with. */
    bool mark_spaces;

    /* Cutting into pieces. */
    bool byte_level;      /* Otherwise SentencePiece-style: a piece starts as characters. */
    uint8_t splitter;     /* Byte-level only: a row of takt_splitters. */
    uint8_t lead;         /* A TAKT_LEAD value. */
    bool split_at_spaces; /* SentencePiece-style only. */

    /* Merging. */
    bool whole_pieces;  /* A piece that is already a token skips merging. */
    bool scored;        /* Any pair that spells a token merges, best score first. */
    bool byte_fallback; /* A character with no token becomes byte tokens. */
    bool fuse_unknown;  /* A run of unknown characters becomes one token. */
} takt_bpe_rules;

/* A token's flags. */
enum {
    TAKT_TOKEN_IN_MODEL = 1 << 0, /* Known to the merging stage. */
    TAKT_TOKEN_ADDED = 1 << 1,    /* Found by its spelling, before any merging. */
    TAKT_TOKEN_CONTROL = 1 << 2,
    TAKT_TOKEN_ENDS_TURN = 1 << 3,
    /* How an added token is found. */
    TAKT_TOKEN_NORMALIZED = 1 << 4,  /* In the normalised text, not in the original. */
    TAKT_TOKEN_STRIP_LEFT = 1 << 5,  /* With the white space before it. */
    TAKT_TOKEN_STRIP_RIGHT = 1 << 6, /* With the white space after it. */
    TAKT_TOKEN_WHOLE_WORD = 1 << 7,  /* Only where it touches no word. */
};

/* The tokens that a chat template may name. */
typedef enum takt_role {
    TAKT_ROLE_BOS,
    TAKT_ROLE_EOS,
    TAKT_ROLE_PAD,
    TAKT_ROLE_UNK,
    TAKT_ROLE_COUNT
} takt_role;

/* Each is TAKT_NO_TOKEN if the tokenizer has no such thing. */
typedef struct takt_bpe_markers {
    takt_token start;
    takt_token end;
    takt_token unknown; /* For a character that has no token. Without one it is dropped. */
} takt_bpe_markers;

#endif
