/* Tells whether an output would destroy an input. */
#ifndef TAKT_CLI_OVERWRITE_H
#define TAKT_CLI_OVERWRITE_H

#include <stdbool.h>

/* Whether the file at `path` is `input`, or is read as a part of the model at `input`: one of a
 * folder's files or of a split GGUF's. */
bool cli_is_file_of(const char *path, const char *input);

/* Whether writing `output` as a takt_new_file would destroy a file of `input`, which may be "-". */
bool cli_would_replace(const char *output, const char *input);

#endif
