#include "cli/generation.h"

#include <ctype.h>
#include <jansson.h>
#include <math.h>
#include <stdlib.h>

#include "cli/interrupt.h"

/* ---- Chat templates ---- */

const cli_option cli_system_option = {"system", "TEXT",
                                      "The system message (default: the model's own)", CLI_STRING};
const cli_option cli_date_option = {"date", "YYYY-MM-DD",
                                    "Today, for a chat template that prints it", CLI_STRING};
const cli_option cli_variables_option = {
    "variables", "JSON", "An object of variables for the chat template", CLI_STRING};
const cli_option cli_no_think_option = {"no-think", NULL, "Ask a reasoning model to answer at once",
                                        CLI_FLAG};

takt_status cli_template_read(cli_template *template, const cli_arguments *arguments,
                              takt_error *error) {
    *template = (cli_template){0};
    takt_chat_init(&template->chat, sizeof template->chat);
    template->chat.date = cli_string(arguments, &cli_date_option, NULL);

    json_error_t fault;
    const char *text = cli_string(arguments, &cli_variables_option, "{}");
    json_t *variables = json_loads(text, JSON_ALLOW_NUL, &fault);
    if (!variables)
        return cli_fail_usage(error, "--variables takes a JSON object: %s", fault.text);
    const bool is_object = json_is_object(variables);
    if (cli_given(arguments, &cli_no_think_option))
        json_object_set_new(variables, "enable_thinking", json_false());
    template->variables_json = json_dumps(variables, JSON_COMPACT);
    template->chat.variables_json = template->variables_json;
    json_decref(variables);

    if (!is_object)
        return cli_fail_usage(error, "--variables takes a JSON object, not an array");
    return template->variables_json ? TAKT_OK : takt_fail(error, TAKT_ERR_SYSTEM, "out of memory");
}

void cli_template_free(cli_template *template) {
    free(template->variables_json);
}

/* ---- Sampling ---- */

const cli_option cli_max_tokens_option = {
    "max-tokens", "N", "End an answer after N tokens (default: at a full context)", CLI_INTEGER,
    .most = TAKT_UNLIMITED - 1};
const cli_option cli_stop_option = {"stop", "TEXT",
                                    "End an answer before this text; may be repeated", CLI_STRING};
const cli_option cli_temperature_option = {
    "temperature", "X", "0 always takes the likeliest token; higher is more varied", CLI_REAL};
const cli_option cli_top_k_option = {"top-k", "N", "Sample from the N likeliest tokens; 0 is off",
                                     CLI_INTEGER, .most = UINT32_MAX};
const cli_option cli_top_p_option = {
    "top-p", "X", "Sample from the likeliest tokens that add up to X; 1 is off", CLI_REAL};
const cli_option cli_min_p_option = {
    "min-p", "X", "Drop tokens under X times as likely as the best; 0 is off", CLI_REAL};
const cli_option cli_repetition_option = {
    "repetition-penalty", "X", "Scale down tokens of the prompt and answer; 1 is off", CLI_REAL};
const cli_option cli_presence_option = {
    "presence-penalty", "X", "Subtract X from each token that is in the answer", CLI_REAL};
const cli_option cli_frequency_option = {
    "frequency-penalty", "X", "Subtract X for each time that a token is in the answer", CLI_REAL};
const cli_option cli_logit_bias_option = {
    "logit-bias", "ID=BIAS", "Add to a token's logit, or ban it with -inf; may be repeated",
    CLI_STRING};
const cli_option cli_seed_option = {"seed", "N",
                                    "The same seed gives the same answer (default: a random one)",
                                    CLI_INTEGER, .most = UINT64_MAX};

static takt_status add_stop(cli_sampling *sampling, const char *text, takt_error *error) {
    if (sampling->stop_count == TAKT_MAX_STOP_STRINGS)
        return cli_fail_usage(error, "--stop may be given at most %d times", TAKT_MAX_STOP_STRINGS);
    sampling->stop[sampling->stop_count++] = takt_text_of(text);
    return TAKT_OK;
}

