/* The shape that a client asks an answer to have, made into one of the library's formats. */
#ifndef TAKT_SERVER_GENERATION_FORMAT_H
#define TAKT_SERVER_GENERATION_FORMAT_H

#include "server/request/fields.h"

typedef struct server_format {
    takt_format kind;
    takt_text source;
    const char *field; /* Where the request has it. */
    bool allows_prose; /* Before calls, or in their place. */
} server_format;

/* Their slot is a server_format. They differ in where a schema and its name are. */
server_read_fn server_read_response_format;
server_read_fn server_read_text_format;

/* Has the library compile a format, so that a refusal is laid to `field` and not to the prompt. */
bool server_check_format(server_call *call, const char *field, takt_format kind, takt_text source);

#endif
