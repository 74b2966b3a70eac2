#include "server/plan.h"

#include "server/state.h"

enum {
    /* Pages of libevent, libcrypto and this folder, and the stacks of its threads. */
    CODE_BYTES = 3584 * 1024,
    TLS_CODE_BYTES = 2048 * 1024,
    /* What each connection adds to the pool's limit, so that bodies cannot crowd it out. */
    CONNECTION_BYTES = 4 * 1024,
    TLS_CONNECTION_BYTES = 32 * 1024,
    /* libevent's allocations are never refused, so the pool can pass its limit: by one read that
     * is all tiny headers, and by a refusal for each connection. */
    OVERRUN_BYTES = 1024 * 1024,
    REFUSAL_BYTES = 8 * 1024,
};

takt_status server_check_sizes(const server_options *options, takt_error *error) {
    if (options->body_bytes > SERVER_MAX_BODY_BYTES)
        return takt_fail(error, TAKT_ERR_ARGUMENT, "--max-body can be at most %zu MiB",
                         takt_mib(SERVER_MAX_BODY_BYTES));
    if (options->upload_bytes > SERVER_MAX_BODY_BYTES - options->body_bytes)
        return takt_fail(error, TAKT_ERR_ARGUMENT,
                         "--max-upload and --max-body can be at most %zu MiB together",
                         takt_mib(SERVER_MAX_BODY_BYTES));
    const size_t least_bytes = TAKT_MIB + 2 * options->body_bytes;
    if (options->buffer_bytes < least_bytes)
        return takt_fail(error, TAKT_ERR_ARGUMENT,
                         "--buffers must be at least %zu bytes: 1 MiB and twice --max-body",
                         least_bytes);
    return TAKT_OK;
}

size_t server_pool_limit_bytes(const server_options *options) {
    const size_t each_bytes = options->tls_certificate ? TLS_CONNECTION_BYTES : CONNECTION_BYTES;
    return options->buffer_bytes + server_listener_capacity(options) * each_bytes +
           remote_tls_bytes(&options->remote);
}

size_t server_logged_body_bytes(const server_options *options) {
    return options->logs_prompts ? options->body_bytes : 0;
}

size_t server_planned_bytes(const server_options *options) {
    const size_t connections = server_listener_capacity(options);
    const size_t code_bytes = CODE_BYTES + (options->tls_certificate ? TLS_CODE_BYTES : 0);
    const size_t state_bytes = sizeof(takt_server) + connections * sizeof(server_connection) +
                               SERVER_MAX_MODELS * sizeof(server_model);
    /* An upload is in the pool as it arrives, and then in one piece. */
    const size_t upload_bytes = server_upload_room_bytes(options);
    const size_t pool_bytes = server_pool_limit_bytes(options) + upload_bytes + OVERRUN_BYTES +
                              connections * REFUSAL_BYTES;
    const size_t hole_bytes = pool_bytes / 8; /* That malloc leaves between its blocks. */
    const size_t reader_bytes = (options->task_count > 0 ? 2 : 1) * server_reader_bytes(options);
    /* What OpenSSL allocates for the remote client is in the pool. */
    const size_t remote_bytes =
        remote_planned_bytes(&options->remote) - remote_tls_bytes(&options->remote);
    const size_t log_bytes = server_log_bytes(server_logged_body_bytes(options)) +
                             (options->audit_path ? server_log_bytes(0) : 0);
    return code_bytes + state_bytes + pool_bytes + hole_bytes + reader_bytes + remote_bytes +
           log_bytes + upload_bytes;
}
