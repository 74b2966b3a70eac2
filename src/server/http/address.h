/* IP addresses. No name is ever looked up, since that would be a connection to somewhere. */
#ifndef TAKT_SERVER_HTTP_ADDRESS_H
#define TAKT_SERVER_HTTP_ADDRESS_H

#include "server/http/sockets.h"

typedef struct server_address {
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    };
    ev_socklen_t size;
    bool is_loopback;
} server_address;

/* `host` is "localhost" or an address; one of IPv6 may be in brackets. */
bool server_address_parse(server_address *address, const char *host, uint16_t port);

/* The URL at which a listening socket is reached. */
void server_address_url(evutil_socket_t socket, const char *scheme, char *url, size_t capacity);

#endif
