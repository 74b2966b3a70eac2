#include "cli/serve/supervisor.h"

#include <stdlib.h>

#include "cli/interrupt.h"
#include "cli/output.h"
#include "cli/service.h"

enum { SIGNS_IN_PATIENCE = 4, DRAIN_POLL_MS = 10, STOPPING_MS = 5000 };

/* Tells the manager whenever it is not what it was last told. */
static void report_status(takt_server *server, takt_error *told) {
    takt_error status;
    if (server_get_readiness(server, &status) == TAKT_OK)
        takt_error_set(&status, TAKT_OK, "ready at %s", server_url(server));
    if (strcmp(status.message, told->message) != 0)
        cli_service_started(status.message);
    *told = status;
}

/* Only a restart brings a lost GPU back, so the watchdog is left to see to that. */
static bool vouch(takt_server *server) {
    const bool is_alive = server_is_alive(server);
    if (is_alive && server_has_device(server))
        cli_service_alive();
    return is_alive;
}

static void drain(takt_server *server, uint32_t drain_ms, bool is_quiet) {
    cli_service_stopping(drain_ms + STOPPING_MS);
    const uint64_t end_ns = takt_time_after(takt_os_now_ns(), drain_ms);
    while (!cli_interrupted() && !server_drain(server, DRAIN_POLL_MS) && vouch(server)) {
        if (takt_os_now_ns() < end_ns)
            continue;
        if (!is_quiet)
            cli_note("ending the requests that are still open after %u ms", drain_ms);
        return;
    }
}

void cli_supervise(takt_server *server, uint32_t drain_ms, bool is_quiet) {
    const uint32_t patience_ms = cli_service_patience_ms();
    const uint32_t pause_ms =
        patience_ms == TAKT_UNLIMITED ? TAKT_UNLIMITED : patience_ms / SIGNS_IN_PATIENCE + 1;
    takt_error told = {0};
    do {
        if (vouch(server))
            report_status(server, &told);
        cli_wait_for_interrupt(pause_ms);
    } while (!cli_interrupted());

    /* A change of models may have requests waiting for it, so it is cut short only afterwards. */
    if (!cli_got_ctrl_c()) {
        cli_take_interrupt();
        drain(server, drain_ms, is_quiet);
        cli_raise_terminate();
    }
    if (server_is_alive(server) && server_await_step(server))
        return;
    cli_note("the server has hung, and ends without waiting for its threads");
    _Exit(EXIT_FAILURE);
}
