/* GET /v1/models and /v1/models/NAME */
#include <inttypes.h>

#include "server/http/pool.h"
#include "server/routes/routes.h"
#include "server/state.h"

static void put_opening(server_writer *out, const char *name, int64_t created_at) {
    server_put(out, "{\"id\":");
    server_put_string(out, takt_text_of(name));
    server_put_format(out, ",\"object\":\"model\",\"created\":%" PRId64 ",\"owned_by\":\"takt\"",
                      created_at);
}

static void put_encoder(server_writer *out, const takt_server *server) {
    const takt_encoder_info *info = takt_encoder_get_info(server->options->encoder);
    put_opening(out, server->encoder_name, server->started_at);
    server_put(out, ",\"takt\":{\"provider\":");
    server_put_string(out, takt_text_of(info->provider));
    server_put_format(out, ",\"dimensions\":%u,\"context_tokens\":%u}}", info->dimensions,
                      info->max_tokens);
}

static const char *inputs_of(const takt_model_info *info) {
    if (info->takes_speech)
        return "\"speech\"";
    return info->takes_pictures ? "\"text\",\"pictures\"" : "\"text\"";
}

static void put_details(server_writer *out, const server_model *served) {
    const takt_model_info *info = takt_model_get_info(served->model);
    server_put_format(
        out,
        ",\"takt\":{\"architecture\":\"%s\",\"weights\":\"%s\",\"parameters\":%" PRIu64
        ",\"context_tokens\":%u,\"streams\":%u",
        info->architecture, info->weights, info->parameters, info->plan->context_tokens,
        info->plan->streams);
    server_put_format(out, ",\"takes\":[%s]", inputs_of(info));
    const server_tool_syntax *syntax = &served->tool_syntax;
    server_put_format(out, ",\"tool_syntax\":%s,\"parallel_tool_calls\":%s}",
                      server_tool_syntax_json(syntax), syntax->is_parallel ? "true" : "false");
}

static void put_model(server_writer *out, const takt_server *server, const server_slot *slot) {
    put_opening(out, slot->name, slot->served ? slot->served->offered_at : server->started_at);
    if (slot->served)
        put_details(out, slot->served);
    server_put(out, "}");
}

bool server_answer_models(server_call *call) {
    takt_server *server = call->exchange->server;
    server_writer list = {0};
    takt_mutex_lock(&server->roster.mutex);
    for (size_t i = 0; i < SERVER_MAX_MODELS; i++) {
        if (!server->roster.slots[i].name[0])
            continue;
        server_put_comma(&list);
        put_model(&list, server, &server->roster.slots[i]);
    }
    takt_mutex_unlock(&server->roster.mutex);
    if (server->options->encoder) {
        server_put_comma(&list);
        put_encoder(&list, server);
    }
    server_writer body = {0};
    server_put(&body, "{\"object\":\"list\",\"data\":[");
    server_put_moved(&body, &list);
    server_put(&body, "]}");
    server_send_json(call->exchange, &body);
    return true;
}

/* As in a request, a name that nothing has stands for the main model. */
static bool put_named(server_writer *out, takt_server *server, const char *name) {
    const server_slot *slot =
        *name ? server_roster_find(&server->roster, takt_text_of(name)) : NULL;
    const bool has_main = server->roster.slots[0].name[0];
    if (server->options->encoder && (!has_main || strcmp(name, server->encoder_name) == 0))
        put_encoder(out, server);
    else if (has_main)
        put_model(out, server, slot ? slot : server->roster.slots);
    return has_main || server->options->encoder;
}

bool server_answer_model(server_call *call) {
    takt_server *server = call->exchange->server;
    char *name = evhttp_uridecode(server_path(call->exchange) + strlen("/v1/models/"), false, NULL);
    server_writer body = {0};
    takt_mutex_lock(&server->roster.mutex);
    const bool is_found = put_named(&body, server, name ? name : "");
    takt_mutex_unlock(&server->roster.mutex);
    server_pool_free(name);
    if (!is_found)
        return server_fail_no_model(&call->fault);
    server_send_json(call->exchange, &body);
    return true;
}
