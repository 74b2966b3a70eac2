/* The server's life, and two of its threads: the loop, and a watcher that brings it the engine's
 * news.
 */
#include "server/server.h"

#include <event2/event.h>
#include <stdlib.h>
#include <time.h>

#include "server/pool.h"
#include "server/routes.h"
#include "server/sockets.h"
#include "server/state.h"

enum {
    /* Pages of libevent, libcrypto and this folder, and the stacks of its threads. */
    CODE_BYTES = 3584 * 1024,
    TLS_CODE_BYTES = 2048 * 1024,
    /* What each connection adds to the pool's limit, so that it is there when bodies take the rest.
     */
    CONNECTION_BYTES = 4 * 1024,
    TLS_CONNECTION_BYTES = 32 * 1024,
    /* libevent's allocations are never refused, so the pool can pass its limit: by one read that
     * is all tiny headers, and by a refusal for each connection. */
    OVERRUN_BYTES = 1024 * 1024,
    REFUSAL_BYTES = 8 * 1024,

    CALLBACKS_BETWEEN_POLLS = 16,
    FAREWELL_MS = 20,
};

/* ---- Options ---- */

takt_status server_check_sizes(const server_options *options, takt_error *error) {
    if (options->body_bytes > SERVER_MAX_BODY_BYTES)
        return takt_fail(error, TAKT_ERR_ARGUMENT, "--max-body can be at most %zu MiB",
                         takt_mib(SERVER_MAX_BODY_BYTES));
    const size_t least_bytes = TAKT_MIB + 2 * options->body_bytes;
    if (options->buffer_bytes < least_bytes)
        return takt_fail(error, TAKT_ERR_ARGUMENT,
                         "--buffers must be at least %zu bytes: 1 MiB and twice --max-body",
                         least_bytes);
    return TAKT_OK;
}

static size_t pool_limit_bytes(const server_options *options) {
    const size_t each_bytes = options->tls_certificate ? TLS_CONNECTION_BYTES : CONNECTION_BYTES;
    return options->buffer_bytes + server_listener_capacity(options) * each_bytes +
           remote_tls_bytes(&options->remote);
}

size_t server_planned_bytes(const server_options *options) {
    const size_t connections = server_listener_capacity(options);
    const size_t code_bytes = CODE_BYTES + (options->tls_certificate ? TLS_CODE_BYTES : 0);
    const size_t state_bytes = sizeof(takt_server) + connections * sizeof(server_connection);
    const size_t pool_bytes =
        pool_limit_bytes(options) + OVERRUN_BYTES + connections * REFUSAL_BYTES;
    const size_t hole_bytes = pool_bytes / 8; /* That malloc leaves between its blocks. */
    const size_t reader_bytes = (options->task_count > 0 ? 2 : 1) * server_reader_bytes(options);
    /* What OpenSSL allocates for the remote client is in the pool. */
    const size_t remote_bytes =
        remote_planned_bytes(&options->remote) - remote_tls_bytes(&options->remote);
    return code_bytes + state_bytes + pool_bytes + hole_bytes + reader_bytes + remote_bytes +
           server_log_bytes(options);
}

/* ---- Threads ---- */

static void on_news(evutil_socket_t unused, short what, void *argument) {
    (void)unused;
    (void)what;
    takt_server *server = argument;
    const bool is_stopping = server->is_stopping;
    server->alarm_ns = TAKT_NEVER;
    server_reader_collect(&server->task_reader);
    server_reader_collect(&server->reader);
    server_fault farewell;
    if (is_stopping) {
        (void)server_fail_stopping(&farewell);
        event_base_loopexit(server->events, &(struct timeval){.tv_usec = FAREWELL_MS * 1000});
    }
    for (size_t i = 0; i < server->listener.capacity; i++) {
        server_exchange *exchange = &server->listener.connections[i].exchange;
        if (exchange->work.kind && is_stopping)
            server_work_fail(exchange, &farewell);
        else if (exchange->work.kind)
            exchange->work.kind->advance(exchange);
    }
}

static void *watch_runtime(void *argument) {
    takt_server *server = argument;
    uint64_t seen = 0;
    for (bool is_stopping = false; !is_stopping;) {
        takt_runtime_wait(server->runtime, &seen, TAKT_UNLIMITED);
        is_stopping = server->is_stopping;
        event_active(server->news, 0, 0);
    }
    return NULL;
}

static void *run_loop(void *argument) {
    takt_server *server = argument;
    event_base_loop(server->events, EVLOOP_NO_EXIT_ON_EMPTY);
    return NULL;
}

