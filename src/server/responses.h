/* POST /v1/responses. responses.c reads the request, and responses_reply.c writes the reply. */
#ifndef TAKT_SERVER_RESPONSES_H
#define TAKT_SERVER_RESPONSES_H

#include "server/generation.h"

extern const server_dialect server_responses_dialect;

#endif
