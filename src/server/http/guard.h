/* Who may talk to the server: API keys, and the headers that give away a web page's request. */
#ifndef TAKT_SERVER_HTTP_GUARD_H
#define TAKT_SERVER_HTTP_GUARD_H

#include <openssl/sha.h>

#include "server/http/exchange.h"

typedef struct server_known_key {
    unsigned char digest[SHA256_DIGEST_LENGTH];
    char name[64];
} server_known_key;

typedef struct server_guard {
    bool is_loopback;
    server_known_key keys[SERVER_MAX_NAMES];
} server_guard;

takt_status server_guard_init(server_guard *guard, const server_options *options,
                              takt_error *error);

/* Checks Host and Origin, and lets an allowed origin read the reply. */
bool server_guard_source(server_exchange *exchange, server_fault *fault);
/* Gives the exchange its key's name and cache scope. */
bool server_guard_key(server_exchange *exchange, server_fault *fault);
bool server_guard_admin_key(server_exchange *exchange, server_fault *fault);

/* Answers a browser that asks what it may send, if that is what the request is. */
bool server_guard_preflight(server_exchange *exchange);

#endif
