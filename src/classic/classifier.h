/* A linear classifier over word and character n-grams, as `takt train` writes it. */
#ifndef TAKT_CLASSIC_CLASSIFIER_H
#define TAKT_CLASSIC_CLASSIFIER_H

#include "base/memory.h"

/* Once loaded it is never written to, so threads may share it. */
typedef struct takt_classifier takt_classifier;

/* Sorted values of the training set, or an even sample of them. */
typedef struct takt_sample_values {
    const float *values;
    size_t count;
} takt_sample_values;

typedef struct takt_classifier_info {
    const char *const *labels;
    size_t label_count;
    takt_sample_values lengths;     /* Of its texts, in code points. */
    takt_sample_values confidences; /* Of its texts, each while it was held out. */
} takt_classifier_info;

/* By its first bytes, so that a damaged one is still taken for one. */
bool takt_is_classifier_file(const char *path);
/* The same, but a file that cannot be read is an error. */
takt_status takt_classifier_recognize(const char *path, bool *is_one, takt_error *error);

/* Everything lives in the arena. */
takt_status takt_classifier_load(const char *path, takt_arena *arena, takt_classifier **out,
                                 takt_error *error);
const takt_classifier_info *takt_classifier_get_info(const takt_classifier *classifier);

typedef struct takt_prediction {
    size_t label;
    float confidence; /* The label's probability. */
    /* The word or pair of words that spoke most for the label, or "" if it knew no n-gram. */
    char clue[48];
} takt_prediction;

/* The room that a prediction needs for a text of up to `text_bytes`. */
size_t takt_classifier_scratch_bytes(const takt_classifier *classifier, size_t text_bytes);

/* The text is valid UTF-8. `scratch` is aligned to 16 bytes and was zeroed before its first use.
 * Allocates nothing, and gives the same bits on every machine. */
takt_prediction takt_classifier_predict(const takt_classifier *classifier, takt_text text,
                                        void *scratch);

#endif
