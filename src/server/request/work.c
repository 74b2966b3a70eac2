#include "server/request/work.h"

#include <event2/event.h>

#include "server/state.h"

/* For the watcher and the loop to wake, and the reply to be written. */
enum { SENDING_MS = 3 };

void server_work_cancel(server_exchange *exchange) {
    if (exchange->work.kind)
        exchange->work.kind->cancel(exchange);
}

void server_work_fail(server_exchange *exchange, const server_fault *fault) {
    if (exchange->work.kind->fail) {
        exchange->work.kind->fail(exchange, fault);
        return;
    }
    server_work_cancel(exchange);
    server_send_fault(exchange, fault);
}

void server_work_due(server_exchange *exchange, uint64_t due_ns) {
    takt_server *server = exchange->server;
    if (due_ns >= server->alarm_ns)
        return;
    server->alarm_ns = due_ns;
    const uint64_t wait_us = takt_divide_up(due_ns - takt_min(due_ns, takt_os_now_ns()), 1000);
    const struct timeval wait = {(long)(wait_us / 1000000), (long)(wait_us % 1000000)};
    evtimer_add(server->alarm, &wait);
}

uint64_t server_deadline_ns(const server_exchange *exchange, uint32_t deadline_ms) {
    if (deadline_ms == TAKT_UNLIMITED)
        return TAKT_NEVER;
    const uint32_t working_ms = deadline_ms > SENDING_MS ? deadline_ms - SENDING_MS : 0;
    return takt_time_after(exchange->arrived_ns, working_ms);
}

uint32_t server_ms_until(uint64_t deadline_ns) {
    if (deadline_ns == TAKT_NEVER)
        return TAKT_UNLIMITED;
    return (uint32_t)((deadline_ns - takt_min(deadline_ns, takt_os_now_ns())) / TAKT_NS_PER_MS);
}
