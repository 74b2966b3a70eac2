#include "server/request/body.h"

#include "server/http/pool.h"
#include "server/media/media_json.h"
#include "server/state.h"

bool server_body_take(server_body *body, server_body_kind kind, server_call *call) {
    server_exchange *exchange = call->exchange;
    const server_options *options = exchange->server->options;
    struct evbuffer *input = evhttp_request_get_input_buffer(exchange->request);
    const size_t most_bytes =
        kind == SERVER_JSON ? options->body_bytes : server_largest_body_bytes(options);
    if (evbuffer_get_length(input) > most_bytes)
        return server_fail_body_size(&call->fault, exchange->server, input);

    *body = (server_body){.kind = kind};
    const char *content_type = server_header(exchange, "Content-Type");
    if (kind == SERVER_FORM && !server_read_delimiter(content_type, &body->delimiter, &call->fault))
        return false;
    body->text.bytes = evbuffer_new();
    if (!body->text.bytes)
        return server_fail_buffers(&call->fault);
    evbuffer_add_buffer(body->text.bytes, input);
    body->borrowed_bytes = exchange->borrowed_bytes;
    exchange->borrowed_bytes = 0;
    return true;
}

static bool lift(server_body *body, server_call *call, server_lifting *lifting) {
    takt_server *server = call->exchange->server;
    const size_t most_bytes = server->options->body_bytes;
    server_fault *fault = &call->fault;
    if (!server_upload_fill(&lifting->upload, &body->text))
        return server_fail_buffers(fault);
    const bool is_lifted = body->kind == SERVER_FORM
                               ? server_lift_from_form(lifting, &body->delimiter, most_bytes, fault)
                               : server_lift_from_json(lifting, most_bytes, fault);
    if (!is_lifted)
        return false;
    if (server_writer_size(&lifting->json) > most_bytes)
        return server_fail_body_size(fault, server, NULL);

    if (lifting->count > 0) {
        call->media = server_media_of(lifting);
        if (!call->media)
            return server_fail_buffers(fault);
    }
    server_put_moved(&body->text, &lifting->json);
    return !body->text.is_cut || server_fail_buffers(fault);
}

static bool lift_media(server_body *body, server_call *call) {
    if (body->kind == SERVER_JSON)
        return true;
    if (body->kind == SERVER_JSON_WITH_MEDIA && body->borrowed_bytes == 0 &&
        !server_may_have_media(body->text.bytes))
        return true;
    server_lifting lifting = {.upload = {.borrowed_bytes = body->borrowed_bytes}};
    body->borrowed_bytes = 0;
    const bool is_lifted = lift(body, call, &lifting);
    server_upload_free(&lifting.upload);
    server_writer_clear(&lifting.json);
    body->kind = SERVER_JSON;
    return is_lifted;
}

static bool parse(server_call *call, const server_writer *body, takt_json *json) {
    const size_t size = server_writer_size(body);
    char *bytes = server_take(call, size, 1);
    if (!bytes)
        return false;
    evbuffer_copyout(body->bytes, bytes, size);

    const takt_text text = {bytes, size};
    if (takt_json_census_text(text).depth > SERVER_MAX_JSON_DEPTH)
        return server_fail(&call->fault, SERVER_INVALID_JSON, NULL,
                           "the body is nested more than %d deep", SERVER_MAX_JSON_DEPTH);
    takt_error error;
    /* A second "private" must not undo the first. */
    const size_t flags = call->exchange->server->remote ? JSON_REJECT_DUPLICATES : 0;
    const takt_status status =
        takt_json_parse_with(json, text, flags, "the body", call->arena.budget, &error);
    takt_arena_release(&call->arena);
    if (status == TAKT_ERR_BUDGET)
        return server_fail(&call->fault, SERVER_TOO_LARGE, NULL,
                           "the body has too many JSON values; see --max-body");
    if (status == TAKT_ERR_SYSTEM)
        return server_fail_library(&call->fault, NULL, &error);
    if (status != TAKT_OK)
        return server_fail(&call->fault, SERVER_INVALID_JSON, NULL, "%s", error.message);
    return true;
}

bool server_body_parse(server_body *body, server_call *call, takt_json *json) {
    return lift_media(body, call) && parse(call, &body->text, json);
}

void server_body_free(server_body *body) {
    server_writer_clear(&body->text);
    server_pool_repay(body->borrowed_bytes);
    body->borrowed_bytes = 0;
}
