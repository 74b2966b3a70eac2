/* A thread for all that is slow about models: it makes changes, unloads the retired, and saves the
 * prefix caches. With none of that to do, it sleeps. */
#ifndef TAKT_SERVER_MODELS_KEEPER_H
#define TAKT_SERVER_MODELS_KEEPER_H

#include "server/models/change.h"
#include "server/models/roster.h"
#include "server/thread.h"

typedef struct server_keeper {
    takt_server *server;
    server_thread thread;
    atomic_uint_fast64_t failed_saves;

    server_change *change; /* Under the thread's mutex. */
} server_keeper;

/* Close the keeper either way. */
takt_status server_keeper_open(server_keeper *keeper, takt_server *server, takt_error *error);
/* Finishes a change, and saves once more. Does nothing to a keeper that is zeroed. */
void server_keeper_stop(server_keeper *keeper);
void server_keeper_close(server_keeper *keeper);

/* The change before must be done. False if the keeper has stopped. */
bool server_keeper_give(server_keeper *keeper, server_change *change);

/* On its own thread: waits until every retired model is unloaded, and nobody holds `leaving`, which
 * may be NULL. TAKT_ERR_BUSY if that takes longer than a drain may. */
takt_status server_keeper_await(server_keeper *keeper, const server_model *leaving,
                                takt_error *error);

#endif
