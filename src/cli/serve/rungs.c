#include "cli/serve/rungs.h"

#include "base/limits.h"

enum {
    DEFAULT_JOBS = 64,
    MAX_JOBS = 1024,
    RELAY_MARGIN_BYTES = 4096, /* For the name of the endpoint's model. */
};

const cli_option cli_served_task_option = {
    "task", "FILE", "A task or a classifier to serve; may be repeated", CLI_PATH, .repeats = true};
const cli_option cli_task_jobs_option = {
    "task-jobs", "N",        "Texts on a task's slow rungs at once, and in a list (default: 64)",
    CLI_INTEGER, .least = 1, .most = MAX_JOBS};
const cli_option cli_task_text_option = {"task-text", "SIZE",
                                         "The longest text for a task (default: 8KiB)", CLI_SIZE};
const cli_option cli_served_encoder_option = {"encoder", "MODEL",
                                              "An ONNX encoder for /v1/embeddings", CLI_MODEL};
const cli_option cli_encoder_tokens_option = {
    "encoder-tokens", "N",        "Its longest text (default: the encoder's own limit)",
    CLI_INTEGER,      .least = 1, .most = TAKT_MAX_ENCODER_TOKENS};
const cli_option cli_remote_chat_option = {
    "remote-chat", "WHEN", "Send it chats too on overload, deadline or context; may be repeated",
    CLI_STRING, .repeats = true};

/* ---- Options ---- */

static takt_status add_reason(server_options *server, const char *name, takt_error *error) {
    for (size_t reason = 0; reason < SERVER_RELAY_REASONS; reason++) {
        if (strcmp(name, server_relay_reason_names[reason]) == 0) {
            server->relays_on[reason] = true;
            return TAKT_OK;
        }
    }
    return cli_fail_usage(error, "--remote-chat takes overload, deadline or context, not '%s'",
                          name);
}

static takt_status read_lists(server_options *server, const cli_arguments *arguments,
                              takt_error *error) {
    for (size_t i = 0; i < arguments->value_count; i++) {
        const cli_value *value = &arguments->values[i];
        if (value->option == &cli_remote_chat_option)
            TAKT_TRY(add_reason(server, value->string, error));
        if (value->option != &cli_served_task_option)
            continue;
        if (server->task_count == SERVER_MAX_TASKS)
            return cli_fail_usage(error, "--task may be given at most %d times", SERVER_MAX_TASKS);
        server->task_count++;
    }
    return TAKT_OK;
}

takt_status cli_rungs_read(server_options *server, const cli_arguments *arguments,
                           takt_error *error) {
    TAKT_TRY(cli_needs(arguments, &cli_task_jobs_option, &cli_served_task_option, error));
    TAKT_TRY(cli_needs(arguments, &cli_task_text_option, &cli_served_task_option, error));
    TAKT_TRY(cli_needs(arguments, &cli_remote_chat_option, &cli_remote_option, error));
    TAKT_TRY(read_lists(server, arguments, error));
    server->pooling = cli_count(arguments, &cli_pooling_option, TAKT_POOLING_MODEL);
    server->task_jobs = cli_count(arguments, &cli_task_jobs_option, DEFAULT_JOBS);
    if (cli_integer(arguments, &cli_task_text_option, 0) > TAKT_MAX_RECORD_BYTES)
        return cli_fail_usage(error, "--task-text takes 1 to %d bytes", TAKT_MAX_RECORD_BYTES);

    remote_options *remote = &server->remote;
    TAKT_TRY(cli_remote_read(remote, arguments, error));
    remote->request_bytes =
        takt_max(remote->request_bytes, server->body_bytes + RELAY_MARGIN_BYTES);
    if (remote->url && server->task_count == 0 && !cli_given(arguments, &cli_remote_chat_option))
        return cli_fail_usage(error, "--remote needs --task or --remote-chat, or nothing uses it");
    return TAKT_OK;
}

/* ---- Loading ---- */

static takt_status load_task(server_options *server, size_t index, takt_runtime *runtime,
                             const char *path, const cli_arguments *arguments, takt_error *error) {
    takt_task_options options;
    takt_task_options_init(&options, sizeof options);
    options.jobs = server->task_jobs + 1;
    options.text_bytes = cli_count(arguments, &cli_task_text_option, options.text_bytes);
    options.onnx_library = cli_string(arguments, &cli_onnx_library_option, NULL);
    TAKT_TRY(takt_task_load(runtime, path, &options, &server->tasks[index], error));

    const char *name = takt_task_get_info(server->tasks[index])->name;
    for (size_t i = 0; i < index; i++)
        if (strcmp(takt_task_get_info(server->tasks[i])->name, name) == 0)
            return cli_fail_usage(error, "two tasks are named %s; give %s another \"name\"", name,
                                  path);
    return TAKT_OK;
}

static takt_status load_encoder(server_options *server, takt_runtime *runtime, const char *path,
                                const cli_arguments *arguments, takt_error *error) {
    if (!path && cli_given(arguments, &cli_encoder_tokens_option))
        return cli_fail_usage(error, "--encoder-tokens is for an ONNX model, and there is none");
    if (!path)
        return cli_refuse_encoder_options(arguments, error);
    const uint32_t max_tokens = cli_count(arguments, &cli_encoder_tokens_option, 0);
    TAKT_TRY(cli_encoder_load(runtime, path, arguments, max_tokens, &server->encoder, error));
    if (takt_encoder_get_info(server->encoder)->labels)
        return cli_fail_usage(error, "%s gives labels, not embeddings; name it in a task", path);
    return TAKT_OK;
}

takt_status cli_rungs_load(server_options *server, takt_runtime *runtime, const char *encoder_path,
                           const cli_arguments *arguments, takt_error *error) {
    size_t count = 0;
    for (const cli_value *use = NULL;
         (use = cli_next_use(arguments, &cli_served_task_option, use));)
        TAKT_TRY(load_task(server, count++, runtime, use->string, arguments, error));
    return load_encoder(server, runtime, encoder_path, arguments, error);
}

void cli_rungs_free(server_options *server) {
    for (size_t i = 0; i < server->task_count; i++)
        takt_task_free(server->tasks[i]);
    takt_encoder_free(server->encoder);
}
