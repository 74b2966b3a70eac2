/* The routes that say what is served, and whether it is. */
#include <inttypes.h>

#include "server/routes.h"

static void put_model(server_writer *out, const server_call *call) {
    const takt_model_info *info = takt_model_get_info(call->served->model);
    server_put(out, "{\"id\":");
    server_put_string(out, takt_text_of(call->served->name));
    server_put_format(out, ",\"object\":\"model\",\"created\":%" PRId64 ",\"owned_by\":\"takt\"",
                      call->served->offered_at);
    server_put_format(
        out,
        ",\"takt\":{\"architecture\":\"%s\",\"weights\":\"%s\",\"parameters\":%" PRIu64
        ",\"context_tokens\":%u,\"streams\":%u",
        info->architecture, info->weights, info->parameters, info->plan->context_tokens,
        info->plan->streams);
    const server_tool_syntax *syntax = &call->served->tool_syntax;
    server_put_format(out, ",\"tool_syntax\":%s,\"parallel_tool_calls\":%s}}",
                      server_tool_syntax_json(syntax), syntax->is_parallel ? "true" : "false");
}

bool server_answer_models(server_call *call) {
    server_writer body = {0};
    server_put(&body, "{\"object\":\"list\",\"data\":[");
    put_model(&body, call);
    server_put(&body, "]}");
    server_send_json(call->exchange, &body);
    return true;
}

/* As in a request, any name stands for the model that is served. */
bool server_answer_model(server_call *call) {
    server_writer body = {0};
    put_model(&body, call);
    server_send_json(call->exchange, &body);
    return true;
}

static bool send_status(server_call *call, const char *status) {
    server_writer body = {.is_vital = true};
    server_put_format(&body, "{\"status\":\"%s\"}", status);
    server_send_json(call->exchange, &body);
    return true;
}

bool server_answer_health(server_call *call) {
    return send_status(call, "ok");
}

bool server_answer_ready(server_call *call) {
    return send_status(call, "ready");
}
