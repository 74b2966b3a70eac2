/* The starts of prompts that a server computes at the start, and keeps cached: the config's
 * instructions, and for a hybrid model the tasks', which would otherwise lose their states. */
#ifndef TAKT_CLI_SERVE_INSTRUCTIONS_H
#define TAKT_CLI_SERVE_INSTRUCTIONS_H

#include "cli/serve/serving.h"

size_t cli_count_instructions(const cli_serving *serving, bool has_tasks);

/* Adds their room to the options of a session that has found its model. */
takt_status cli_reserve_instructions(const cli_serving *serving, bool has_tasks,
                                     cli_session *session, takt_error *error);
takt_status cli_pin_instructions(const cli_serving *serving, bool has_tasks, takt_model *model,
                                 takt_error *error);

#endif
