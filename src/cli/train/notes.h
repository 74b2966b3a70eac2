/* Tells stderr what is odd about the files, since it bears on how far the figures can be trusted.
 */
#ifndef TAKT_CLI_TRAIN_NOTES_H
#define TAKT_CLI_TRAIN_NOTES_H

#include "cli/train/folds.h"

/* `test` may be empty. */
void cli_note_oddities(const cli_label_set *labels, const cli_examples *training,
                       const cli_repeats *repeats, const cli_examples *test);

#endif
