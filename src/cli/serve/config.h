/* A JSON file of options. Its keys are the options' names, and the command line wins over it. */
#ifndef TAKT_CLI_SERVE_CONFIG_H
#define TAKT_CLI_SERVE_CONFIG_H

#include "base/json.h"
#include "cli/arguments.h"

extern const cli_option cli_config_option;

enum { CLI_MAX_INSTRUCTIONS = 256 };

typedef struct cli_config {
    cli_arguments arguments; /* Those of the file and of the command line together. */
    takt_text instructions[CLI_MAX_INSTRUCTIONS];
    size_t instruction_count;

    const char *path;
    takt_budget budget;
    takt_arena arena;
    takt_json json;
} cli_config;

/* Reads the file that --config names, if it does, as options of `command`. The config must stay
 * where it is. Free it either way. */
takt_status cli_config_read(cli_config *config, const cli_command *command,
                            const cli_arguments *given, takt_error *error);
void cli_config_free(cli_config *config);

#endif
