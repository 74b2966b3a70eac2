/* Chooses the n-grams that a classifier will know. */
#ifndef TAKT_CLI_TRAIN_FEATURES_H
#define TAKT_CLI_TRAIN_FEATURES_H

#include "classic/vocabulary.h"
#include "cli/train/examples.h"

/* Takes all the examples' n-grams, or the `most` that are in the most texts. `found_count` gets
 * how many there were. */
takt_status cli_choose_features(const cli_examples *examples, size_t most, takt_arena *arena,
                                takt_ngram_vocabulary *vocabulary, size_t *found_count,
                                takt_error *error);

#endif
