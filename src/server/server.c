/* The server's life, its loop, and the watcher that brings the loop the engine's news. */
#include "server/server.h"

#include <event2/event.h>
#include <stdlib.h>
#include <time.h>

#include "server/http/pool.h"
#include "server/http/sockets.h"
#include "server/plan.h"
#include "server/request/readiness.h"
#include "server/state.h"

enum {
    CALLBACKS_BETWEEN_POLLS = 16,
    FAREWELL_MS = 20,
    STEP_POLL_MS = 5,
};

/* ---- Threads ---- */

static void note_if_drained(takt_server *server) {
    for (size_t i = 0; i < server->listener.capacity; i++)
        if (server->listener.connections[i].phase == SERVER_PHASE_ANSWERING)
            return;
    takt_mutex_lock(&server->drain_mutex);
    server->is_drained = true;
    takt_condition_wake_all(&server->has_drained);
    takt_mutex_unlock(&server->drain_mutex);
}

static void on_news(evutil_socket_t unused, short what, void *argument) {
    (void)unused;
    (void)what;
    takt_server *server = argument;
    const bool is_stopping = server->is_stopping;
    server->alarm_ns = TAKT_NEVER;
    server->poked_ns = 0;
    server_admin_collect(server);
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
    server_shadows_advance(server);
    if (server->is_draining)
        note_if_drained(server);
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

/* All that works on requests beside the loop. */
static takt_status open_helpers(takt_server *server, takt_error *error) {
    const server_options *options = server->options;
    server_keep_name(server->encoder_name, options->encoder_name);
    for (size_t i = 0; i < options->model_count; i++)
        server_keep_name(server->roster.slots[i].name, options->model_names[i]);
    for (size_t i = 0; i < options->task_count; i++)
        server->tasks[i].task = options->tasks[i];
    TAKT_TRY(server_reader_open(&server->reader, server, error));
    if (options->task_count > 0)
        TAKT_TRY(server_reader_open(&server->task_reader, server, error));
    TAKT_TRY(server_embedder_open(&server->embedder, server->runtime, error));
    TAKT_TRY(server_decoder_open(&server->decoder, server, error));
    return remote_open(&options->remote, server->runtime, &server->remote, error);
}

takt_status server_start(const server_options *options, takt_runtime *runtime, takt_server **out,
                         takt_error *error) {
    *out = NULL;
    TAKT_TRY(server_check_sizes(options, error));
    TAKT_TRY(server_check_access(options, error));
    TAKT_TRY(server_pool_install(server_pool_limit_bytes(options),
                                 server_upload_room_bytes(options), error));
    takt_server *server = calloc(1, sizeof *server);
    if (!server)
        return takt_fail(error, TAKT_ERR_SYSTEM, "out of memory");
    *out = server;
    server->options = options;
    server->runtime = runtime;
    server->started_at = time(NULL);
    server_roster_open(&server->roster);
    takt_mutex_init(&server->drain_mutex);
    takt_condition_init(&server->has_drained);

    TAKT_TRY(open_helpers(server, error));
    TAKT_TRY(server_guard_init(&server->guard, options, error));
    TAKT_TRY(server_page_init(&server->page, error));
    TAKT_TRY(server_log_open(stdout, server_logged_body_bytes(options), &server->log, error));
    TAKT_TRY(server_audit_open(&server->audit, options->audit_path, error));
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

takt_model *server_added_model(const takt_server *server, size_t index,
                               const server_tool_syntax **syntax) {
    const server_model *served = server->roster.slots[index].served;
    *syntax = served ? &served->tool_syntax : NULL;
    return served ? served->model : NULL;
}

takt_status server_open_doors(takt_server *server, takt_error *error) {
    TAKT_TRY(server_keeper_open(&server->keeper, server, error));
    server->has_started = true;
    return TAKT_OK;
}

takt_status server_get_readiness(takt_server *server, takt_error *error) {
    server_fault fault;
    if (server_check_ready(server, &fault))
        return TAKT_OK;
    return takt_fail(error, TAKT_ERR_CHECK, "%s", fault.cause.message);
}

/* Neither this nor the drain takes the runtime's mutex, which a hung engine may have. */
bool server_is_alive(takt_server *server) {
    const uint64_t now_ns = takt_os_now_ns();
    uint64_t poked_ns = 0;
    if (atomic_compare_exchange_strong(&server->poked_ns, &poked_ns, now_ns))
        poked_ns = now_ns;
    event_active(server->news, 0, 0);
    server_fault fault;
    return server_check_steps(server, &fault) &&
           now_ns < takt_time_after(poked_ns, server->options->watchdog_ms);
}

bool server_has_device(const takt_server *server) {
    return takt_runtime_device_status(server->runtime, NULL) == TAKT_OK;
}

bool server_drain(takt_server *server, uint32_t wait_ms) {
    const uint64_t until_ns = takt_time_after(takt_os_now_ns(), wait_ms);
    server->is_draining = true;
    event_active(server->news, 0, 0);
    takt_mutex_lock(&server->drain_mutex);
    if (!server->is_drained)
        takt_condition_wait_until(&server->has_drained, &server->drain_mutex, until_ns);
    const bool is_drained = server->is_drained;
    takt_mutex_unlock(&server->drain_mutex);
    return is_drained;
}

bool server_await_step(takt_server *server) {
    const uint64_t start_ns = takt_os_now_ns();
    server_fault fault;
    while (server_check_steps(server, &fault)) {
        const uint32_t stalled_ms = takt_runtime_stalled_ms(server->runtime);
        if (takt_os_now_ns() - start_ns >= stalled_ms * TAKT_NS_PER_MS)
            return true;
        takt_mutex_lock(&server->drain_mutex);
        takt_condition_wait_until(&server->has_drained, &server->drain_mutex,
                                  takt_time_after(takt_os_now_ns(), STEP_POLL_MS));
        takt_mutex_unlock(&server->drain_mutex);
    }
    return false;
}

const char *server_url(const takt_server *server) {
    return server->listener.url;
}

void server_stop(takt_server *server) {
    if (!server)
        return;
    server->is_draining = true;
    server_keeper_stop(&server->keeper);
    server_reader_stop(&server->reader);
    server_reader_stop(&server->task_reader);
    server->is_stopping = true;
    takt_runtime_wake(server->runtime);
    if (server->has_watcher)
        takt_thread_join(server->watcher_thread);
    if (server->has_loop)
        takt_thread_join(server->loop_thread);

    server_listener_close(&server->listener);
    server_decoder_close(&server->decoder);
    server_reader_close(&server->reader);
    server_reader_close(&server->task_reader);
    server_embedder_close(&server->embedder);
    server_admin_collect(server);
    server_audit_close(server);
    server_shadows_close(server);
    server_keeper_close(&server->keeper);
    server_roster_close(&server->roster);
    remote_close(server->remote);
    if (server->alarm)
        event_free(server->alarm);
    if (server->news)
        event_free(server->news);
    if (server->events)
        event_base_free(server->events);
    libevent_global_shutdown();
    server_log_close(server->log);
    takt_condition_destroy(&server->has_drained);
    takt_mutex_destroy(&server->drain_mutex);
    free(server);
}
