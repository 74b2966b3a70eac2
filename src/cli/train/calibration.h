/* Finds the sharpness that makes a classifier's scores the best probabilities. */
#ifndef TAKT_CLI_TRAIN_CALIBRATION_H
#define TAKT_CLI_TRAIN_CALIBRATION_H

#include "cli/train/examples.h"

/* What classifiers made of examples that they were not trained on. */
typedef struct cli_held_out {
    const cli_examples *examples;
    size_t label_count;
    float *scores; /* [example][label] */
    size_t *best_labels;
    float *known_shares;
} cli_held_out;

/* The sharpness with the least cross-entropy. */
float cli_calibrate(const cli_held_out *held_out);

/* The probability of an example's best label. */
double cli_held_out_confidence(const cli_held_out *held_out, size_t example, double sharpness);

#endif
