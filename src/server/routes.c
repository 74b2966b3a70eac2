#include "server/routes.h"

#include "base/json.h"
#include "server/state.h"

typedef struct route_entry {
    const char *path; /* One that ends with a star stands for all that start so. */
    enum evhttp_cmd_type method;
    bool (*answer)(server_call *call);
    bool is_public;
    bool needs_no_model;
} route_entry;

static const route_entry routes[] = {
    {"/v1/chat/completions", EVHTTP_REQ_POST, server_answer_chat},
    {"/v1/completions", EVHTTP_REQ_POST, server_answer_completions},
    {"/v1/responses", EVHTTP_REQ_POST, server_answer_responses},
    {"/tokenize", EVHTTP_REQ_POST, server_answer_tokenize},
    {"/v1/models", EVHTTP_REQ_GET, server_answer_models},
    {"/v1/models/*", EVHTTP_REQ_GET, server_answer_model},
    {"/metrics", EVHTTP_REQ_GET, server_answer_metrics, .needs_no_model = true},
    {"/ready", EVHTTP_REQ_GET, server_answer_ready, .is_public = true},
    {"/health", EVHTTP_REQ_GET, server_answer_health, .is_public = true, .needs_no_model = true},
    {"/", EVHTTP_REQ_GET, server_answer_page, .is_public = true, .needs_no_model = true},
};

static const struct {
    enum evhttp_cmd_type method;
    const char *name;
} methods[] = {
    {EVHTTP_REQ_GET, "GET"},     {EVHTTP_REQ_POST, "POST"},       {EVHTTP_REQ_HEAD, "HEAD"},
    {EVHTTP_REQ_PUT, "PUT"},     {EVHTTP_REQ_DELETE, "DELETE"},   {EVHTTP_REQ_OPTIONS, "OPTIONS"},
    {EVHTTP_REQ_TRACE, "TRACE"}, {EVHTTP_REQ_CONNECT, "CONNECT"}, {EVHTTP_REQ_PATCH, "PATCH"},
};

const char *server_method_name(const server_exchange *exchange) {
    for (size_t i = 0; i < TAKT_COUNT(methods); i++)
        if (methods[i].method == evhttp_request_get_command(exchange->request))
            return methods[i].name;
    return "OTHER";
}

const char *server_path(const server_exchange *exchange) {
    const struct evhttp_uri *uri = evhttp_request_get_evhttp_uri(exchange->request);
    const char *path = uri ? evhttp_uri_get_path(uri) : NULL;
    return path ? path : "";
}

static const route_entry *find_route(const char *path) {
    for (size_t i = 0; i < TAKT_COUNT(routes); i++) {
        const size_t size = strcspn(routes[i].path, "*");
        const bool takes_more = routes[i].path[size] == '*';
        if (strncmp(path, routes[i].path, size) == 0 && (takes_more || path[size] == '\0'))
            return &routes[i];
    }
    return NULL;
}

static bool check_method(server_call *call, const route_entry *route) {
    const enum evhttp_cmd_type method = evhttp_request_get_command(call->exchange->request);
    const bool is_get = route->method == EVHTTP_REQ_GET;
    if (method == route->method || (is_get && method == EVHTTP_REQ_HEAD))
        return true;
    const char *allowed = is_get ? "GET, HEAD" : "POST";
    server_add_header(call->exchange, "Allow", allowed);
    return server_fail(&call->fault, SERVER_WRONG_METHOD, NULL, "%s takes %s, not %s", route->path,
                       allowed, server_method_name(call->exchange));
}

/* ---- Bodies ---- */

size_t server_reading_bytes(const server_options *options) {
    /* A body that is all one string takes six times its size, with its tokens ten. */
    return 10 * options->body_bytes + 8 * TAKT_ARENA_CHUNK_BYTES;
}

bool server_fail_body_size(server_fault *fault, const server_options *options) {
    return server_fail(fault, SERVER_TOO_LARGE, NULL,
                       "the body is over the limit of %zu bytes; see --max-body",
                       options->body_bytes);
}

static bool parse_body(server_call *call, takt_json *json) {
    const server_options *options = call->exchange->server->options;
    struct evbuffer *input = evhttp_request_get_input_buffer(call->exchange->request);
    const size_t size = evbuffer_get_length(input);
    char *bytes = size <= options->body_bytes ? takt_arena_alloc(&call->arena, size + 1, 1) : NULL;
    if (!bytes)
        return server_fail_body_size(&call->fault, options);
    evbuffer_remove(input, bytes, size);

    const takt_text text = {bytes, size};
    if (takt_json_census_text(text).depth > SERVER_MAX_JSON_DEPTH)
        return server_fail(&call->fault, SERVER_INVALID_JSON, NULL,
                           "the body is nested more than %d deep", SERVER_MAX_JSON_DEPTH);
    takt_error error;
    const takt_status status = takt_json_parse(json, text, "the body", call->arena.budget, &error);
    takt_arena_release(&call->arena);
    if (status == TAKT_ERR_BUDGET)
        return server_fail(&call->fault, SERVER_TOO_LARGE, NULL,
                           "the body has too many JSON values; see --max-body");
    if (status != TAKT_OK)
        return server_fail(&call->fault, SERVER_INVALID_JSON, NULL, "%s", error.message);
    return true;
}

static bool answer_with_body(server_call *call, const route_entry *route) {
    server_exchange *exchange = call->exchange;
    takt_json json = {0};
    if (!parse_body(call, &json))
        return false;
    call->body = json.root;
    if (exchange->server->options->logs_prompts) {
        server_put(&exchange->logged_request, ",\"request\":");
        server_put_json(&exchange->logged_request, call->body);
    }
    const bool is_answered = route->answer(call);
    takt_json_free(&json);
    return is_answered;
}

/* ---- Dispatch ---- */

static bool answer(server_call *call) {
    server_exchange *exchange = call->exchange;
    if (!server_guard_source(exchange, &call->fault))
        return false;
    if (server_guard_preflight(exchange))
        return true;

    const char *path = server_path(exchange);
    const route_entry *route = find_route(path);
    if (!route)
        return server_fail(&call->fault, SERVER_NOT_FOUND, NULL, "there is no route %.200s", path);
    if (!route->is_public && !server_guard_key(exchange, &call->fault))
        return false;
    if (!check_method(call, route))
        return false;
    if (!call->served && !route->needs_no_model)
        return server_fail(&call->fault, SERVER_NOT_READY, NULL, "%s",
                           exchange->server->is_stopping ? "the server is stopping"
                                                         : "the model is still loading");
    return route->method == EVHTTP_REQ_POST ? answer_with_body(call, route) : route->answer(call);
}

void server_dispatch(server_exchange *exchange) {
    takt_server *server = exchange->server;
    takt_budget budget = {.limit_bytes = server_reading_bytes(server->options)};
    server_call call = {
        .exchange = exchange,
        .served = server->is_ready ? &server->served : NULL,
        .arena = {.budget = &budget},
    };
    if (!answer(&call))
        server_send_fault(exchange, &call.fault);
    takt_arena_release(&call.arena);
}
