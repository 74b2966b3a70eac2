/* A change to the models that are served. One that fails leaves them as they were. */
#ifndef TAKT_SERVER_MODELS_CHANGE_H
#define TAKT_SERVER_MODELS_CHANGE_H

#include <stdatomic.h>

#include "server/http/fault.h"
#include "server/server.h"

typedef enum server_action {
    SERVER_LOAD,
    SERVER_SWAP,
    SERVER_ROLL_BACK,
    SERVER_UNLOAD,
    SERVER_SET_CANARY,
    SERVER_SET_SHADOW
} server_action;

typedef struct server_change {
    server_action action;
    char name[SERVER_NAME_BYTES]; /* Empty for the main model's. */
    server_source source;
    char sha256[65];
    bool is_forced; /* Go on even if there would be no way back. */
    char to[SERVER_NAME_BYTES];
    float percent;

    /* The keeper's, until it is done. */
    atomic_bool is_done;
    bool has_failed;
    server_fault fault;
    bool has_switched;
    double switch_ms;
    double pause_ms; /* For which requests waited, if both models did not fit. */
} server_change;

/* For the keeper. */
void server_make_change(takt_server *server, server_change *change);

#endif
