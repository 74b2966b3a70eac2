/* The listening socket, and the limits on each connection that evhttp lacks: on their number, on
 * the time that a request takes to arrive, and on the memory that they hold together. */
#ifndef TAKT_SERVER_HTTP_CONNECTION_H
#define TAKT_SERVER_HTTP_CONNECTION_H

#include <openssl/types.h>

#include "server/http/exchange.h"

typedef enum server_phase {
    SERVER_PHASE_FREE,
    SERVER_PHASE_ACCEPTED,  /* evhttp has yet to make its own connection. */
    SERVER_PHASE_IDLE,      /* Before a request. */
    SERVER_PHASE_RECEIVING, /* Part of a request has come. */
    SERVER_PHASE_ANSWERING, /* Until the system has taken the whole reply. */
    SERVER_PHASE_CLOSING
} server_phase;

typedef struct server_connection {
    takt_server *server;
    server_phase phase;
    bool is_extra;  /* Accepted only to be told that there is no room. */
    bool lacks_tls; /* For want of memory. It is closed unread. */
    struct bufferevent *socket;
    struct evhttp_connection *http;
    struct evbuffer_cb_entry *input_watch;
    struct event *timer;
    size_t received_bytes; /* Of the request that is arriving. */
    size_t borrowed_bytes; /* For it, from the room for uploads. */
    uint64_t began_ns;
    server_exchange exchange;
} server_connection;

typedef struct server_listener {
    struct evhttp *http;
    struct evconnlistener *socket;
    SSL_CTX *tls;
    server_connection *connections;
    size_t capacity;
    size_t open_count;
    size_t extra_count;
    char url[80];
} server_listener;

/* The connections that can be open at once, extra ones included. */
size_t server_listener_capacity(const server_options *options);

/* Close the listener either way. */
takt_status server_listener_open(takt_server *server, takt_error *error);
void server_listener_close(server_listener *listener);

#endif
