/* GET /health and /ready */
#include "server/request/readiness.h"
#include "server/routes/routes.h"

static bool send_status(server_call *call, const char *status) {
    server_writer body = {.is_vital = true};
    server_put_format(&body, "{\"status\":\"%s\"}", status);
    server_send_json(call->exchange, &body);
    return true;
}

bool server_answer_health(server_call *call) {
    return server_check_engine(call->exchange->server, &call->fault) && send_status(call, "ok");
}

bool server_answer_ready(server_call *call) {
    return server_check_ready(call->exchange->server, &call->fault) && send_status(call, "ready");
}
