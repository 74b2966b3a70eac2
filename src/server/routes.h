/* A new route is a file that defines a handler, and a row in the table in routes.c. */
#ifndef TAKT_SERVER_ROUTES_H
#define TAKT_SERVER_ROUTES_H

#include "base/memory.h"
#include "server/exchange.h"

/* A model that is being served. */
typedef struct server_model {
    takt_model *model;
    char name[256]; /* One line of UTF-8, with no control characters. */
    const char *date;
    size_t places;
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
    server_fault fault;
} server_call;

/* Each sends a reply, starts a generation that will, or returns false with the call's fault. */
bool server_answer_chat(server_call *call);
bool server_answer_completions(server_call *call);
bool server_answer_responses(server_call *call);
bool server_answer_tokenize(server_call *call);
bool server_answer_models(server_call *call);
bool server_answer_model(server_call *call);
bool server_answer_health(server_call *call);
bool server_answer_ready(server_call *call);
bool server_answer_metrics(server_call *call);
bool server_answer_page(server_call *call);

void server_dispatch(server_exchange *exchange);

/* The memory for reading a request: its text, its JSON and the call's arena. One is read at a
 * time. */
size_t server_reading_bytes(const server_options *options);

const char *server_path(const server_exchange *exchange);
const char *server_method_name(const server_exchange *exchange);

/* Returns false. */
bool server_fail_body_size(server_fault *fault, const server_options *options);

#endif
