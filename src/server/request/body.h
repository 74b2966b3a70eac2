/* The body of a POST, from libevent's buffer to a handler's JSON. */
#ifndef TAKT_SERVER_REQUEST_BODY_H
#define TAKT_SERVER_REQUEST_BODY_H

#include "base/json.h"
#include "server/media/form.h"
#include "server/request/call.h"

typedef enum server_body_kind { SERVER_JSON, SERVER_JSON_WITH_MEDIA, SERVER_FORM } server_body_kind;

typedef struct server_body {
    server_writer text;
    server_body_kind kind; /* Plain JSON, once any media have been lifted out. */
    server_delimiter delimiter;
    size_t borrowed_bytes;
} server_body;

/* Each returns false with the call's fault. */
/* For the loop: takes the body away from the call's request. */
bool server_body_take(server_body *body, server_body_kind kind, server_call *call);
/* The first time, this also moves any pictures and recordings to the call's media. */
bool server_body_parse(server_body *body, server_call *call, takt_json *json);

void server_body_free(server_body *body);

#endif
