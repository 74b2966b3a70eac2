/* Tells stderr what is odd about the files, which bears on how far to trust the figures. */
#ifndef TAKT_CLI_TRAIN_NOTES_H
#define TAKT_CLI_TRAIN_NOTES_H

#include "cli/train/folds.h"

/* `test` may be empty. */
void cli_note_oddities(const cli_label_set *labels, const cli_examples *training,
                       const cli_repeats *repeats, const cli_examples *test);

#endif
