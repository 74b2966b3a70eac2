/* What a server has beside its language model: tasks, an encoder and a remote endpoint. */
#ifndef TAKT_CLI_SERVE_RUNGS_H
#define TAKT_CLI_SERVE_RUNGS_H

#include "cli/encoder.h"
#include "cli/remote.h"
#include "server/server.h"

extern const cli_option cli_served_task_option;
extern const cli_option cli_task_jobs_option;
extern const cli_option cli_task_text_option;
extern const cli_option cli_served_encoder_option;
extern const cli_option cli_encoder_tokens_option;
extern const cli_option cli_remote_chat_option;

#define CLI_SERVER_RUNG_OPTIONS                                                                    \
    &cli_served_task_option, &cli_task_jobs_option, &cli_task_text_option,                         \
        &cli_served_encoder_option, &cli_encoder_tokens_option, CLI_ENCODER_OPTIONS,               \
        CLI_REMOTE_OPTIONS, &cli_remote_chat_option

/* Fills in all of that but the handles. The server's `body_bytes` must be known. */
takt_status cli_rungs_read(server_options *server, const cli_arguments *arguments,
                           takt_error *error);
/* Loads the tasks, and the encoder unless its path is NULL. Free them either way. */
takt_status cli_rungs_load(server_options *server, takt_runtime *runtime, const char *encoder_path,
                           const cli_arguments *arguments, takt_error *error);
void cli_rungs_free(server_options *server);

#endif
