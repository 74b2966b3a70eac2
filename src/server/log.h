/* One JSON line on stdout for each request. A thread of its own writes them, so that a full pipe
 * or a slow disk loses lines, which are counted, and never stalls a stream. */
#ifndef TAKT_SERVER_LOG_H
#define TAKT_SERVER_LOG_H

#include "server/exchange.h"

typedef struct server_log server_log;

size_t server_log_bytes(const server_options *options);
takt_status server_log_open(const server_options *options, server_log **out, takt_error *error);
/* Waits a moment for the last lines to be written. Does nothing to NULL. */
void server_log_close(server_log *log);

/* `fault` may be NULL. False if this line, or a write before it, was lost. */
bool server_log_exchange(server_log *log, server_exchange *exchange, int status,
                         const server_fault *fault);

#endif
