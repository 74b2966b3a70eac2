#include <stdio.h>

#include "cli/commands.h"
#include "cli/generation.h"
#include "cli/interrupt.h"
#include "cli/output.h"
#include "cli/serve/access.h"
#include "cli/serve/serving.h"
#include "cli/serve/supervisor.h"

/* The drain ends before the 30 seconds that managers commonly allow. */
enum { DEFAULT_WATCHDOG_MS = 30000, DEFAULT_DRAIN_MS = 25000 };

static const cli_option watchdog_option = {
    "watchdog-ms", "N",        "/health fails once a step has taken this long (default: 30000)",
    CLI_INTEGER,   .least = 1, .most = INT32_MAX};
static const cli_option drain_option = {
    "drain-ms", "N", "How long SIGTERM or a swap waits for requests (default: 25000)", CLI_INTEGER,
    .most = INT32_MAX};
static const cli_option model_name_option = {
    "model-name", "NAME", "The model's name in replies (default: from MODEL)", CLI_STRING};
static const cli_option cache_ttl_option = {
    "cache-ttl-ms", "N", "Forget a cached prompt or reply this long unused (default: never)",
    CLI_INTEGER, .most = TAKT_UNLIMITED - 1};
static const cli_option ageing_option = {
    "ageing-ms", "N", "A request overtaken for this long goes first (default: 5000)", CLI_INTEGER,
    .most = TAKT_UNLIMITED - 1};

/* ---- Options ---- */

static takt_status check_names(const server_options *server, takt_error *error) {
    for (size_t i = 0; i < server->model_count; i++) {
        const takt_text name = server->model_names[i];
        bool is_taken = server->encoder && takt_text_equal(name, server->encoder_name);
        for (size_t earlier = 0; earlier < i; earlier++)
            is_taken |= takt_text_equal(name, server->model_names[earlier]);
        if (is_taken)
            return cli_fail_usage(error, "two models are named %.*s", (int)name.size, name.bytes);
    }
    return TAKT_OK;
}

/* --model-name is the main model's, or with none the encoder's. */
static takt_status name_models(cli_serving *serving, takt_error *error) {
    server_options *server = &serving->server;
    server->model_names[0] = cli_short_name(server->model_names[0].bytes);
    server->encoder_name = cli_short_name(server->encoder_name.bytes);
    const char *chosen = cli_string(&serving->config.arguments, &model_name_option, NULL);
    if (chosen)
        *(serving->has_model ? server->model_names : &server->encoder_name) = takt_text_of(chosen);
    if (serving->has_model && server->model_names[0].size == 0)
        server->model_names[0] = takt_text_of("model");
    return check_names(server, error);
}

static void read_timing(cli_serving *serving) {
    const cli_arguments *arguments = &serving->config.arguments;
    takt_model_options *options = &serving->session.options;
    options->cache_ttl_ms = cli_count(arguments, &cache_ttl_option, options->cache_ttl_ms);
    options->ageing_ms = cli_count(arguments, &ageing_option, options->ageing_ms);
    serving->server.watchdog_ms = cli_count(arguments, &watchdog_option, DEFAULT_WATCHDOG_MS);
    serving->server.drain_ms = cli_count(arguments, &drain_option, DEFAULT_DRAIN_MS);
}

/* ---- Notes ---- */

static void note_plan(const cli_serving *serving, const takt_server *server) {
    const server_tool_syntax *syntax = NULL;
    const takt_model *main = server_added_model(server, 0, &syntax);
    cli_plan plan = cli_serving_plan(serving, main ? takt_model_get_info(main)->plan : NULL);
    for (size_t i = 1; i < serving->server.model_count; i++) {
        const takt_model *model = server_added_model(server, i, &syntax);
        if (model)
            cli_plan_add_model(&plan, takt_model_get_info(model)->plan);
    }
    cli_print_plan(stderr, &plan, serving->session.runtime);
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

static void note_what_is_served(const cli_serving *serving, const takt_server *server) {
    note_plan(serving, server);
    const server_tool_syntax *syntax = NULL;
    if (!cli_serves_language(serving))
        note_missing_model(&serving->server);
    else if (server_added_model(server, 0, &syntax))
        note_tool_syntax(syntax);
}

/* ---- Serving ---- */

static takt_status serve(cli_serving *serving, takt_server **server, takt_error *error) {
    const cli_arguments *arguments = &serving->config.arguments;
    const bool is_quiet = cli_given(arguments, &cli_quiet_option);
    TAKT_TRY(cli_read_access(&serving->server, arguments, error));
    TAKT_TRY(cli_serving_open(serving, error));
    TAKT_TRY(name_models(serving, error));
    read_timing(serving);
    /* Before the load, so that a port in use is reported at once, and /health answers. */
    TAKT_TRY(server_start(&serving->server, serving->session.runtime, server, error));
    if (serving->has_model && serving->server.task_count > 0 && !is_quiet)
        cli_note("answering tasks at %s while the model loads", server_url(*server));

    /* The main model comes last, since its pool takes what the budget has left. */
    for (size_t i = serving->server.model_count; i-- > 0;)
        TAKT_TRY(server_add_model(*server, i, &serving->sources[i], error));
    if (!serving->has_model && cli_given(arguments, &cli_lock_memory_option))
        TAKT_TRY(takt_os_lock_process(error));
    if (!is_quiet)
        note_what_is_served(serving, *server);
    TAKT_TRY(server_open_doors(*server, error));

    takt_error trouble;
    if (server_get_readiness(*server, &trouble) != TAKT_OK)
        cli_note("listening at %s but not ready: %s", server_url(*server), trouble.message);
    else if (!is_quiet)
        cli_note("ready at %s", server_url(*server));
    cli_supervise(*server, serving->server.drain_ms, is_quiet);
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
        "stdout, as a line of JSON. Ctrl-C stops the server; SIGTERM lets open requests finish.\n"
        "With --task it also classifies and extracts, and then needs no MODEL.\n"
        "With --speech, or a speech model as MODEL, it transcribes.\n",
    .options = (const cli_option *const[]){&cli_host_option,
                                           &cli_port_option,
                                           &cli_served_key_option,
                                           &cli_no_key_option,
                                           &cli_admin_key_option,
                                           &cli_allow_host_option,
                                           &cli_allow_origin_option,
                                           &cli_streams_option,
                                           &cli_step_option,
                                           CLI_SERVER_MEMORY_OPTIONS,
                                           &cli_tls_key_option,
                                           &cli_idle_option,
                                           &watchdog_option,
                                           &drain_option,
                                           &cli_prefix_cache_option,
                                           &cli_prefix_cache_size_option,
                                           &cli_prefix_cache_writes_option,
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
        "  takt serve HuggingFaceTB/SmolVLM-256M-Instruct --speech openai/whisper-tiny\n"
        "  takt serve --task alarms.json --remote https://llm.example/v1 --remote-model big\n",
    .run = serve_command,
};
