/* Splits examples for cross-validation. */
#ifndef TAKT_CLI_TRAIN_FOLDS_H
#define TAKT_CLI_TRAIN_FOLDS_H

#include "cli/train/examples.h"

typedef struct cli_repeats {
    size_t distinct_texts;
    size_t disputed_texts; /* Those that have more than one label. */
    takt_text disputed;    /* One of them. */
} cli_repeats;

/* Gives each example a fold, so that each label is spread evenly. The copies of a text share one:
 * a text that was also trained on is not held out. The examples are left in an order that depends
 * on the seed, and not on the order that they came in. */
cli_repeats cli_deal_folds(cli_examples *examples, size_t fold_count);

/* How many of `others` have a text that is among the examples, which have been dealt. */
size_t cli_count_seen(const cli_examples *examples, const cli_examples *others);

#endif
