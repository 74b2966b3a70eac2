/* A reply that takes time. A handler starts it, on a reader's thread, and leaves it in the call's
 * exchange. From then on it is the loop's, which advances it whenever the runtime has news. */
#ifndef TAKT_SERVER_REQUEST_WORK_H
#define TAKT_SERVER_REQUEST_WORK_H

#include "server/http/fault.h"

typedef struct server_exchange server_exchange;

/* None of these may wait for anything. Work that ends frees itself, and leaves the exchange. */
typedef struct server_work_kind {
    void (*advance)(server_exchange *exchange);
    /* Ends the work and the exchange. May be NULL for work that never streams. */
    void (*fail)(server_exchange *exchange, const server_fault *fault);
    /* Ends the work, and sends nothing. */
    void (*cancel)(server_exchange *exchange);
} server_work_kind;

typedef struct server_work {
    const server_work_kind *kind; /* NULL if there is none. */
    void *state;
} server_work;

void server_work_fail(server_exchange *exchange, const server_fault *fault);
/* Does nothing to an exchange with no work. */
void server_work_cancel(server_exchange *exchange);

/* For `advance`: has it called again by then, even if there is no news. */
void server_work_due(server_exchange *exchange, uint64_t due_ns);

/* When a reply must be under way, if it is to arrive within `deadline_ms` of the request's first
 * byte. TAKT_NEVER for TAKT_UNLIMITED. */
uint64_t server_deadline_ns(const server_exchange *exchange, uint32_t deadline_ms);
/* Whole milliseconds from now, or 0. */
uint32_t server_ms_until(uint64_t deadline_ns);

#endif
