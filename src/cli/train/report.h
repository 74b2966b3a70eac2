/* What `takt train` prints: accuracy, each label's figures, and what thresholds would give. */
#ifndef TAKT_CLI_TRAIN_REPORT_H
#define TAKT_CLI_TRAIN_REPORT_H

#include "cli/train/validation.h"

typedef struct cli_training_report {
    const char *path; /* Of the classifier. */
    size_t file_bytes;
    const cli_label_set *labels;
    const cli_examples *training;
    size_t feature_count;
    size_t fold_count;
    double cost;

    /* What the figures are of: a test file, or with no path the training file's held-out rows. */
    const char *test_path;
    const cli_examples *judged;
    const cli_outcome *outcomes;
} cli_training_report;

void cli_print_training_report(const cli_training_report *report, bool as_json);

#endif
