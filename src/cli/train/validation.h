/* Cross-validation: chooses the cost and the sharpness, and tells how well they do. */
#ifndef TAKT_CLI_TRAIN_VALIDATION_H
#define TAKT_CLI_TRAIN_VALIDATION_H

#include "cli/train/fit.h"

/* How an example fared with a classifier that was not trained on it. */
typedef struct cli_outcome {
    size_t label;
    float confidence;
} cli_outcome;

typedef struct cli_validation {
    double cost;
    float sharpness;
    cli_outcome *outcomes; /* By example. */
} cli_validation;

/* The examples have been dealt into the folds, and none of those is empty. */
takt_status cli_cross_validate(cli_fitter *fitter, const cli_examples *examples, size_t fold_count,
                               takt_arena *arena, cli_validation *validation, takt_error *error);

#endif
