/* The system prompts that a config has a server compute at the start, and keep cached. */
#ifndef TAKT_CLI_SERVING_INSTRUCTIONS_H
#define TAKT_CLI_SERVING_INSTRUCTIONS_H

#include "cli/config.h"
#include "cli/session.h"

/* Adds their room to the options of a session that has found its model. */
takt_status cli_reserve_instructions(const cli_config *config, cli_session *session,
                                     takt_error *error);
takt_status cli_pin_instructions(const cli_config *config, takt_model *model, takt_error *error);

#endif
