/* What the commands that run a chat template or generate text have in common. */
#ifndef TAKT_CLI_GENERATION_H
#define TAKT_CLI_GENERATION_H

#include "base/limits.h"
#include "cli/arguments.h"

/* ---- Chat templates ---- */

extern const cli_option cli_system_option;
extern const cli_option cli_date_option;
extern const cli_option cli_variables_option;
extern const cli_option cli_no_think_option;

#define CLI_TEMPLATE_OPTIONS &cli_date_option, &cli_variables_option, &cli_no_think_option

typedef struct cli_template {
    takt_chat chat; /* With no messages yet. */
    char *variables_json;
} cli_template;

/* Free the template either way. */
takt_status cli_template_read(cli_template *template, const cli_arguments *arguments,
                              takt_error *error);
void cli_template_free(cli_template *template);

/* ---- Sampling ---- */

extern const cli_option cli_max_tokens_option;
extern const cli_option cli_stop_option;
extern const cli_option cli_temperature_option;
extern const cli_option cli_top_k_option;
extern const cli_option cli_top_p_option;
extern const cli_option cli_min_p_option;
extern const cli_option cli_repetition_option;
extern const cli_option cli_presence_option;
extern const cli_option cli_frequency_option;
extern const cli_option cli_logit_bias_option;
extern const cli_option cli_seed_option;

#define CLI_SAMPLING_OPTIONS                                                                       \
    &cli_max_tokens_option, &cli_stop_option, &cli_temperature_option, &cli_top_k_option,          \
        &cli_top_p_option, &cli_min_p_option, &cli_repetition_option, &cli_presence_option,        \
        &cli_frequency_option, &cli_logit_bias_option, &cli_seed_option

/* The values of the options that repeat. */
typedef struct cli_sampling {
    takt_text stop[TAKT_MAX_STOP_STRINGS];
    size_t stop_count;
    takt_logit_bias biases[TAKT_MAX_LOGIT_BIASES];
    size_t bias_count;
} cli_sampling;

/* Needs no model, so that a mistake is reported before a download or a load. */
takt_status cli_sampling_read(cli_sampling *sampling, const cli_arguments *arguments,
                              takt_error *error);
/* The model's own defaults, overridden by the command line. They point into `sampling`. */
takt_request_options cli_sampling_options(const cli_sampling *sampling,
                                          const cli_arguments *arguments, const takt_model *model);

/* ---- Events ---- */

/* Waits for the next event. An interrupt cancels the request, whose end then comes as usual. */
takt_status cli_next_event(takt_request *request, const takt_event **event, takt_error *error);

/* Runs a request to its end, for what it leaves behind in the model. */
takt_status cli_run_unread(takt_model *model, const takt_request_options *options,
                           takt_error *error);

#endif
