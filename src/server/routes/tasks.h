/* The tasks that are served, and the routes that list them and choose among them. */
#ifndef TAKT_SERVER_ROUTES_TASKS_H
#define TAKT_SERVER_ROUTES_TASKS_H

#include <stdatomic.h>

#include "server/request/call.h"

typedef struct server_task {
    takt_task *task;
    atomic_size_t climbing_jobs; /* Those whose verdict was not final at once. */
} server_task;

/* `name` has no bytes if the request gave none. NULL with the call's fault. */
server_task *server_find_task(server_call *call, takt_text name, bool has_labels);

#endif
