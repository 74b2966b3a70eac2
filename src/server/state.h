/* A running server. Except where it says otherwise, all of it belongs to the loop's thread. */
#ifndef TAKT_SERVER_STATE_H
#define TAKT_SERVER_STATE_H

#include <stdatomic.h>

#include "base/os.h"
#include "server/connection.h"
#include "server/guard.h"
#include "server/log.h"
#include "server/metrics.h"
#include "server/page.h"
#include "server/reader.h"
#include "server/routes.h"

struct takt_server {
    const server_options *options;
    takt_runtime *runtime;

    /* Written by the thread that offers the model, before it sets `is_ready`. */
    server_model served;
    atomic_bool is_ready;
    atomic_bool is_stopping;

    struct event_base *events;
    struct event *news; /* The watcher activates it when some request has an event. */
    takt_thread loop_thread;
    takt_thread watcher_thread;
    bool has_loop;
    bool has_watcher;

    server_listener listener;
    server_reader reader;
    server_guard guard;
    server_page page;
    server_metrics metrics;
    server_log *log;
};

#endif
