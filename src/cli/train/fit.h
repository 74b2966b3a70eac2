/* Fits a classifier's weights with LIBLINEAR: for each label, a linear support vector machine that
 * tells it from all the others. */
#ifndef TAKT_CLI_TRAIN_FIT_H
#define TAKT_CLI_TRAIN_FIT_H

#include "classic/linear_model.h"
#include "cli/progress.h"
#include "cli/train/examples.h"

typedef struct cli_fitter {
    const cli_label_set *labels;
    double cost; /* LIBLINEAR's C: how closely the weights follow the examples. */

    cli_progress progress;
    size_t labels_done; /* Each fit adds to it. */
    size_t labels_due;

    size_t ngram_count; /* That the last fit found, of which it may have kept only some. */
} cli_fitter;

/* Sets the cost for so many fits, and starts a progress bar over them. */
void cli_fitter_begin(cli_fitter *fitter, double cost, size_t fit_count, const char *activity);

/* Leaves the classifier's sharpness and samples for the caller to fill in. */
takt_status cli_fit(cli_fitter *fitter, const cli_examples *examples, takt_arena *arena,
                    takt_classifier *classifier, takt_error *error);

#endif
