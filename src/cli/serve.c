#include <stdio.h>

#include "cli/commands.h"
#include "cli/generation.h"
#include "cli/interrupt.h"
#include "cli/output.h"
#include "cli/plan.h"
#include "cli/serving.h"
#include "cli/warm_up.h"

enum { DEFAULT_PORT = 8080, DEFAULT_IDLE_MS = 30000 };

#define KEY_VARIABLE "TAKT_API_KEY"

static const cli_option host_option = {
    "host", "ADDRESS", "Where to listen; 0.0.0.0 is everywhere (default: 127.0.0.1)", CLI_STRING};
static const cli_option port_option = {"port", "N", "0 takes a free one (default: 8080)",
                                       CLI_INTEGER, .most = UINT16_MAX};
static const cli_option api_key_option = {
    "api-key", "KEY", "Clients must send this key; may be repeated. Also $" KEY_VARIABLE,
    CLI_SECRET, .repeats = true};
static const cli_option no_api_key_option = {"no-api-key", NULL,
                                             "Let other machines in with no key", CLI_FLAG};
static const cli_option allow_host_option = {
    "allow-host", "NAME", "A name by which clients reach this server; may be repeated", CLI_STRING,
    .repeats = true};
static const cli_option allow_origin_option = {
    "allow-origin", "URL", "Let this site's pages use the server; may be repeated", CLI_STRING,
    .repeats = true};
static const cli_option tls_key_option = {"tls-key", "FILE", "The certificate's PEM key", CLI_PATH};
static const cli_option idle_option = {
    "idle-ms",   "N",        "How long a client may be idle or slow (default: 30000)",
    CLI_INTEGER, .least = 1, .most = INT32_MAX};
static const cli_option model_name_option = {
    "model-name", "NAME", "The model's name in replies (default: from MODEL)", CLI_STRING};
static const cli_option cache_ttl_option = {
    "cache-ttl-ms", "N", "Forget a cached prompt or reply this long unused (default: never)",
    CLI_INTEGER, .most = TAKT_UNLIMITED - 1};
static const cli_option ageing_option = {
    "ageing-ms", "N", "A request overtaken for this long goes first (default: 5000)", CLI_INTEGER,
    .most = TAKT_UNLIMITED - 1};

/* ---- Options ---- */

static takt_status fail_too_many(const cli_option *option, takt_error *error) {
    return cli_fail_usage(error, "--%s may be given at most %d times", option->name,
                          SERVER_MAX_NAMES);
}

static takt_status add_key(server_options *options, server_key key, takt_error *error) {
    if (options->key_count == SERVER_MAX_NAMES)
        return fail_too_many(&api_key_option, error);
    options->keys[options->key_count++] = key;
    return TAKT_OK;
}

static takt_status add_name(server_names *names, const cli_value *value, takt_error *error) {
    if (names->count == SERVER_MAX_NAMES)
        return fail_too_many(value->option, error);
    names->items[names->count++] = value->string;
    return TAKT_OK;
}

static takt_status read_lists(server_options *options, const cli_arguments *arguments,
                              takt_error *error) {
    for (size_t i = 0; i < arguments->value_count; i++) {
        const cli_value *value = &arguments->values[i];
        if (value->option == &api_key_option)
            TAKT_TRY(add_key(options, (server_key){value->label, value->string}, error));
        if (value->option == &allow_host_option)
            TAKT_TRY(add_name(&options->allowed_hosts, value, error));
        if (value->option == &allow_origin_option)
            TAKT_TRY(add_name(&options->allowed_origins, value, error));
    }
    const char *secret = takt_os_environment(KEY_VARIABLE);
    return secret ? add_key(options, (server_key){KEY_VARIABLE, secret}, error) : TAKT_OK;
}

static takt_status read_access(server_options *options, const cli_arguments *arguments,
                               takt_error *error) {
    TAKT_TRY(cli_needs(arguments, &cli_tls_cert_option, &tls_key_option, error));
    TAKT_TRY(cli_needs(arguments, &tls_key_option, &cli_tls_cert_option, error));
    options->host = cli_string(arguments, &host_option, "127.0.0.1");
    options->port = (uint16_t)cli_count(arguments, &port_option, DEFAULT_PORT);
    options->tls_key = cli_string(arguments, &tls_key_option, NULL);
    options->needs_no_key = cli_given(arguments, &no_api_key_option);
    options->idle_ms = cli_count(arguments, &idle_option, DEFAULT_IDLE_MS);
    TAKT_TRY(read_lists(options, arguments, error));
    return server_check_access(options, error);
}

/* A hub name as it is, and of a path the last part. */
static takt_text shorten(const char *model) {
    if (!model || !takt_path_exists(model))
        return takt_text_of(model);
    size_t end = strlen(model);
    while (end > 1 && strchr(TAKT_SEPARATORS, model[end - 1]))
        end--;
    size_t start = end;
    while (start > 0 && !strchr(TAKT_SEPARATORS, model[start - 1]))
        start--;
    return (takt_text){model + start, end - start};
}

/* --model-name is the language model's, or with none the encoder's. */
static void name_models(cli_serving *serving) {
    server_options *server = &serving->server;
    server->model_name = shorten(server->model_name.bytes);
    server->encoder_name = shorten(server->encoder_name.bytes);
    const char *chosen = cli_string(&serving->config.arguments, &model_name_option, NULL);
    if (chosen)
        *(serving->has_model ? &server->model_name : &server->encoder_name) = takt_text_of(chosen);
}

/* ---- Serving ---- */

static cli_plan plan_of(const cli_serving *serving) {
    const takt_model *model = serving->session.model;
    return cli_serving_plan(serving, model ? takt_model_get_info(model)->plan : NULL);
}

