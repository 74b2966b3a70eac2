#include "server/request/readiness.h"

#include "server/state.h"

bool server_check_started(const takt_server *server, server_fault *fault) {
    if (server->is_draining)
        return server_fail_stopping(fault);
    return server->has_started ||
           server_fail(fault, SERVER_NOT_READY, NULL, "the model is still loading");
}

bool server_check_steps(const takt_server *server, server_fault *fault) {
    const uint32_t stalled_ms = takt_runtime_stalled_ms(server->runtime);
    return stalled_ms < server->options->watchdog_ms ||
           server_fail(fault, SERVER_STALLED, NULL,
                       "the engine has finished no step for %u ms; see --watchdog-ms", stalled_ms);
}

bool server_check_engine(const takt_server *server, server_fault *fault) {
    takt_error loss;
    if (takt_runtime_device_status(server->runtime, &loss) != TAKT_OK)
        return server_fail_library(fault, NULL, &loss);
    return server_check_steps(server, fault);
}

bool server_check_ready(takt_server *server, server_fault *fault) {
    takt_error trouble;
    if (!server_check_started(server, fault) || !server_check_engine(server, fault))
        return false;
    return server_roster_check(&server->roster, &trouble) == TAKT_OK ||
           server_fail(fault, SERVER_NOT_READY, NULL, "%s", trouble.message);
}
