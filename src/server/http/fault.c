#include "server/http/fault.h"

#include <stdarg.h>
#include <stdio.h>

#define CLIENTS "invalid_request_error"
#define OURS    "server_error"

const server_fault_class server_fault_classes[SERVER_FAULT_KINDS] = {
    [SERVER_INVALID_JSON] = {400, CLIENTS, "invalid_json"},
    [SERVER_INVALID_VALUE] = {400, CLIENTS, "invalid_value"},
    [SERVER_MISSING_FIELD] = {400, CLIENTS, "missing_required_parameter"},
    [SERVER_UNKNOWN_FIELD] = {400, CLIENTS, "unknown_parameter"},
    [SERVER_UNSUPPORTED] = {400, CLIENTS, "unsupported_parameter"},
    [SERVER_CONTEXT_EXCEEDED] = {400, CLIENTS, "context_length_exceeded"},
    [SERVER_WRONG_KEY] = {401, CLIENTS, "invalid_api_key"},
    [SERVER_FOREIGN_HOST] = {403, CLIENTS, "host_not_allowed"},
    [SERVER_FOREIGN_ORIGIN] = {403, CLIENTS, "origin_not_allowed"},
    [SERVER_NOT_FOUND] = {404, CLIENTS, "not_found"},
    [SERVER_WRONG_METHOD] = {405, CLIENTS, "method_not_allowed"},
    [SERVER_TOO_SLOW] = {408, CLIENTS, "request_timeout"},
    [SERVER_CONFLICT] = {409, CLIENTS, "conflict"},
    [SERVER_TOO_LARGE] = {413, CLIENTS, "request_too_large"},
    [SERVER_MODEL_REFUSED] = {422, CLIENTS, "model_refused"},
    [SERVER_QUEUE_FULL] = {429, "rate_limit_error", "queue_full", .passes = true},
    [SERVER_FAILED] = {500, OURS, "internal_error"},
    [SERVER_NOT_READY] = {503, OURS, "not_ready", .passes = true},
    [SERVER_STALLED] = {503, OURS, "engine_stalled", .passes = true},
    [SERVER_DEVICE_LOST] = {503, OURS, "device_lost"},
    [SERVER_CONNECTIONS_FULL] = {503, OURS, "too_many_connections", .passes = true},
    [SERVER_BUFFERS_FULL] = {503, OURS, "buffers_full", .passes = true},
    [SERVER_DEADLINE] = {503, OURS, "deadline_unreachable"},
};

void server_fault_set(server_fault *fault, server_fault_kind kind, const char *param,
                      const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    takt_error_vset(&fault->cause, TAKT_OK, format, arguments);
    va_end(arguments);
    fault->kind = kind;
    fault->retry_seconds = 1;
    snprintf(fault->param, sizeof fault->param, "%s", param ? param : "");
}

bool server_fail_library(server_fault *fault, const char *param, const takt_error *error) {
    switch (error->status) {
    case TAKT_ERR_ARGUMENT:
    case TAKT_ERR_FORMAT:
    case TAKT_ERR_LIMIT:
    case TAKT_ERR_TEMPLATE:
        return server_fail(fault, SERVER_INVALID_VALUE, param, "%s", error->message);
    case TAKT_ERR_UNSUPPORTED:
        return server_fail(fault, SERVER_UNSUPPORTED, param, "%s", error->message);
    /* All that a prompt can run out of is the room to tokenize it, which the context sets. */
    case TAKT_ERR_BUDGET:
    case TAKT_ERR_CONTEXT:
        return server_fail(fault, SERVER_CONTEXT_EXCEEDED, param, "%s", error->message);
    case TAKT_ERR_BUSY:
        return server_fail(fault, SERVER_QUEUE_FULL, NULL, "the streams and the queue are full");
    case TAKT_ERR_DEADLINE:
        return server_fail(fault, SERVER_DEADLINE, "deadline_ms", "%s", error->message);
    case TAKT_ERR_DEVICE:
        return server_fail(fault, SERVER_DEVICE_LOST, NULL, "%s", error->message);
    default:
        return server_fail(fault, SERVER_FAILED, NULL, "%s", error->message);
    }
}

void server_put_fault_members(server_writer *out, const server_fault *fault) {
    server_put(out, "\"message\":");
    server_put_string(out, takt_text_of(fault->cause.message));
    server_put(out, ",\"param\":");
    if (fault->param[0])
        server_put_string(out, takt_text_of(fault->param));
    else
        server_put(out, "null");
    server_put_format(out, ",\"code\":\"%s\"", server_fault_classes[fault->kind].code);
}

void server_put_fault(server_writer *out, const server_fault *fault) {
    server_put(out, "{\"error\":{");
    server_put_fault_members(out, fault);
    server_put_format(out, ",\"type\":\"%s\"}}", server_fault_classes[fault->kind].type);
}
