/* The routes under /admin/models. The keeper makes one change at a time, and finishes it even if
 * its client leaves. */
#ifndef TAKT_SERVER_ROUTES_ADMIN_H
#define TAKT_SERVER_ROUTES_ADMIN_H

#include "server/request/call.h"

typedef struct server_admin {
    struct server_errand *errand; /* The change that is being made, or NULL. */
    uint64_t done_changes;
    uint64_t refused_changes;
} server_admin;

/* Audits and answers the change, if it is done. That counts as the runtime's news. */
void server_admin_collect(takt_server *server);

/* "models", and the members about memory. */
void server_put_roster(server_writer *out, takt_server *server);

#endif
