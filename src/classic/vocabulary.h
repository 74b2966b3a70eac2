/* The n-grams that a classifier knows, which are its features, and a text's TF-IDF vector over
 * them. Training and prediction share this, so that they cannot disagree. */
#ifndef TAKT_CLASSIC_VOCABULARY_H
#define TAKT_CLASSIC_VOCABULARY_H

#include "base/memory.h"

typedef struct takt_ngram_vocabulary {
    size_t count;
    const uint64_t *keys;  /* Ascending. A feature is a place in this list. */
    const float *rarities; /* Inverse document frequencies. */
    float unknown_rarity;  /* Of an n-gram that is not here. */

    /* Where the keys that share their high bits begin. */
    const uint32_t *bucket_starts;
    unsigned bucket_shift;
} takt_ngram_vocabulary;

/* Makes the buckets from the keys. False if the arena refuses. */
bool takt_ngram_vocabulary_index(takt_ngram_vocabulary *vocabulary, takt_arena *arena);

typedef struct takt_term {
    uint32_t feature;
    float value;
    takt_text words; /* Where the text first has it. */
} takt_term;

typedef struct takt_text_vector {
    const takt_term *terms; /* In the order of the text. Their squares add up to 1. */
    size_t count;
    float known_share; /* The length that these would have in a vector of all the n-grams. */
} takt_text_vector;

size_t takt_vector_scratch_bytes(const takt_ngram_vocabulary *vocabulary, size_t text_bytes);

/* `scratch` was zeroed before its first use, and holds the result until its next. */
takt_text_vector takt_vectorize(const takt_ngram_vocabulary *vocabulary, takt_text text,
                                void *scratch);

#endif
