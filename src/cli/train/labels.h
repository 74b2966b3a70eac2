/* The labels of a training run. Spellings that differ only in spaces, letter case or width are one
 * label, which takes the commonest as its name. */
#ifndef TAKT_CLI_TRAIN_LABELS_H
#define TAKT_CLI_TRAIN_LABELS_H

#include "base/json.h"
#include "base/limits.h"

typedef struct cli_label_spelling {
    const char *text;
    size_t label;
    size_t rows;
} cli_label_spelling;

typedef struct cli_label_set {
    const char *names[TAKT_MAX_LABELS];
    size_t count;
    size_t trained_count; /* The labels after these are only in the test file. */

    cli_label_spelling spellings[TAKT_MAX_LABELS];
    size_t spelling_count;
    json_t *spelling_by_text;
    json_t *label_by_folded_text;
} cli_label_set;

/* NULL if the arena refuses. */
cli_label_set *cli_label_set_create(takt_arena *arena);
void cli_label_set_free(cli_label_set *labels);

/* Counts a row under a text that takt_is_classifier_label() accepts. `path` is for messages. */
takt_status cli_label_set_add(cli_label_set *labels, takt_text text, const char *path,
                              takt_arena *arena, size_t *label, takt_error *error);

/* Ends the training file: names the labels, and sorts them as a classifier's are sorted.
 * `new_numbers` gets each one's place, by its old number. */
void cli_label_set_settle(cli_label_set *labels, size_t new_numbers[TAKT_MAX_LABELS]);

#endif
