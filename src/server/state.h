/* A running server. Except where it says otherwise, all of it belongs to the loop's thread. */
#ifndef TAKT_SERVER_STATE_H
#define TAKT_SERVER_STATE_H

#include <stdatomic.h>

#include "base/os.h"
#include "server/connection.h"
#include "server/embedder.h"
#include "server/guard.h"
#include "server/log.h"
#include "server/metrics.h"
#include "server/page.h"
#include "server/reader.h"
#include "server/tasks.h"

struct takt_server {
    const server_options *options;
    takt_runtime *runtime;

    /* These are for any thread. */
    server_task tasks[SERVER_MAX_TASKS];
    remote_client *remote; /* May be NULL. */
    char encoder_name[SERVER_NAME_BYTES];
    server_embedder embedder;

    /* Written by the thread that offers the model, before it sets `is_ready`. */
    server_model served;
    atomic_bool is_ready;
    atomic_bool is_stopping;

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
};

#endif
