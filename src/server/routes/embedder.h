/* A thread that computes embeddings and writes them out, since an encoder blocks, and so may
 * submitting to the model. Requests take turns, a text at a time. */
#ifndef TAKT_SERVER_ROUTES_EMBEDDER_H
#define TAKT_SERVER_ROUTES_EMBEDDER_H

#include <stdatomic.h>

#include "base/os.h"
#include "server/http/fault.h"
#include "server/models/roster.h"
#include "server/request/prompt.h"

enum { SERVER_EMBEDDINGS_AT_ONCE = 8 }; /* Of one request, in the model. */

/* One block of the pool, which ends with its inputs and what they point to. */
typedef struct server_embeddings {
    takt_encoder *encoder; /* NULL for the model. */
    server_model *served;
    const char *model_name;
    takt_pooling pooling;
    uint64_t cache_scope;
    int32_t priority;
    uint64_t deadline_ns;
    uint32_t dimensions;
    bool is_base64;
    bool is_list;

    atomic_int holders; /* The exchange and the embedder. */
    atomic_bool is_done;

    /* The embedder's, until it is done. */
    struct server_embeddings *next;
    takt_request *requests[SERVER_EMBEDDINGS_AT_ONCE];
    size_t submitted_count;
    size_t written_count;
    size_t token_count;
    server_writer items;
    bool has_failed;
    server_fault fault;

    size_t count;
    server_prompt inputs[];
} server_embeddings;

typedef struct server_embedder {
    takt_runtime *runtime;
    takt_thread thread;
    bool has_thread;
    atomic_bool is_stopping;
    _Atomic(server_embeddings *) arrivals;
} server_embedder;

takt_status server_embedder_open(server_embedder *embedder, takt_runtime *runtime,
                                 takt_error *error);
/* Once no exchange is open. Does nothing to one that is zeroed. */
void server_embedder_close(server_embedder *embedder);

/* The caller and the embedder then both hold them. */
void server_embedder_add(server_embedder *embedder, server_embeddings *embeddings);
/* Stops the work, if it is not done. */
void server_embeddings_release(server_embeddings *embeddings);

#endif