static takt_status open_events(takt_server *server, takt_error *error) {
    struct event_config *config = server_sockets_start() ? event_config_new() : NULL;
    if (config) {
        /* News that keeps coming would otherwise keep the loop from its sockets. */
        event_config_set_max_dispatch_interval(config, NULL, CALLBACKS_BETWEEN_POLLS, 0);
        /* The default clock is coarse, and stands still while callbacks run. */
        event_config_set_flag(config,
                              EVENT_BASE_FLAG_PRECISE_TIMER | EVENT_BASE_FLAG_NO_CACHE_TIME);
        server->events = event_base_new_with_config(config);
        event_config_free(config);
    }
    if (server->events) {
        server->news = event_new(server->events, -1, 0, on_news, server);
        server->alarm = evtimer_new(server->events, on_news, server);
        server->alarm_ns = TAKT_NEVER;
    }
    if (!server->news || !server->alarm)
        return takt_fail(error, TAKT_ERR_SYSTEM, "cannot start libevent");
    return TAKT_OK;
}

/* ---- Starting and stopping ---- */

/* A name goes into JSON and labels, and this makes it as safe to print as errors are. */
static void keep_name(char kept[SERVER_NAME_BYTES], takt_text name) {
    takt_error line;
    const size_t size = takt_min(name.size, SERVER_NAME_BYTES - 1);
    takt_error_set(&line, TAKT_OK, "%.*s", (int)size, size > 0 ? name.bytes : "");
    memcpy(kept, line.message, size);
}

/* All that works on requests beside the loop. */
static takt_status open_helpers(takt_server *server, takt_error *error) {
    const server_options *options = server->options;
    keep_name(server->encoder_name, options->encoder_name);
    for (size_t i = 0; i < options->task_count; i++)
        server->tasks[i].task = options->tasks[i];
    TAKT_TRY(server_reader_open(&server->reader, server, error));
    if (options->task_count > 0)
        TAKT_TRY(server_reader_open(&server->task_reader, server, error));
    TAKT_TRY(server_embedder_open(&server->embedder, server->runtime, error));
    return remote_open(&options->remote, server->runtime, &server->remote, error);
}

takt_status server_start(const server_options *options, takt_runtime *runtime, takt_server **out,
                         takt_error *error) {
    *out = NULL;
    TAKT_TRY(server_check_sizes(options, error));
    TAKT_TRY(server_check_access(options, error));
    TAKT_TRY(server_pool_install(pool_limit_bytes(options), error));
    takt_server *server = calloc(1, sizeof *server);
    if (!server)
        return takt_fail(error, TAKT_ERR_SYSTEM, "out of memory");
    *out = server;
    server->options = options;
    server->runtime = runtime;

    TAKT_TRY(open_helpers(server, error));
    TAKT_TRY(server_guard_init(&server->guard, options, error));
    TAKT_TRY(server_page_init(&server->page, error));
    TAKT_TRY(server_log_open(options, &server->log, error));
    TAKT_TRY(open_events(server, error));
    TAKT_TRY(server_listener_open(server, error));
    const size_t resident_bytes = takt_os_resident_bytes();
    server->metrics.program_bytes =
        resident_bytes - takt_min(resident_bytes, server_pool_used_bytes());

    TAKT_TRY(takt_thread_start(&server->watcher_thread, watch_runtime, server, error));
    server->has_watcher = true;
    TAKT_TRY(takt_thread_start(&server->loop_thread, run_loop, server, error));
    server->has_loop = true;
    return TAKT_OK;
}

takt_status server_offer(takt_server *server, const server_offering *offering, takt_error *error) {
    server_model *served = &server->served;
    *served = (server_model){
        .model = offering->model,
        .date = offering->date,
        .places = offering->places,
        .planned_bytes = offering->planned_bytes,
        .offered_at = time(NULL),
    };
    if (served->model) {
        keep_name(served->name, server->options->model_name);
        server_learn_tool_syntax(takt_model_tokenizer(served->model), served->date,
                                 &served->tool_syntax);
        takt_stats_init(&served->stats_when_offered, sizeof served->stats_when_offered);
        TAKT_TRY(takt_model_get_stats(served->model, &served->stats_when_offered, error));
    }
    server->is_ready = true;
    return TAKT_OK;
}

const server_tool_syntax *server_tool_syntax_of(const takt_server *server) {
    return &server->served.tool_syntax;
}

const char *server_url(const takt_server *server) {
    return server->listener.url;
}

void server_stop(takt_server *server) {
    if (!server)
        return;
    server_reader_stop(&server->reader);
    server_reader_stop(&server->task_reader);
    server->is_stopping = true;
    server->is_ready = false;
    takt_runtime_wake(server->runtime);
    if (server->has_watcher)
        takt_thread_join(server->watcher_thread);
    if (server->has_loop)
        takt_thread_join(server->loop_thread);

    server_listener_close(&server->listener);
    server_reader_close(&server->reader);
    server_reader_close(&server->task_reader);
    server_embedder_close(&server->embedder);
    remote_close(server->remote);
    if (server->alarm)
        event_free(server->alarm);
    if (server->news)
        event_free(server->news);
    if (server->events)
        event_base_free(server->events);
    libevent_global_shutdown();
    server_log_close(server->log);
    free(server);
}
