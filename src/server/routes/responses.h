/* POST /v1/responses. responses.c reads the request, and responses_reply.c writes the reply. */
#ifndef TAKT_SERVER_ROUTES_RESPONSES_H
#define TAKT_SERVER_ROUTES_RESPONSES_H

#include "server/generation/generation.h"

/* The members of a response that repeat its request, each after a comma. */
void server_put_settings(server_writer *out, const server_call *call, const server_order *order);

extern const server_dialect server_responses_dialect;

#endif
