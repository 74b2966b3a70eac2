#include "server/http/address.h"

#include <stdio.h>

bool server_address_parse(server_address *address, const char *host, uint16_t port) {
    enum { LOOPBACK_NETWORK = 127 };
    *address = (server_address){0};
    if (evutil_ascii_strcasecmp(host, "localhost") == 0)
        host = "127.0.0.1";
    if (evutil_inet_pton(AF_INET, host, &address->v4.sin_addr) == 1) {
        address->v4.sin_family = AF_INET;
        address->v4.sin_port = htons(port);
        address->size = sizeof address->v4;
        address->is_loopback = ntohl(address->v4.sin_addr.s_addr) >> 24 == LOOPBACK_NETWORK;
        return true;
    }

    char bare[INET6_ADDRSTRLEN];
    const bool has_brackets = host[0] == '[' && takt_ends_with(host, "]");
    const size_t size = strlen(host) - (has_brackets ? 2 : 0);
    if (size >= sizeof bare)
        return false;
    snprintf(bare, sizeof bare, "%.*s", (int)size, has_brackets ? host + 1 : host);
    if (evutil_inet_pton(AF_INET6, bare, &address->v6.sin6_addr) != 1)
        return false;
    address->v6.sin6_family = AF_INET6;
    address->v6.sin6_port = htons(port);
    address->size = sizeof address->v6;
    address->is_loopback = memcmp(&address->v6.sin6_addr, &in6addr_loopback, 16) == 0;
    return true;
}

void server_address_url(evutil_socket_t socket, const char *scheme, char *url, size_t capacity) {
    server_address address = {.size = sizeof address.v6};
    getsockname((server_socket)socket, &address.any, &address.size);
    char host[INET6_ADDRSTRLEN] = "";
    if (address.any.sa_family == AF_INET) {
        evutil_inet_ntop(AF_INET, &address.v4.sin_addr, host, sizeof host);
        snprintf(url, capacity, "%s://%s:%u", scheme, host, ntohs(address.v4.sin_port));
    } else {
        evutil_inet_ntop(AF_INET6, &address.v6.sin6_addr, host, sizeof host);
        snprintf(url, capacity, "%s://[%s]:%u", scheme, host, ntohs(address.v6.sin6_port));
    }
}
