#include "cli/bench/subject.h"

#include "bench/model_hash.h"
#include "bench/probes.h"
#include "cli/interrupt.h"
#include "cli/progress.h"
#include "cli/serve/serving.h"
#include "cli/serve/warm_up.h"

json_t *cli_json_text(const char *text) {
    takt_error line;
    takt_error_set(&line, TAKT_OK, "%s", text);
    return json_string(line.message);
}

/* A task's file says how its model is asked, so the options that say so for a chat are refused. */
static takt_status check_task_options(const cli_arguments *arguments, takt_error *error) {
    static const cli_option *const for_tables[] = {CLI_TABLE_OPTIONS, &cli_label_column_option};
    static const cli_option *const for_models[] = {
        &cli_input_option,   &cli_depths_option,      &cli_cache_option, &cli_answer_option,
        &cli_endless_option, &cli_temperature_option, &cli_plain_option, &cli_no_think_option,
    };
    const cli_option *task = &cli_asked_task_option;
    TAKT_TRY(cli_needs(arguments, task, &cli_url_option, error));
    TAKT_TRY(cli_needs(arguments, task, &cli_workload_option, error));
    for (size_t i = 0; i < TAKT_COUNT(for_tables); i++)
        TAKT_TRY(cli_needs(arguments, for_tables[i], task, error));
    for (size_t i = 0; i < TAKT_COUNT(for_models); i++)
        TAKT_TRY(cli_excludes(arguments, for_models[i], task, error));
    if (cli_given(arguments, task) && arguments->operands[0])
        return cli_fail_usage(error, "--task takes no MODEL: a task asks the server's main one");
    return TAKT_OK;
}

takt_status cli_subject_check(const cli_arguments *arguments, takt_error *error) {
    static const cli_option *const for_servers[] = {CLI_BENCH_SERVER_OPTIONS};
    static const cli_option *const for_engines[] = {CLI_BENCH_ENGINE_OPTIONS, &cli_loads_option};
    if (!arguments->operands[0] && !cli_given(arguments, &cli_url_option))
        return cli_fail_usage(error, "bench needs a MODEL or a --url; see 'takt bench --help'");
    for (size_t i = 0; i < TAKT_COUNT(for_servers); i++)
        TAKT_TRY(cli_needs(arguments, for_servers[i], &cli_url_option, error));
    for (size_t i = 0; i < TAKT_COUNT(for_engines); i++)
        TAKT_TRY(cli_excludes(arguments, for_engines[i], &cli_url_option, error));
    for (const cli_value *use = NULL; (use = cli_next_use(arguments, &cli_url_option, use));)
        TAKT_TRY(bench_check_url(use->string, error));
    return check_task_options(arguments, error);
}

/* ---- The engine ---- */

static json_t *describe_engine(const cli_session *session, const cli_arguments *arguments) {
    const takt_runtime_info *runtime = takt_runtime_get_info(session->runtime);
    const takt_model_info *model = takt_model_get_info(session->model);
    return json_pack("{so so sn ss ss ss ss si si si si sf ss*}", "name",
                     json_sprintf("takt %s in process", takt_version()), "model",
                     cli_json_text(arguments->operands[0]), "model_sha256", "architecture",
                     model->architecture, "weights", model->weights, "kv",
                     cli_string(arguments, &cli_kv_option, "f16"), "isa", runtime->isa, "threads",
                     (int)runtime->threads, "streams", (int)model->plan->streams, "context_tokens",
                     (int)model->plan->context_tokens, "kv_tokens", (int)model->plan->kv_tokens,
                     "planned_mib", cli_mib(model->plan->total_bytes), "gpu", runtime->gpu);
}

static takt_status load_model(cli_subject *subject, const cli_arguments *arguments,
                              takt_error *error) {
    cli_session *session = &subject->session;
    TAKT_TRY(cli_session_load_for_text(session, arguments, error));
    subject->engine = bench_engine_of(session->runtime, session->model, &session->options);
    subject->target = &subject->engine.target;
    return cli_warm_up(session->model, NULL, error);
}

takt_status cli_subject_load(cli_subject *subject, const cli_arguments *arguments,
                             const cli_demand *demand, takt_error *error) {
    cli_session *session = &subject->session;
    TAKT_TRY(cli_session_open_apart(session, arguments, demand->bench_bytes, error));
    takt_model_options *options = &session->options;
    options->streams = (uint32_t)demand->streams;
    options->queue_requests = (uint32_t)demand->queue_requests;
    options->draft_depth = demand->draft_depth;
    if (options->context_tokens == 0)
        options->context_tokens = (uint32_t)demand->context_tokens;
    TAKT_TRY(cli_serving_size_caches(session, arguments, error));
    TAKT_TRY(load_model(subject, arguments, error));
    subject->description = describe_engine(session, arguments);
    return TAKT_OK;
}

