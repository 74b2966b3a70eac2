#include "classic/vocabulary.h"

#include "classic/ngrams.h"
#include "kernels/scalar_math.h"

bool takt_ngram_vocabulary_index(takt_ngram_vocabulary *vocabulary, takt_arena *arena) {
    unsigned bits = 1;
    while (((size_t)1 << bits) < vocabulary->count)
        bits++;
    const size_t bucket_count = (size_t)1 << bits;
    uint32_t *starts = takt_arena_alloc(arena, bucket_count + 1, sizeof *starts);
    if (!starts)
        return false;

    vocabulary->bucket_starts = starts;
    vocabulary->bucket_shift = 64 - bits;
    for (size_t i = 0; i < vocabulary->count; i++)
        starts[(vocabulary->keys[i] >> vocabulary->bucket_shift) + 1]++;
    for (size_t bucket = 0; bucket < bucket_count; bucket++)
        starts[bucket + 1] += starts[bucket];
    return true;
}

/* A bucket holds about one key. Bisection keeps this quick for a file that crowds them into one. */
static bool find_feature(const takt_ngram_vocabulary *vocabulary, uint64_t key, uint32_t *feature) {
    const uint32_t *bucket = vocabulary->bucket_starts + (key >> vocabulary->bucket_shift);
    uint32_t low = bucket[0];
    uint32_t high = bucket[1];
    while (low < high) {
        *feature = low + (high - low) / 2;
        if (vocabulary->keys[*feature] == key)
            return true;
        if (vocabulary->keys[*feature] < key)
            low = *feature + 1;
        else
            high = *feature;
    }
    return false;
}

typedef struct tally {
    const takt_ngram_vocabulary *vocabulary;
    uint32_t *occurrences; /* By feature. All zero between texts. */
    takt_term *terms;
    size_t term_count;
    size_t unknown_count;
} tally;

static tally lay_out(const takt_ngram_vocabulary *vocabulary, size_t text_bytes,
                     takt_layout *layout) {
    const size_t most_terms = takt_min(vocabulary->count, takt_most_ngrams(text_bytes));
    tally t = {.vocabulary = vocabulary};
    t.occurrences = takt_layout_take(layout, vocabulary->count, sizeof *t.occurrences);
    t.terms = takt_layout_take(layout, most_terms, sizeof *t.terms);
    return t;
}

size_t takt_vector_scratch_bytes(const takt_ngram_vocabulary *vocabulary, size_t text_bytes) {
    takt_layout layout = {0};
    lay_out(vocabulary, text_bytes, &layout);
    return layout.bytes;
}

static void count_ngram(void *user, const takt_ngram *ngram) {
    tally *t = user;
    uint32_t feature = 0;
    if (!find_feature(t->vocabulary, ngram->key, &feature))
        t->unknown_count++;
    else if (t->occurrences[feature]++ == 0)
        t->terms[t->term_count++] = (takt_term){.feature = feature, .words = ngram->words};
}

takt_text_vector takt_vectorize(const takt_ngram_vocabulary *vocabulary, takt_text text,
                                void *scratch) {
    tally t = lay_out(vocabulary, text.size, &(takt_layout){.base = scratch});
    takt_visit_ngrams(text, count_ngram, &t);
    if (t.term_count == 0)
        return (takt_text_vector){0};

    double squares = 0;
    for (takt_term *term = t.terms; term < t.terms + t.term_count; term++) {
        const uint32_t occurrences = t.occurrences[term->feature];
        t.occurrences[term->feature] = 0;
        const float frequency = occurrences == 1 ? 1 : 1 + (float)takt_log(occurrences);
        term->value = frequency * vocabulary->rarities[term->feature];
        squares += (double)term->value * term->value;
    }

    /* Unlike the C library's other functions, sqrt() has its rounding fixed by IEEE 754. */
    const float length = (float)sqrt(squares);
    for (size_t i = 0; i < t.term_count; i++)
        t.terms[i].value /= length;

    const double unknown = vocabulary->unknown_rarity;
    const double all_squares = squares + (double)t.unknown_count * unknown * unknown;
    return (takt_text_vector){t.terms, t.term_count, (float)sqrt(squares / all_squares)};
}
