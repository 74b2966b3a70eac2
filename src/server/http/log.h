/* Lines of JSON: on stdout, one for each request. A thread of its own writes them, so that a full
 * pipe or a slow disk loses lines, which are counted, and never stalls a stream. */
#ifndef TAKT_SERVER_HTTP_LOG_H
#define TAKT_SERVER_HTTP_LOG_H

#include "server/http/exchange.h"

typedef struct server_log server_log;

/* `body_bytes` is the largest request that a line may quote. */
size_t server_log_bytes(size_t body_bytes);
/* The file is then the log's to close, unless it is stdout. */
takt_status server_log_open(FILE *file, size_t body_bytes, server_log **out, takt_error *error);
/* Waits a moment for the last lines to be written. Does nothing to NULL. */
void server_log_close(server_log *log);

/* Opens an object with the time. Members follow, each after a comma. */
void server_log_begin_line(server_writer *line);
/* The members that say who asked, and for what route. */
void server_put_asker(server_writer *line, const server_exchange *exchange);
/* Empties `line`. False if it, or a write before it, was lost. */
bool server_log_end_line(server_log *log, server_writer *line);

/* All three, and the outcome. `fault` may be NULL. */
bool server_log_exchange(server_log *log, server_exchange *exchange, int status,
                         const server_fault *fault);

#endif
