/* Labelled texts, read from a file into memory. */
#ifndef TAKT_CLI_TRAIN_EXAMPLES_H
#define TAKT_CLI_TRAIN_EXAMPLES_H

#include "cli/arguments.h"
#include "cli/train/labels.h"

typedef struct cli_example {
    takt_text text;       /* Followed by a NUL. */
    uint64_t fingerprint; /* The same for texts that have the same n-grams in the same order. */
    size_t label;
    size_t fold; /* Of the cross-validation. */
} cli_example;

typedef struct cli_examples {
    cli_example *items;
    size_t count;
    size_t skipped_count; /* Rows that could not be used. Each has been named on stderr. */
} cli_examples;

typedef struct cli_example_reader {
    const cli_arguments *arguments; /* For the options about tables. */
    cli_label_set *labels;          /* Gains those of each file. */
    uint64_t seed;                  /* Of the fingerprints. */
    takt_arena *arena;
} cli_example_reader;

/* Fails if the file has none. */
takt_status cli_examples_read(cli_examples *examples, const cli_example_reader *reader,
                              const char *path, takt_error *error);

#endif
