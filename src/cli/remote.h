/* The options of the remote rung. */
#ifndef TAKT_CLI_REMOTE_H
#define TAKT_CLI_REMOTE_H

#include "cli/arguments.h"
#include "remote/client.h"

extern const cli_option cli_remote_option;
extern const cli_option cli_remote_model_option;
extern const cli_option cli_remote_key_option;
extern const cli_option cli_remote_ca_option;
extern const cli_option cli_remote_plain_option;
extern const cli_option cli_remote_calls_option;
extern const cli_option cli_remote_connect_option;
extern const cli_option cli_remote_timeout_option;
extern const cli_option cli_remote_failures_option;
extern const cli_option cli_remote_pause_option;

/* For the table of a command that can use the rung. */
#define CLI_REMOTE_OPTIONS                                                                         \
    &cli_remote_option, &cli_remote_model_option, &cli_remote_key_option, &cli_remote_ca_option,   \
        &cli_remote_plain_option, &cli_remote_calls_option, &cli_remote_connect_option,            \
        &cli_remote_timeout_option, &cli_remote_failures_option, &cli_remote_pause_option

/* Without --remote, the options have no `url`. Count remote_planned_bytes() as the program's own
 * when the runtime is opened, and then call remote_open(). remote/question.h does the rest. */
takt_status cli_remote_read(remote_options *options, const cli_arguments *arguments,
                            takt_error *error);

#endif
