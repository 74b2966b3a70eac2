/* A new route is a file that defines a handler, and a row in the table in routes.c. */
#ifndef TAKT_SERVER_ROUTES_H
#define TAKT_SERVER_ROUTES_H

#include "base/memory.h"
#include "server/exchange.h"

enum { SERVER_NAME_BYTES = 256 };

/* A model that is being served. */
typedef struct server_model {
    takt_model *model;            /* NULL on a server that has none. */
    char name[SERVER_NAME_BYTES]; /* One line of UTF-8, with no control characters. */
    const char *date;
    server_tool_syntax tool_syntax;
    size_t places;
    uint64_t planned_bytes;
    int64_t offered_at; /* Unix time. */
    takt_stats stats_when_offered;
} server_model;

/* What a handler works with. The body and the arena last only until it returns. */
typedef struct server_call {
    server_exchange *exchange;
    const server_model *served; /* NULL while the server is not ready. */
    json_t *body;               /* Of a POST. Always an object. */
    takt_arena arena;
    char field[SERVER_PARAM_BYTES]; /* The path of the field that is being read. */
    server_writer reply;
    server_fault fault;
} server_call;

/* Returns false with the call's fault. Otherwise a GET's handler has sent its reply. A POST's runs
 * on a reader's thread and sends nothing: it fills the call's reply, or starts some work. */
typedef bool server_handler(server_call *call);

server_handler server_answer_chat;
server_handler server_answer_completions;
server_handler server_answer_responses;
server_handler server_answer_embeddings;
server_handler server_answer_classify;
server_handler server_answer_extract;
server_handler server_answer_tasks;
server_handler server_answer_tokenize;
server_handler server_answer_models;
server_handler server_answer_model;
server_handler server_answer_health;
server_handler server_answer_ready;
server_handler server_answer_metrics;
server_handler server_answer_page;

void server_dispatch(server_exchange *exchange);

/* Refuses the call unless a language model is ready. */
bool server_check_model(server_call *call);

const char *server_path(const server_exchange *exchange);
const char *server_method_name(const server_exchange *exchange);

/* Returns false. */
bool server_fail_body_size(server_fault *fault, const server_options *options);

#endif