takt_status cli_subject_reload(cli_subject *subject, const cli_arguments *arguments, bool *was_cold,
                               takt_error *error) {
    cli_session *session = &subject->session;
    const takt_model_info *info = takt_model_get_info(session->model);
    const bool has_cache = info->cache_use != TAKT_CACHE_NONE;
    takt_path weights;
    TAKT_TRY(
        takt_path_format(&weights, error, "%s", has_cache ? info->cache_note : session->path.text));
    takt_model_free(session->model);
    session->model = NULL;
    *was_cold = bench_evict_file(weights.text);
    if (has_cache)
        bench_evict_file(session->path.text);
    return load_model(subject, arguments, error);
}

/* ---- A server ---- */

static takt_status read_extra(cli_subject *subject, const cli_arguments *arguments,
                              takt_error *error) {
    json_error_t fault;
    const char *text = cli_string(arguments, &cli_extra_option, "{}");
    subject->extra = json_loads(text, 0, &fault);
    if (!json_is_object(subject->extra))
        return cli_fail_usage(error, "--extra takes a JSON object: %s",
                              subject->extra ? "this is an array" : fault.text);
    return TAKT_OK;
}

static takt_status load_tokenizer(cli_subject *subject, const char *path, takt_error *error) {
    TAKT_TRY(cli_create_side_runtime(NULL, &subject->session.runtime, error));
    TAKT_TRY(takt_tokenizer_load(subject->session.runtime, path, &subject->tokenizer, error));
    subject->server.options.tokenizer = subject->tokenizer;
    return TAKT_OK;
}

static json_t *describe_traits(const bench_server *server) {
    const char *counter = server->options.tokenizer ? "the model's tokenizer" : "nothing";
    return json_pack("{ss ss}", "cache_control",
                     server->traits.takes_cache_prompt ? "cache_prompt" : "a unique first line",
                     "tokens_counted_by", server->traits.counts_tokens ? "the server" : counter);
}

static json_t *describe_server(const bench_server *server) {
    json_t *description =
        json_pack("{so sO? sn sO?}", "name", cli_json_text(server->options.url), "model",
                  server->model, "model_sha256", "server", server->software);
    json_object_update_new(description, server->task.entry ? bench_task_describe(&server->task)
                                                           : describe_traits(server));
    return description;
}

static takt_status learn_traits(cli_subject *subject, const cli_arguments *arguments,
                                const bench_manner *manner, takt_error *error) {
    TAKT_TRY(bench_server_probe(&subject->server, manner, error));
    const char *model_file = cli_string(arguments, &cli_model_file_option, NULL);
    if (!model_file || subject->server.traits.counts_tokens)
        return TAKT_OK;
    return load_tokenizer(subject, model_file, error);
}

takt_status cli_subject_connect(cli_subject *subject, const cli_arguments *arguments,
                                const char *url, const bench_manner *manner, takt_error *error) {
    uint64_t wait_ns = 0;
    TAKT_TRY(cli_duration_read(&wait_ns, arguments, &cli_wait_option, "0", error));
    TAKT_TRY(read_extra(subject, arguments, error));
    const bench_server_options options = {
        .url = url,
        .model = arguments->operands[0],
        .task = cli_string(arguments, &cli_asked_task_option, NULL),
        .key = cli_string(arguments, &cli_key_option, takt_os_environment("TAKT_BENCH_KEY")),
        .ca_file = cli_string(arguments, &cli_ca_file_option, NULL),
        .extra = subject->extra,
        .is_stopped = cli_interrupted,
    };
    bench_server *server = &subject->server;
    TAKT_TRY(bench_server_open(server, &options, error));
    TAKT_TRY(bench_server_await(server, takt_milliseconds(wait_ns), error));
    subject->ready_ns = takt_os_now_ns();
    if (!options.task)
        TAKT_TRY(learn_traits(subject, arguments, manner, error));
    subject->target = &server->target;
    subject->description = describe_server(server);
    return TAKT_OK;
}

/* ---- Either ---- */

takt_status cli_subject_hash(cli_subject *subject, const cli_arguments *arguments,
                             takt_error *error) {
    const char *own_path = subject->session.model ? subject->session.path.text : NULL;
    const char *path = cli_string(arguments, &cli_model_file_option, own_path);
    if (!path)
        return TAKT_OK;
    cli_progress progress = {.label = "hashing", .hidden = cli_given(arguments, &cli_quiet_option)};
    bench_model_hash hash;
    const takt_status status = bench_hash_model(&hash, path, cli_progress_report, &progress, error);
    cli_progress_clear(&progress);
    TAKT_TRY(status);
    json_object_set_new(subject->description, "model_sha256", json_string(hash.hex));
    return TAKT_OK;
}

void cli_subject_close(cli_subject *subject) {
    bench_server_close(&subject->server);
    takt_tokenizer_free(subject->tokenizer);
    cli_session_close(&subject->session);
    json_decref(subject->extra);
    json_decref(subject->description);
    *subject = (cli_subject){0};
}
