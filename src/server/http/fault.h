/* Why a request is refused or a reply is broken off, in OpenAI's shape. */
#ifndef TAKT_SERVER_HTTP_FAULT_H
#define TAKT_SERVER_HTTP_FAULT_H

#include "base/error.h"
#include "server/http/writer.h"

typedef enum server_fault_kind {
    SERVER_INVALID_JSON,
    SERVER_INVALID_VALUE,
    SERVER_MISSING_FIELD,
    SERVER_UNKNOWN_FIELD,
    SERVER_UNSUPPORTED,
    SERVER_CONTEXT_EXCEEDED,
    SERVER_WRONG_KEY,
    SERVER_FOREIGN_HOST,
    SERVER_FOREIGN_ORIGIN,
    SERVER_NOT_FOUND,
    SERVER_WRONG_METHOD,
    SERVER_TOO_SLOW,
    SERVER_CONFLICT,
    SERVER_TOO_LARGE,
    SERVER_MODEL_REFUSED,
    SERVER_QUEUE_FULL,
    SERVER_FAILED,
    SERVER_NOT_READY,
    SERVER_STALLED,
    SERVER_DEVICE_LOST,
    SERVER_CONNECTIONS_FULL,
    SERVER_BUFFERS_FULL,
    SERVER_DEADLINE,
    SERVER_FAULT_KINDS
} server_fault_kind;

typedef struct server_fault_class {
    int status;
    const char *type;
    const char *code;
    bool passes; /* The same request may well succeed later. */
} server_fault_class;

extern const server_fault_class server_fault_classes[SERVER_FAULT_KINDS];

enum { SERVER_PARAM_BYTES = 128 };

typedef struct server_fault {
    server_fault_kind kind;
    char param[SERVER_PARAM_BYTES]; /* Such as "messages[2].content", or empty. */
    takt_error cause;
    uint32_t retry_seconds; /* For a fault that passes. */
} server_fault;

/* `param` may be NULL. */
void server_fault_set(server_fault *fault, server_fault_kind kind, const char *param,
                      const char *format, ...) TAKT_PRINTF(4, 5);

/* Sets the fault and evaluates to false. A macro, so that analysers see the value. */
#define server_fail(fault, kind, param, ...)                                                       \
    (server_fault_set(fault, kind, param, __VA_ARGS__), false)

#define server_fail_buffers(fault)                                                                 \
    server_fail(fault, SERVER_BUFFERS_FULL, NULL,                                                  \
                "the server's buffers are full; try again, ask for less, or raise --buffers")

#define server_fail_stopping(fault)                                                                \
    server_fail(fault, SERVER_NOT_READY, NULL, "the server is stopping")

#define SERVER_NO_SPEECH                                                                           \
    "the request has a recording, and this server has no speech model; see --speech"

#define server_fail_no_model(fault)                                                                \
    server_fail(fault, SERVER_NOT_FOUND, "model", "this server has no language model")

/* For what the library said of the prompt in the field `param`. Returns false. */
bool server_fail_library(server_fault *fault, const char *param, const takt_error *error);

/* "message", "param" and "code", with no braces around them. */
void server_put_fault_members(server_writer *out, const server_fault *fault);
void server_put_fault(server_writer *out, const server_fault *fault);

#endif
