/* A classifier's insides, for training to fill in and to write. */
#ifndef TAKT_CLASSIC_LINEAR_MODEL_H
#define TAKT_CLASSIC_LINEAR_MODEL_H

#include "classic/classifier.h"
#include "classic/vocabulary.h"

struct takt_classifier {
    takt_classifier_info info;
    takt_ngram_vocabulary vocabulary;
    const int16_t *weights; /* [feature][label], in units of `weight_unit`. */
    float weight_unit;
    const float *biases; /* By label. */
    float sharpness;     /* The inverse of the temperature that makes probabilities of scores. */
};

/* Fills in a score for each label, and returns the label with the highest: the first of equals. */
size_t takt_classifier_score(const takt_classifier *classifier, const takt_text_vector *vector,
                             float *scores);

/* The softmax of the scores times `sharpness`, at the `best` of them. */
double takt_top_probability(const float *scores, size_t count, size_t best, double sharpness);

/* One line of UTF-8, not empty, and within the limit. */
bool takt_is_classifier_label(takt_text label);

size_t takt_classifier_file_bytes(const takt_classifier *classifier);

/* The file appears whole or not at all. The arena is for a copy of its bytes. */
takt_status takt_classifier_save(const takt_classifier *classifier, const char *path,
                                 takt_arena *arena, takt_error *error);

#endif
