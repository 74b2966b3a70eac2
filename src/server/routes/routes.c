#include "server/routes/routes.h"

#include <xxhash.h>

#include "server/request/readiness.h"
#include "server/state.h"

/* When a route answers. */
typedef enum route_hours {
    UNTIL_DRAINING,
    ONCE_STARTED, /* And until the server drains. */
    ALWAYS
} route_hours;

typedef enum route_users { CLIENTS, ANYONE, ADMINISTRATORS } route_users;

typedef struct route_entry {
    const char *path; /* One that ends with a star stands for all that start so. */
    enum evhttp_cmd_type method;
    server_handler *answer;
    route_hours hours;
    route_users users;
    bool runs_tasks;
    server_body_kind body;
} route_entry;

static const route_entry routes[] = {
    {"/v1/chat/completions", EVHTTP_REQ_POST, server_answer_chat, .body = SERVER_JSON_WITH_MEDIA},
    {"/v1/completions", EVHTTP_REQ_POST, server_answer_completions},
    {"/v1/responses", EVHTTP_REQ_POST, server_answer_responses, .body = SERVER_JSON_WITH_MEDIA},
    {"/v1/embeddings", EVHTTP_REQ_POST, server_answer_embeddings},
    {"/v1/audio/transcriptions", EVHTTP_REQ_POST, server_answer_transcriptions,
     .body = SERVER_FORM},
    {"/v1/audio/translations", EVHTTP_REQ_POST, server_answer_translations, .body = SERVER_FORM},
    {"/v1/classify", EVHTTP_REQ_POST, server_answer_classify, .runs_tasks = true},
    {"/v1/extract", EVHTTP_REQ_POST, server_answer_extract, .runs_tasks = true},
    {"/v1/tasks", EVHTTP_REQ_GET, server_answer_tasks},
    {"/tokenize", EVHTTP_REQ_POST, server_answer_tokenize, .body = SERVER_JSON_WITH_MEDIA},
    {"/v1/models", EVHTTP_REQ_GET, server_answer_models, ONCE_STARTED},
    {"/v1/models/*", EVHTTP_REQ_GET, server_answer_model, ONCE_STARTED},
    {"/metrics", EVHTTP_REQ_GET, server_answer_metrics, ALWAYS},
    {"/ready", EVHTTP_REQ_GET, server_answer_ready, ONCE_STARTED, ANYONE},
    {"/health", EVHTTP_REQ_GET, server_answer_health, ALWAYS, ANYONE},
    {"/", EVHTTP_REQ_GET, server_answer_page, ALWAYS, ANYONE},
    {"/admin/models", EVHTTP_REQ_GET, server_answer_roster, ONCE_STARTED, ADMINISTRATORS},
    {"/admin/models/load", EVHTTP_REQ_POST, server_answer_load, ONCE_STARTED, ADMINISTRATORS},
    {"/admin/models/swap", EVHTTP_REQ_POST, server_answer_swap, ONCE_STARTED, ADMINISTRATORS},
    {"/admin/models/rollback", EVHTTP_REQ_POST, server_answer_rollback, ONCE_STARTED,
     ADMINISTRATORS},
    {"/admin/models/unload", EVHTTP_REQ_POST, server_answer_unload, ONCE_STARTED, ADMINISTRATORS},
    {"/admin/models/canary", EVHTTP_REQ_POST, server_answer_canary, ONCE_STARTED, ADMINISTRATORS},
    {"/admin/models/shadow", EVHTTP_REQ_POST, server_answer_shadow, ONCE_STARTED, ADMINISTRATORS},
};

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

static bool check_user(server_call *call, const route_entry *route) {
    if (route->users == ANYONE)
        return true;
    if (route->users == CLIENTS)
        return server_guard_key(call->exchange, &call->fault);
    if (!server_guard_admin_key(call->exchange, &call->fault))
        return false;
    call->exchange->awaits_audit = route->method == EVHTTP_REQ_POST;
    return true;
}

static bool check_hours(server_call *call, const route_entry *route) {
    const takt_server *server = call->exchange->server;
    /* So that a client or a proxy that keeps connections makes its next one elsewhere. */
    if (server->is_draining)
        server_add_header(call->exchange, "Connection", "close");
    if (route->hours == ALWAYS || (route->hours == UNTIL_DRAINING && !server->is_draining))
        return true;
    return server_check_started(server, &call->fault);
}

static server_reader *reader_for(takt_server *server, const route_entry *route) {
    const bool has_own = route->runs_tasks && server->options->task_count > 0;
    return has_own ? &server->task_reader : &server->reader;
}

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
    if (!check_user(call, route) || !check_method(call, route) || !check_hours(call, route))
        return false;
    const char *conversation = server_header(exchange, "X-Conversation-Id");
    if (conversation)
        exchange->conversation = XXH3_64bits(conversation, strlen(conversation));
    if (route->method == EVHTTP_REQ_POST)
        return server_reader_add(reader_for(exchange->server, route), call, route->body,
                                 route->answer);
    return route->answer(call);
}

void server_dispatch(server_exchange *exchange) {
    server_call call = {.exchange = exchange};
    if (!answer(&call))
        server_send_fault(exchange, &call.fault);
}
