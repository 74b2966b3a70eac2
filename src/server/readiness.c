#include "server/readiness.h"

#include "server/fields.h"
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

bool server_check_ready(takt_server *server, server_fault *fault) {
    takt_error trouble;
    if (!server_check_started(server, fault) || !server_check_steps(server, fault))
        return false;
    return server_roster_check(&server->roster, &trouble) == TAKT_OK ||
           server_fail(fault, SERVER_NOT_READY, NULL, "%s", trouble.message);
}

/* A deadline that is no number is refused later, when the body is read in earnest. */
static bool park(server_call *call) {
    const json_t *deadline = json_object_get(call->body, "deadline_ms");
    const json_int_t ms = json_is_integer(deadline) ? json_integer_value(deadline) : -1;
    const uint64_t until_ns = server_deadline_ns(
        call->exchange, ms >= 0 && ms <= INT32_MAX ? (uint32_t)ms : TAKT_UNLIMITED);
    if (takt_os_now_ns() >= until_ns)
        return server_fail(&call->fault, SERVER_DEADLINE, "deadline_ms",
                           "the deadline passed while the model was being swapped");
    call->parked_until_ns = until_ns;
    return false;
}

bool server_choose_model(server_call *call, bool may_divert) {
    takt_server *server = call->exchange->server;
    if (!server->has_started && server->options->model_count > 0)
        return server_check_started(server, &call->fault);
    if (!server_check_steps(server, &call->fault))
        return false;

    const takt_text name = server_text_of(json_object_get(call->body, "model"));
    const server_pick pick =
        server_roster_pick(&server->roster, name, may_divert, call->exchange->conversation);
    call->served = pick.served;
    call->shadow = pick.shadow;
    if (pick.served)
        return true;
    if (pick.must_wait)
        return park(call);
    if (pick.trouble.status != TAKT_OK)
        return server_fail(&call->fault, SERVER_NOT_READY, NULL, "%s", pick.trouble.message);
    return server_fail_no_model(&call->fault);
}
