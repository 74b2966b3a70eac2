/* A task and its rungs, as the command line describes them. */
#ifndef TAKT_CLI_RECORDS_LADDER_H
#define TAKT_CLI_RECORDS_LADDER_H

#include <jansson.h>

#include "cli/records/batch.h"
#include "cli/remote.h"
#include "cli/session.h"

extern const cli_option cli_task_model_option;
extern const cli_option cli_instruction_option;
extern const cli_option cli_task_classifier_option;
extern const cli_option cli_rungs_option;
extern const cli_option cli_max_text_option;

#define CLI_LADDER_OPTIONS                                                                         \
    &cli_task_model_option, &cli_instruction_option, &cli_rungs_option, &cli_max_text_option

typedef struct cli_ladder {
    cli_session session;
    takt_task *task;
    remote_client *remote; /* NULL unless it may be asked. */
} cli_ladder;

/* What a command asks for. Its first operand is a task file or a classifier, unless there is a
 * `question`, and then it is a language model. */
typedef struct cli_ladder_request {
    const cli_arguments *arguments;
    bool wants_labels;
    const cli_option *option; /* The one that makes a question. */
    json_t *question;         /* A task's "instruction", and its "labels" or "schema". */

    uint32_t streams;
    size_t other_bytes; /* What the command has yet to make resident. */
} cli_ladder_request;

/* Refuses an option's file if the task names it, as its classifier or as one of its models. */
takt_status cli_ladder_check_output(const cli_arguments *arguments, const cli_option *option,
                                    takt_error *error);

/* Close the ladder either way. */
takt_status cli_ladder_open(cli_ladder *ladder, const cli_ladder_request *request,
                            takt_error *error);
void cli_ladder_close(cli_ladder *ladder);

#endif