static void note_plan(const cli_serving *serving) {
    const cli_plan plan = plan_of(serving);
    if (!cli_given(&serving->config.arguments, &cli_quiet_option))
        cli_print_plan(stderr, &plan, serving->session.runtime);
}

static takt_status prepare_model(cli_serving *serving, takt_error *error) {
    const cli_arguments *arguments = &serving->config.arguments;
    cli_session *session = &serving->session;
    takt_model_options *options = &session->options;
    options->cache_ttl_ms = cli_count(arguments, &cache_ttl_option, options->cache_ttl_ms);
    options->ageing_ms = cli_count(arguments, &ageing_option, options->ageing_ms);
    TAKT_TRY(cli_session_load(session, arguments, error));
    cli_session_announce(session, arguments);
    note_plan(serving);

    const char *date = cli_string(arguments, &cli_date_option, NULL);
    TAKT_TRY(cli_warm_up(session->model, date, error));
    TAKT_TRY(cli_serving_pin(serving, error));
    for (size_t i = 0; i < serving->server.task_count; i++) {
        takt_task *task = serving->server.tasks[i];
        if (takt_task_get_info(task)->rungs & 1U << TAKT_RUNG_MODEL)
            TAKT_TRY(takt_task_set_model(task, session->model, error));
    }
    return TAKT_OK;
}

static void note_missing_model(const server_options *server) {
    for (size_t i = 0; i < server->task_count; i++) {
        const takt_task_info *info = takt_task_get_info(server->tasks[i]);
        if (info->rungs & 1U << TAKT_RUNG_MODEL)
            cli_note("%s goes without its model rung, since no language model was given%s%s",
                     info->name, info->model ? "; it suggests " : "",
                     info->model ? info->model : "");
    }
}

static void note_tool_syntax(const server_tool_syntax *syntax) {
    if (syntax->origin == SERVER_SYNTAX_TEMPLATE)
        cli_note("tools go through the model's chat template");
    else if (syntax->origin == SERVER_SYNTAX_TAKT)
        cli_note("the chat template ignores tools, so takt describes them in the system message");
    else
        cli_note("tools will be refused: %s", syntax->obstacle.message);
}

static takt_status serve(cli_serving *serving, takt_server **server, takt_error *error) {
    const cli_arguments *arguments = &serving->config.arguments;
    const cli_session *session = &serving->session;
    TAKT_TRY(read_access(&serving->server, arguments, error));
    TAKT_TRY(cli_serving_open(serving, error));
    name_models(serving);
    /* Before the load, so that a port in use is reported at once, and /health answers. */
    TAKT_TRY(server_start(&serving->server, session->runtime, server, error));
    const bool is_quiet = cli_given(arguments, &cli_quiet_option);
    if (serving->has_model && serving->server.task_count > 0 && !is_quiet)
        cli_note("answering tasks at %s while the model loads", server_url(*server));
    if (serving->has_model)
        TAKT_TRY(prepare_model(serving, error));
    else
        note_plan(serving);
    if (cli_given(arguments, &cli_lock_memory_option))
        TAKT_TRY(takt_os_lock_process(error));

    const cli_plan plan = plan_of(serving);
    const server_offering offering = {
        .model = session->model,
        .date = cli_string(arguments, &cli_date_option, NULL),
        .places = session->options.streams + session->options.queue_requests,
        .planned_bytes = cli_plan_total_bytes(&plan),
    };
    TAKT_TRY(server_offer(*server, &offering, error));
    if (!is_quiet) {
        if (serving->has_model)
            note_tool_syntax(server_tool_syntax_of(*server));
        else
            note_missing_model(&serving->server);
        cli_note("ready at %s", server_url(*server));
    }
    while (!cli_interrupted())
        cli_sleep(100);
    return TAKT_OK;
}

static takt_status serve_command(const cli_arguments *arguments, takt_error *error) {
    cli_serving serving;
    takt_server *server = NULL;
    takt_status status = cli_serving_read(&serving, arguments, error);
    if (status == TAKT_OK)
        status = serve(&serving, &server, error);
    server_stop(server);
    cli_serving_free(&serving);
    /* A signal is how a server is meant to end. */
    return cli_take_interrupt() ? TAKT_OK : status;
}

const cli_command cli_serve_command = {
    .name = "serve",
    .operands = {"[MODEL]"},
    .summary = "Answer OpenAI's HTTP API",
    .description =
        "Serves the model to any OpenAI client, whose base URL is then http://127.0.0.1:8080/v1.\n"
        "A browser finds a chat and live charts at the same address. Each request is logged on\n"
        "stdout, as a line of JSON. Ctrl-C or SIGTERM stops the server.\n"
        "With --task it also classifies and extracts, and then needs no MODEL.\n",
    .options = (const cli_option *const[]){&host_option,
                                           &port_option,
                                           &api_key_option,
                                           &no_api_key_option,
                                           &allow_host_option,
                                           &allow_origin_option,
                                           &cli_streams_option,
                                           &cli_step_option,
                                           CLI_SERVER_MEMORY_OPTIONS,
                                           &tls_key_option,
                                           &idle_option,
                                           &cache_ttl_option,
                                           &ageing_option,
                                           &model_name_option,
                                           &cli_date_option,
                                           &cli_context_option,
                                           &cli_lock_memory_option,
                                           CLI_DRAFT_OPTIONS,
                                           CLI_MODEL_OPTIONS,
                                           &cli_quiet_option,
                                           NULL},
    .examples =
        "  takt serve HuggingFaceTB/SmolLM2-360M-Instruct --memory 1GiB\n"
        "  takt serve model.gguf --config line3.json --cpus 2-3 --step-ms 50\n"
        "  takt serve --task alarms.json --remote https://llm.example/v1 --remote-model big\n",
    .run = serve_command,
};
