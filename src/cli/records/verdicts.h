/* All that classify and extract share: a task's verdict on each row of a table. */
#ifndef TAKT_CLI_RECORDS_VERDICTS_H
#define TAKT_CLI_RECORDS_VERDICTS_H

#include "cli/output.h"
#include "cli/records/ladder.h"

extern const cli_option cli_summary_option;
extern const cli_option cli_deadline_option;
extern const cli_option cli_private_option;

#define CLI_VERDICT_OPTIONS                                                                        \
    &cli_summary_option, &cli_deadline_option, CLI_LADDER_OPTIONS, CLI_REMOTE_OPTIONS,             \
        &cli_private_option, &cli_context_option, CLI_MODEL_OPTIONS, &cli_quiet_option

/* Runs the whole command. It fills in the request's streams and bytes. */
takt_status cli_give_verdicts(cli_ladder_request request, takt_error *error);

#endif
