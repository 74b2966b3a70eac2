/* How a vocabulary is arranged for masks. */
#ifndef TAKT_TEXT_GRAMMAR_TOKEN_INDEX_H
#define TAKT_TEXT_GRAMMAR_TOKEN_INDEX_H

#include "text/grammar/char_group.h"
#include "text/grammar/grammar.h"

/* A token's length in characters counts one that it only begins. It is TAKT_IRREGULAR if the token
 * is longer than that, or is not the start of valid UTF-8. */
enum { TAKT_LENGTH_BITS = 8, TAKT_IRREGULAR = (1 << TAKT_LENGTH_BITS) - 1 };

/* Tokens in the order of their bytes are a trie in disguise. Each shares some bytes with the one
 * before it, and starts a branch at the first byte that it does not share. */
typedef struct takt_trie_entry {
    uint32_t token : 20;
    uint32_t shared_bytes : 10;
    uint32_t own_bytes : 2; /* 0 if it repeats the token before it, 1, or 2 for more. */
    uint32_t branch_end : 24;
    uint32_t first_own_byte : 8;
    takt_groups branch_groups; /* Of all the tokens in the branch. */
    uint8_t branch_length;     /* Of the longest. */
} takt_trie_entry;

typedef struct takt_trie {
    takt_trie_entry *entries;
    size_t count;
    size_t longest_bytes;
} takt_trie;

enum { TAKT_KEPT_MASKS = 32 };

typedef struct takt_kept_mask {
    uint64_t key[2];
    uint64_t last_used; /* 0 if it is empty. */
    uint64_t *mask;
} takt_kept_mask;

struct takt_token_index {
    const takt_bpe *bpe;
    size_t mask_words;
    takt_trie all;
    /* The tokens that can go on from inside a JSON string and are not just plain text. Most have a
     * quote or a backslash. */
    takt_trie quoting;

    /* Masks: of the tokens that draw on each group, and that have each bit set in their length. */
    uint64_t *with_group[TAKT_GROUP_COUNT];
    uint64_t *with_length_bit[TAKT_LENGTH_BITS];

    /* Room for one walk: the readings after each byte of a token, and their frames. */
    takt_readings *path;
    takt_frame *frames;

    takt_kept_mask kept[TAKT_KEPT_MASKS];
    uint64_t clock;
};

static inline void takt_mask_set(uint64_t *mask, size_t token) {
    mask[token / 64] |= (uint64_t)1 << token % 64;
}

#endif
