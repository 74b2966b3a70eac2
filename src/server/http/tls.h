#ifndef TAKT_SERVER_HTTP_TLS_H
#define TAKT_SERVER_HTTP_TLS_H

#include <event2/bufferevent.h>
#include <openssl/types.h>

#include "server/server.h"

/* Reads the certificate and its key. Free `*context` with SSL_CTX_free() either way. */
takt_status server_tls_open(const server_options *options, SSL_CTX **context, takt_error *error);

/* A socket that will accept a handshake, or NULL if the pool is short. */
struct bufferevent *server_tls_socket(SSL_CTX *context, struct event_base *events);

#endif
