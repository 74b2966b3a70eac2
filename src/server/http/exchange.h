/* One request and its reply. However it ends, it is counted and logged once. */
#ifndef TAKT_SERVER_HTTP_EXCHANGE_H
#define TAKT_SERVER_HTTP_EXCHANGE_H

#include <event2/http.h>

#include "server/request/work.h"
#include "server/server.h"

struct server_exchange {
    takt_server *server;
    struct evhttp_request *request; /* NULL once the exchange has ended. */
    const char *client;             /* Its IP address. */
    uint64_t arrived_ns;            /* Of the first byte. */
    char id[17];

    const char *key_name; /* NULL if no key was needed. */
    uint64_t cache_scope;
    uint64_t conversation; /* A hash of the client's name for it, or 0. */
    bool awaits_audit;     /* An administrator's, and not yet in the audit log. */

    size_t borrowed_bytes;  /* For an upload, until a reader has its body. */
    struct server_job *job; /* While a reader has its body. */
    server_work work;       /* What is making the reply, if that takes time. */
    bool is_streaming;
    struct evhttp_request *draining; /* A stream that has ended, but is not all sent. */
    server_writer notes;             /* Members for the log's line, each after a comma. */
    server_writer logged_request;    /* Only if prompts are logged. */
};

/* `request` is NULL for one that is refused before it is whole. */
void server_exchange_begin(server_exchange *exchange, takt_server *server,
                           struct evhttp_request *request, const char *client, uint64_t arrived_ns);

/* Without the query. */
const char *server_path(const server_exchange *exchange);
const char *server_method_name(const server_exchange *exchange);
/* NULL if the request has no such header. */
const char *server_header(const server_exchange *exchange, const char *name);
void server_add_header(server_exchange *exchange, const char *name, const char *value);

/* Each of these ends the exchange, and empties `body`. */
void server_send(server_exchange *exchange, const char *content_type, server_writer *body);
void server_send_json(server_exchange *exchange, server_writer *body);
void server_send_nothing(server_exchange *exchange);
void server_send_fault(server_exchange *exchange, const server_fault *fault);
/* For an exchange with no request: writes the whole HTTP reply, which asks the client to leave. */
void server_send_early_fault(server_exchange *exchange, struct evbuffer *output,
                             const server_fault *fault);
/* The connection has gone, whether or not the exchange had ended. */
void server_exchange_abandon(server_exchange *exchange);

/* ---- Server-sent events ---- */

/* A stream with this much that the system will not take is left to wait for its client. */
enum { SERVER_HELD_BYTES = 8 * 1024 };

typedef void (*server_drained_fn)(struct evhttp_connection *connection, void *exchange);

void server_stream_begin(server_exchange *exchange);
/* Empties `events`. `drained` is called once the system has taken all of them. */
void server_stream_send(server_exchange *exchange, server_writer *events,
                        server_drained_fn drained);
size_t server_stream_unsent_bytes(const server_exchange *exchange);
/* Empties `last`, which is not empty. `fault` is NULL for a stream that ends as it should. */
void server_stream_end(server_exchange *exchange, server_writer *last, const server_fault *fault);

#endif
