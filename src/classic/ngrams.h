/* Cuts a text into n-grams: its words, its pairs of words, and the runs of characters inside each
 * word. A Chinese character counts as a word, so no segmenter is needed. Letter case and
 * compatibility forms, such as full-width letters, are folded away.
 *
 * Classifier files hold these keys, so any change to them is a new version of the file. */
#ifndef TAKT_CLASSIC_NGRAMS_H
#define TAKT_CLASSIC_NGRAMS_H

#include "base/common.h"

typedef struct takt_ngram {
    uint64_t key;    /* A hash, uniform in its high bits. */
    takt_text words; /* The word or words of the text that it came from. */
} takt_ngram;

typedef void (*takt_ngram_fn)(void *user, const takt_ngram *ngram);

/* Visits each in turn, in constant memory. Bytes that are not UTF-8 count as spaces. */
void takt_visit_ngrams(takt_text text, takt_ngram_fn visit, void *user);

/* False for spaces, and for what folds to nothing, such as a zero-width space. */
bool takt_has_ngrams(takt_text text);

/* No text of this size has more. */
size_t takt_most_ngrams(size_t text_bytes);

#endif
