/* A running server. Except where it says otherwise, all of it belongs to the loop's thread. */
#ifndef TAKT_SERVER_STATE_H
#define TAKT_SERVER_STATE_H

#include <stdatomic.h>

#include "base/os.h"
#include "server/generation/shadow.h"
#include "server/http/audit.h"
#include "server/http/connection.h"
#include "server/http/guard.h"
#include "server/http/log.h"
#include "server/media/decoder.h"
#include "server/metrics/metrics.h"
#include "server/models/keeper.h"
#include "server/request/reader.h"
#include "server/routes/admin.h"
#include "server/routes/embedder.h"
#include "server/routes/page.h"
#include "server/routes/tasks.h"

struct takt_server {
    const server_options *options;
    takt_runtime *runtime;
    int64_t started_at; /* Unix time. */

    /* These are for any thread. */
    server_task tasks[SERVER_MAX_TASKS];
    remote_client *remote; /* May be NULL. */
    char encoder_name[SERVER_NAME_BYTES];
    server_embedder embedder;
    server_decoder decoder;
    server_roster roster;
    server_keeper keeper;

    /* Each stays true once it is. */
    atomic_bool has_started;
    atomic_bool is_draining;
    atomic_bool is_stopping;

    takt_mutex drain_mutex;
    takt_condition has_drained;
    bool is_drained;
    _Atomic uint64_t poked_ns; /* When the loop was asked for a sign of life, or 0. */

    struct event_base *events;
    struct event *news;  /* The watcher activates it when some request has an event. */
    struct event *alarm; /* Does the same at `alarm_ns`. */
    uint64_t alarm_ns;
    takt_thread loop_thread;
    takt_thread watcher_thread;
    bool has_loop;
    bool has_watcher;

    server_listener listener;
    server_reader reader;
    server_reader task_reader; /* Only if there are tasks. */
    server_guard guard;
    server_page page;
    server_metrics metrics;
    server_log *log;
    server_audit audit;
    server_admin admin;
    server_shadow *shadows; /* Those whose real request is over. */
};

#endif
