/* A file of JSON lines: what administrators asked for and what came of it, and refused keys. It is
 * written as the log is, and never holds a key. With no such file, these do nothing. */
#ifndef TAKT_SERVER_HTTP_AUDIT_H
#define TAKT_SERVER_HTTP_AUDIT_H

#include "server/http/log.h"

typedef struct server_audit {
    server_log *log; /* NULL if there is none. */
    uint64_t allowance_spent_ns;
    uint64_t unlogged_refusals;
} server_audit;

takt_status server_audit_open(server_audit *audit, const char *path, takt_error *error);
void server_audit_close(takt_server *server);

/* Empties `members`, each of which follows a comma. `fault` may be NULL. */
void server_audit_admin(takt_server *server, server_writer *members, const char *outcome,
                        const server_fault *fault);

/* For every exchange that ends with a fault. */
void server_audit_fault(server_exchange *exchange, const server_fault *fault);

#endif
