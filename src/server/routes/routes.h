/* A new route is a file that defines a handler, and a row in the table in routes.c. */
#ifndef TAKT_SERVER_ROUTES_ROUTES_H
#define TAKT_SERVER_ROUTES_ROUTES_H

#include "base/memory.h"
#include "server/http/exchange.h"
#include "server/media/media.h"

/* What a handler works with. The body and the arena last only until it returns. */
struct server_call {
    server_exchange *exchange;
    server_model *served;     /* Once one is chosen. Whatever outlasts the call must hold it. */
    server_model *shadow;     /* Likewise, or NULL. */
    uint64_t parked_until_ns; /* 0 unless it is to be made again. */
    server_media *media;      /* NULL if the body has none. */
    bool awaits_media;        /* It is to be made again once they are decoded. */
    json_t *body;             /* Of a POST. Always an object. */
    takt_arena arena;
    char field[SERVER_PARAM_BYTES]; /* The path of the field that is being read. */
    server_writer reply;
    const char *content_type; /* Of the reply, unless that is JSON. */
    server_fault fault;
};

typedef enum server_body_kind { SERVER_JSON, SERVER_JSON_WITH_MEDIA, SERVER_FORM } server_body_kind;

/* Returns false with the call's fault. Otherwise a GET's handler has sent its reply. A POST's runs
 * on a reader's thread and sends nothing: it fills the call's reply, or starts some work. */
typedef bool server_handler(server_call *call);

server_handler server_answer_chat;
server_handler server_answer_completions;
server_handler server_answer_responses;
server_handler server_answer_embeddings;
server_handler server_answer_transcriptions;
server_handler server_answer_translations;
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
server_handler server_answer_roster;
server_handler server_answer_load;
server_handler server_answer_swap;
server_handler server_answer_rollback;
server_handler server_answer_unload;
server_handler server_answer_canary;
server_handler server_answer_shadow;

void server_dispatch(server_exchange *exchange);

const char *server_path(const server_exchange *exchange);
const char *server_method_name(const server_exchange *exchange);

#endif
