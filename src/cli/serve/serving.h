/* What a server is to be, from the command line and its config. `serve` and `plan` both need it. */
#ifndef TAKT_CLI_SERVE_SERVING_H
#define TAKT_CLI_SERVE_SERVING_H

#include "cli/plan.h"
#include "cli/serve/config.h"
#include "cli/serve/prefixes.h"
#include "cli/serve/rungs.h"
#include "cli/session.h"

extern const cli_option cli_streams_option;

extern const cli_option cli_queue_option;
extern const cli_option cli_kv_tokens_option;
extern const cli_option cli_reply_cache_option;
extern const cli_option cli_max_body_option;
extern const cli_option cli_max_upload_option;
extern const cli_option cli_max_connections_option;
extern const cli_option cli_buffers_option;
extern const cli_option cli_tls_cert_option;
extern const cli_option cli_log_prompts_option;
extern const cli_option cli_audit_log_option;
extern const cli_option cli_further_model_option;
extern const cli_option cli_speech_option;

/* Those that change a server's plan. */
#define CLI_SERVER_MEMORY_OPTIONS                                                                  \
    &cli_config_option, &cli_queue_option, &cli_kv_tokens_option, &cli_reply_cache_option,         \
        &cli_max_connections_option, &cli_max_body_option, &cli_max_upload_option,                 \
        &cli_buffers_option, &cli_log_prompts_option, &cli_audit_log_option, &cli_tls_cert_option, \
        &cli_further_model_option, &cli_speech_option, CLI_SERVER_RUNG_OPTIONS

typedef struct cli_serving {
    cli_config config;
    server_options server;
    cli_session session; /* The runtime, and the options that every language model starts from. */
    cli_prefixes prefixes;
    bool has_model;                           /* Of language or of speech. */
    server_source sources[SERVER_MAX_MODELS]; /* Of the server's `model_names`. */
} cli_serving;

static inline bool cli_serves_language(const cli_serving *serving) {
    return serving->has_model && !serving->sources[0].is_speech;
}

/* Reads the config, and those of the server's options that take memory. The serving must stay
 * where it is. Free it either way. */
takt_status cli_serving_read(cli_serving *serving, const cli_arguments *given, takt_error *error);
/* Loads the tasks and the encoder, and starts a runtime that leaves room for the server. The
 * server's names are those of the command line, whole. */
takt_status cli_serving_open(cli_serving *serving, takt_error *error);
/* Of all that is served. `model` is the language model's plan, or NULL if there is none. */
cli_plan cli_serving_plan(const cli_serving *serving, const takt_plan *model);
/* A hub name as it is, and of a path the last part. */
takt_text cli_short_name(const char *model);
/* Gives an open session the pool and the caches of a server. */
takt_status cli_serving_size_caches(cli_session *session, const cli_arguments *arguments,
                                    takt_error *error);
/* Gives its pool two contexts. */
takt_status cli_serving_size_open_pool(cli_session *session, takt_error *error);
void cli_serving_free(cli_serving *serving);

#endif
