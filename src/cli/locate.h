#ifndef TAKT_CLI_LOCATE_H
#define TAKT_CLI_LOCATE_H

#include "base/os.h"
#include "cli/arguments.h"

typedef enum cli_need { CLI_NEED_WEIGHTS, CLI_NEED_TOKENIZER } cli_need;

/* Turns a MODEL into a path, and pulls a hub model that is not in the cache.
 * Call it before any thread starts. */
takt_status cli_locate_model(const cli_arguments *arguments, const char *name, cli_need need,
                             takt_path *path, takt_error *error);

#endif
