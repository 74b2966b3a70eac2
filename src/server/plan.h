/* What a server takes of memory. server.h declares the part that the program needs. */
#ifndef TAKT_SERVER_PLAN_H
#define TAKT_SERVER_PLAN_H

#include "server/server.h"

size_t server_pool_limit_bytes(const server_options *options);
/* The largest request that a line of the log may quote. */
size_t server_logged_body_bytes(const server_options *options);

#endif
