#include "cli/serve/serving.h"

#include "cli/commands.h"
#include "cli/format.h"
#include "cli/generation.h"
#include "cli/serve/loader.h"
#include "cli/serve/models.h"

enum {
    DEFAULT_STREAMS = 8,
    DEFAULT_QUEUE = 64,
    DEFAULT_REPLY_CACHE_TOKENS = 16384,
    /* Beyond those of open requests: for idle clients, monitors, and those told to wait. */
    SPARE_CONNECTIONS = 48,
    DEFAULT_BUFFER_BYTES = 8 * 1024 * 1024,
    DEFAULT_UPLOAD_BYTES = 25 * 1024 * 1024, /* As OpenAI has it. */
    PHRASE_BYTES = 2 * 1024 * 1024,
    MAX_POOL_TOKENS = INT32_MAX,
};

const cli_option cli_streams_option = {
    "streams",   "N",        "Requests computed at once (default: 8 in a server, else 1)",
    CLI_INTEGER, .least = 1, .most = TAKT_MAX_STREAMS};
const cli_option cli_queue_option = {"queue", "N",
                                     "Requests that may wait for a stream (default: 64)",
                                     CLI_INTEGER, .most = TAKT_MAX_QUEUE};
const cli_option cli_kv_tokens_option = {
    "kv-tokens", "N",        "The KV pool (default: what --memory holds, else two contexts)",
    CLI_INTEGER, .least = 1, .most = MAX_POOL_TOKENS};
const cli_option cli_reply_cache_option = {
    "reply-cache", "N", "Tokens of repeatable replies to keep; 0 is off (default: 16384)",
    CLI_INTEGER, .most = MAX_POOL_TOKENS};
const cli_option cli_max_connections_option = {
    "max-connections",
    "N",
    "Connections open at once (default: 128, more with a longer queue)",
    CLI_INTEGER,
    .least = 1,
    .most = SERVER_MAX_CONNECTIONS};
const cli_option cli_max_body_option = {
    "max-body", "SIZE", "The largest request (default: 256KiB, more with a longer context)",
    CLI_SIZE};
const cli_option cli_max_upload_option = {
    "max-upload", "SIZE", "Its media beyond that (default: 25MiB if a model takes any)", CLI_SIZE};
const cli_option cli_buffers_option = {
    "buffers", "SIZE", "Shared by all requests and replies in transit (default: 8MiB)", CLI_SIZE};
const cli_option cli_log_prompts_option = {"log-prompts", NULL,
                                           "Put each request's body in the log", CLI_FLAG};
const cli_option cli_tls_cert_option = {"tls-cert", "FILE",
                                        "Serve HTTPS with this PEM certificate chain", CLI_PATH};
const cli_option cli_audit_log_option = {
    "audit-log", "FILE", "Append admin actions and refused keys to this file", CLI_PATH};
const cli_option cli_further_model_option = {
    "model", "NAME=MODEL", "Another language model, for requests that name it; may be repeated",
    CLI_NAMED_MODEL, .repeats = true};
const cli_option cli_speech_option = {
    "speech", "MODEL", "A Whisper model, for transcriptions and for audio in chats", CLI_MODEL};

takt_status cli_serving_read(cli_serving *serving, const cli_arguments *given, takt_error *error) {
    *serving = (cli_serving){0};
    TAKT_TRY(cli_config_read(&serving->config, &cli_serve_command, given, error));
    const cli_arguments *arguments = &serving->config.arguments;

    /* Urgent requests have as many places again as there are streams. */
    const size_t places = 2 * cli_integer(arguments, &cli_streams_option, DEFAULT_STREAMS) +
                          cli_integer(arguments, &cli_queue_option, DEFAULT_QUEUE);
    const size_t usual_places = 2 * DEFAULT_STREAMS + DEFAULT_QUEUE;
    server_options *server = &serving->server;
    server->connections = cli_integer(arguments, &cli_max_connections_option,
                                      takt_max(places, usual_places) + SPARE_CONNECTIONS);
    server->body_bytes =
        cli_integer(arguments, &cli_max_body_option, cli_context_text_bytes(arguments));
    server->upload_bytes = cli_integer(arguments, &cli_max_upload_option, 0);
    server->buffer_bytes = cli_integer(arguments, &cli_buffers_option,
                                       takt_max(DEFAULT_BUFFER_BYTES, 4 * server->body_bytes));
    server->logs_prompts = cli_given(arguments, &cli_log_prompts_option);
    server->tls_certificate = cli_string(arguments, &cli_tls_cert_option, NULL);
    server->audit_path = cli_string(arguments, &cli_audit_log_option, NULL);
    server->date = cli_string(arguments, &cli_date_option, NULL);
    TAKT_TRY(cli_prefixes_read(&serving->prefixes, arguments, error));
    server->loader = cli_loader_of(serving);
    TAKT_TRY(cli_rungs_read(server, arguments, error));
    return server_check_sizes(server, error);
}

