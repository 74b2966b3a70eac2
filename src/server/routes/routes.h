/* A new route is a file that defines a handler, and a row in the table in routes.c. */
#ifndef TAKT_SERVER_ROUTES_ROUTES_H
#define TAKT_SERVER_ROUTES_ROUTES_H

#include "server/request/call.h"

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

#endif