static bool parse_bias(const char *text, takt_logit_bias *bias) {
    char *end = NULL;
    const long long token = strtoll(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end != '=' || token > INT32_MAX)
        return false;
    const char *number = end + 1;
    *bias = (takt_logit_bias){.token = (takt_token)token, .bias = strtof(number, &end)};
    return end != number && *end == '\0' && bias->bias < INFINITY;
}

static takt_status add_bias(cli_sampling *sampling, const char *text, takt_error *error) {
    if (sampling->bias_count == TAKT_MAX_LOGIT_BIASES)
        return cli_fail_usage(error, "--logit-bias may be given at most %d times",
                              TAKT_MAX_LOGIT_BIASES);
    if (!parse_bias(text, &sampling->biases[sampling->bias_count++]))
        return cli_fail_usage(
            error, "--logit-bias takes ID=BIAS, as in 42=1.5 or 42=-inf, not '%s'", text);
    return TAKT_OK;
}

takt_status cli_sampling_read(cli_sampling *sampling, const cli_arguments *arguments,
                              takt_error *error) {
    *sampling = (cli_sampling){0};
    for (const cli_value *use = NULL; (use = cli_next_use(arguments, &cli_stop_option, use));)
        TAKT_TRY(add_stop(sampling, use->string, error));
    for (const cli_value *use = NULL; (use = cli_next_use(arguments, &cli_logit_bias_option, use));)
        TAKT_TRY(add_bias(sampling, use->string, error));
    return TAKT_OK;
}

takt_request_options cli_sampling_options(const cli_sampling *sampling,
                                          const cli_arguments *arguments, const takt_model *model) {
    takt_request_options o;
    takt_request_options_init(&o, sizeof o, model);
    o.max_tokens = cli_count(arguments, &cli_max_tokens_option, o.max_tokens);
    o.stop = sampling->stop;
    o.stop_count = sampling->stop_count;
    o.logit_bias = sampling->biases;
    o.logit_bias_count = sampling->bias_count;
    o.repetition_penalty = cli_real(arguments, &cli_repetition_option, o.repetition_penalty);
    o.presence_penalty = cli_real(arguments, &cli_presence_option, o.presence_penalty);
    o.frequency_penalty = cli_real(arguments, &cli_frequency_option, o.frequency_penalty);
    o.temperature = cli_real(arguments, &cli_temperature_option, o.temperature);
    o.top_k = cli_count(arguments, &cli_top_k_option, o.top_k);
    o.top_p = cli_real(arguments, &cli_top_p_option, o.top_p);
    o.min_p = cli_real(arguments, &cli_min_p_option, o.min_p);
    o.seed = cli_integer(arguments, &cli_seed_option, o.seed);
    return o;
}

/* ---- Events ---- */

takt_status cli_next_event(takt_request *request, const takt_event **event, takt_error *error) {
    enum { INTERRUPT_CHECK_MS = 50 };
    takt_status status = TAKT_ERR_TIMEOUT;
    while (status == TAKT_ERR_TIMEOUT) {
        if (cli_interrupted())
            takt_request_cancel(request);
        status = takt_request_next(request, INTERRUPT_CHECK_MS, event, error);
    }
    return status;
}

takt_status cli_run_unread(takt_model *model, const takt_request_options *options,
                           takt_error *error) {
    takt_request *request = NULL;
    TAKT_TRY(takt_request_submit(model, options, &request, error));
    const takt_event *event = NULL;
    takt_status status = TAKT_OK;
    do
        status = cli_next_event(request, &event, error);
    while (status == TAKT_OK && event->kind != TAKT_EVENT_END);
    takt_request_free(request);
    return cli_interrupted() ? cli_fail_interrupted(error) : status;
}