/* ---- The model ---- */

/* With no budget to fill, a context for each stream would take gigabytes that nobody asked for. */
takt_status cli_serving_size_open_pool(cli_session *session, takt_error *error) {
    takt_model_options one = session->options;
    one.streams = 1;
    takt_plan plan;
    takt_plan_init(&plan, sizeof plan);
    TAKT_TRY(takt_model_plan(session->runtime, session->path.text, &one, &plan, error));
    session->options.kv_tokens = 2 * plan.context_tokens;
    return TAKT_OK;
}

static void read_caches(takt_model_options *options, const cli_arguments *arguments) {
    options->kv_tokens = cli_count(arguments, &cli_kv_tokens_option, options->kv_tokens);
    options->reply_cache_tokens =
        cli_count(arguments, &cli_reply_cache_option, DEFAULT_REPLY_CACHE_TOKENS);
    options->shrink_kv = !cli_given(arguments, &cli_kv_tokens_option);
    options->touch_kv = true;
    options->phrase_bytes = PHRASE_BYTES;
    options->format_bytes = CLI_FORMAT_BYTES;
}

takt_status cli_serving_size_caches(cli_session *session, const cli_arguments *arguments,
                                    takt_error *error) {
    read_caches(&session->options, arguments);
    if (session->options.shrink_kv && !cli_pool_has_budget(arguments))
        return cli_serving_size_open_pool(session, error);
    return TAKT_OK;
}

/* ---- All that is served ---- */

