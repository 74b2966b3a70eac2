/* The routes that say what is served, and whether it is. */
#include <inttypes.h>

#include "server/pool.h"
#include "server/state.h"

static void put_opening(server_writer *out, const server_call *call, const char *name) {
    server_put(out, "{\"id\":");
    server_put_string(out, takt_text_of(name));
    server_put_format(out, ",\"object\":\"model\",\"created\":%" PRId64 ",\"owned_by\":\"takt\"",
                      call->served->offered_at);
}

static void put_encoder(server_writer *out, const server_call *call) {
    const takt_server *server = call->exchange->server;
    const takt_encoder_info *info = takt_encoder_get_info(server->options->encoder);
    put_opening(out, call, server->encoder_name);
    server_put(out, ",\"takt\":{\"provider\":");
    server_put_string(out, takt_text_of(info->provider));
    server_put_format(out, ",\"dimensions\":%u,\"context_tokens\":%u}}", info->dimensions,
                      info->max_tokens);
}

static void put_model(server_writer *out, const server_call *call) {
    const takt_model_info *info = takt_model_get_info(call->served->model);
    put_opening(out, call, call->served->name);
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
    if (call->served->model)
        put_model(&body, call);
    if (call->exchange->server->options->encoder) {
        server_put(&body, call->served->model ? "," : "");
        put_encoder(&body, call);
    }
    server_put(&body, "]}");
    server_send_json(call->exchange, &body);
    return true;
}

/* As in a request, any name but the encoder's stands for the model that is served. */
bool server_answer_model(server_call *call) {
    const takt_server *server = call->exchange->server;
    const char *name = server_path(call->exchange) + strlen("/v1/models/");
    char *decoded = evhttp_uridecode(name, false, NULL);
    const bool names_encoder = decoded && strcmp(decoded, server->encoder_name) == 0;
    server_pool_free(decoded);

    server_writer body = {0};
    if (server->options->encoder && (names_encoder || !call->served->model))
        put_encoder(&body, call);
    else if (server_check_model(call))
        put_model(&body, call);
    else
        return false;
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