takt_text cli_short_name(const char *model) {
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

/* MODEL may be an encoder, or left out. `encoder` stays empty if there is none. */
static takt_status find_models(cli_serving *serving, takt_path *encoder, takt_error *error) {
    const cli_arguments *arguments = &serving->config.arguments;
    server_options *server = &serving->server;
    const char *model_name = arguments->operands[0];
    const char *encoder_name = cli_string(arguments, &cli_served_encoder_option, NULL);
    if (!model_name && !encoder_name && server->task_count == 0 &&
        !cli_given(arguments, &cli_speech_option))
        return cli_fail_usage(error, "serve needs a MODEL or a --task; see 'takt serve --help'");
    if (encoder_name)
        TAKT_TRY(cli_locate_model(arguments, encoder_name, CLI_NEED_WEIGHTS, encoder, error));
    server->encoder_name = takt_text_of(encoder_name);
    if (!model_name)
        return TAKT_OK;

    cli_session *session = &serving->session;
    TAKT_TRY(cli_session_find(session, arguments, model_name, CLI_NEED_WEIGHTS, error));
    serving->has_model = !cli_is_encoder(session->path.text);
    if (serving->has_model) {
        serving->sources[0] = cli_source_of(&session->path);
        server->model_names[server->model_count++] = takt_text_of(model_name);
        return cli_serves_language(serving) ? cli_find_further_models(serving, error) : TAKT_OK;
    }
    if (encoder_name)
        return cli_fail_usage(error, "%s is an encoder, and so cannot go with --encoder",
                              model_name);
    server->encoder_name = takt_text_of(model_name);
    *encoder = session->path;
    return TAKT_OK;
}

static takt_status refuse_model_options(const cli_serving *serving, takt_error *error) {
    const cli_arguments *arguments = &serving->config.arguments;
    if (serving->config.instruction_count > 0)
        return cli_fail_usage(error, "instructions need a language model");
    if (cli_given(arguments, &cli_further_model_option))
        return cli_fail_usage(error, "--model adds to the main language model, and there is none");
    const cli_option *const options[] = {&cli_remote_chat_option, &cli_draft_model_option};
    for (size_t i = 0; i < TAKT_COUNT(options); i++)
        if (cli_given(arguments, options[i]))
            return cli_fail_usage(error, "--%s needs a language model", options[i]->name);
    if (cli_names_gpu(arguments))
        return cli_fail_usage(error, "only a language model runs on a GPU, and there is none");
    const cli_option *const for_text[] = {&cli_context_option,     &cli_kv_tokens_option,
                                          &cli_reply_cache_option, &cli_kept_states_option,
                                          &cli_draft_option,       &cli_prefix_cache_option};
    for (size_t i = 0; i < TAKT_COUNT(for_text) && serving->has_model; i++)
        if (cli_given(arguments, for_text[i]))
            return cli_fail_usage(error, "--%s is for a language model, not a speech model",
                                  for_text[i]->name);
    return TAKT_OK;
}

/* A model that cannot be planned is refused later, when it is loaded. */
static bool takes_media(const cli_serving *serving) {
    takt_model_options on_cpu;
    takt_model_options_init(&on_cpu, sizeof on_cpu);
    on_cpu.device = "cpu";
    for (size_t i = 0; i < serving->server.model_count; i++) {
        const char *path = serving->sources[i].path.text;
        takt_plan plan;
        takt_plan_init(&plan, sizeof plan);
        if (takt_path_is_folder(path))
            takt_model_plan(serving->session.runtime, path, &on_cpu, &plan, NULL);
        if (plan.media_bytes > 0)
            return true;
    }
    return false;
}

static takt_status start_runtime(cli_serving *serving, takt_error *error) {
    const cli_arguments *arguments = &serving->config.arguments;
    server_options *server = &serving->server;
    const size_t planned_bytes = server_planned_bytes(server);
    TAKT_TRY(cli_session_start(&serving->session, arguments, planned_bytes, error));
    if (cli_given(arguments, &cli_max_upload_option) || !takes_media(serving))
        return TAKT_OK;
    server->upload_bytes =
        takt_min(DEFAULT_UPLOAD_BYTES, SERVER_MAX_BODY_BYTES - server->body_bytes);
    return cli_session_set_aside(&serving->session, arguments,
                                 server_planned_bytes(server) - planned_bytes, 0, error);
}

takt_status cli_serving_open(cli_serving *serving, takt_error *error) {
    const cli_arguments *arguments = &serving->config.arguments;
    cli_session *session = &serving->session;
    server_options *server = &serving->server;
    takt_path encoder = {""};
    TAKT_TRY(cli_session_begin(session, arguments, error));
    TAKT_TRY(find_models(serving, &encoder, error));
    TAKT_TRY(cli_find_speech_model(serving, error));
    if (!cli_serves_language(serving))
        TAKT_TRY(refuse_model_options(serving, error));
    TAKT_TRY(start_runtime(serving, error));
    /* Before the models, whose pools take what the budget has left. */
    TAKT_TRY(cli_rungs_load(server, session->runtime, encoder.text[0] ? encoder.text : NULL,
                            arguments, error));

    takt_model_options *options = &session->options;
    options->streams = cli_count(arguments, &cli_streams_option, DEFAULT_STREAMS);
    options->queue_requests = cli_count(arguments, &cli_queue_option, DEFAULT_QUEUE);
    read_caches(options, arguments);
    server->queue = options->queue_requests;
    server->places = options->streams + options->queue_requests;
    const cli_plan fixed = cli_serving_plan(serving, NULL);
    server->fixed_bytes = cli_plan_total_bytes(&fixed);
    return TAKT_OK;
}

static takt_plan plan_without_model(const cli_session *session) {
    takt_plan plan;
    takt_plan_init(&plan, sizeof plan);
    plan.runtime_bytes = takt_runtime_get_info(session->runtime)->runtime_bytes;
    plan.host_bytes = session->program_bytes;
    plan.total_bytes = plan.runtime_bytes + plan.host_bytes;
    return plan;
}

cli_plan cli_serving_plan(const cli_serving *serving, const takt_plan *model) {
    const server_options *server = &serving->server;
    cli_plan plan = {.model = model ? *model : plan_without_model(&serving->session)};
    for (size_t i = 0; i < server->task_count; i++)
        plan.task_bytes += takt_task_get_info(server->tasks[i])->memory_bytes;
    if (server->encoder)
        plan.encoder_bytes = takt_encoder_get_info(server->encoder)->memory_bytes;
    return plan;
}

void cli_serving_free(cli_serving *serving) {
    cli_rungs_free(&serving->server);
    cli_session_close(&serving->session);
    cli_config_free(&serving->config);
}
