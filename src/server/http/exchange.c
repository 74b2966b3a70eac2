#include "server/http/exchange.h"

#include <event2/bufferevent.h>
#include <event2/http_struct.h>
#include <inttypes.h>
#include <stdio.h>

#include "server/http/pool.h"
#include "server/state.h"

/* By nginx's convention, for the log only. */
enum { STATUS_CLIENT_LEFT = 499 };

void server_exchange_begin(server_exchange *exchange, takt_server *server,
                           struct evhttp_request *request, const char *client,
                           uint64_t arrived_ns) {
    *exchange = (server_exchange){
        .server = server,
        .request = request,
        .client = client,
        .arrived_ns = arrived_ns,
        .notes = {.is_vital = true},
    };
    snprintf(exchange->id, sizeof exchange->id, "%016" PRIx64, takt_os_random());
    if (!request)
        return;
    server_add_header(exchange, "X-Request-Id", exchange->id);
    server_add_header(exchange, "X-Content-Type-Options", "nosniff");
    server_add_header(exchange, "Cache-Control", "no-store");
}

static const struct {
    enum evhttp_cmd_type method;
    const char *name;
} methods[] = {
    {EVHTTP_REQ_GET, "GET"},     {EVHTTP_REQ_POST, "POST"},       {EVHTTP_REQ_HEAD, "HEAD"},
    {EVHTTP_REQ_PUT, "PUT"},     {EVHTTP_REQ_DELETE, "DELETE"},   {EVHTTP_REQ_OPTIONS, "OPTIONS"},
    {EVHTTP_REQ_TRACE, "TRACE"}, {EVHTTP_REQ_CONNECT, "CONNECT"}, {EVHTTP_REQ_PATCH, "PATCH"},
};

const char *server_method_name(const server_exchange *exchange) {
    for (size_t i = 0; i < TAKT_COUNT(methods); i++)
        if (methods[i].method == evhttp_request_get_command(exchange->request))
            return methods[i].name;
    return "OTHER";
}

const char *server_path(const server_exchange *exchange) {
    const struct evhttp_uri *uri = evhttp_request_get_evhttp_uri(exchange->request);
    const char *path = uri ? evhttp_uri_get_path(uri) : NULL;
    return path ? path : "";
}

const char *server_header(const server_exchange *exchange, const char *name) {
    return evhttp_find_header(evhttp_request_get_input_headers(exchange->request), name);
}

void server_add_header(server_exchange *exchange, const char *name, const char *value) {
    evhttp_add_header(evhttp_request_get_output_headers(exchange->request), name, value);
}

/* Counts and logs the exchange, and gives up its request. */
static struct evhttp_request *end(server_exchange *exchange, int status,
                                  const server_fault *fault) {
    server_metrics *metrics = &exchange->server->metrics;
    metrics->requests++;
    if (fault) {
        metrics->refusals[fault->kind]++;
        server_audit_fault(exchange, fault);
    }
    if (!server_log_exchange(exchange->server->log, exchange, status, fault))
        metrics->lost_log_lines++;
    server_writer_clear(&exchange->notes);
    server_writer_clear(&exchange->logged_request);

    struct evhttp_request *request = exchange->request;
    if (exchange->borrowed_bytes > 0) {
        struct evbuffer *body = evhttp_request_get_input_buffer(request);
        evbuffer_drain(body, evbuffer_get_length(body));
        server_pool_repay(exchange->borrowed_bytes);
    }
    exchange->request = NULL;
    return request;
}

static void reply(server_exchange *exchange, int status, server_writer *body,
                  const server_fault *fault) {
    struct evhttp_request *request = end(exchange, status, fault);
    const bool wants_body = evhttp_request_get_command(request) != EVHTTP_REQ_HEAD;
    /* libevent has no phrase for this one. */
    const char *phrase = status == 429 ? "Too Many Requests" : NULL;
    evhttp_send_reply(request, status, phrase, wants_body ? body->bytes : NULL);
    server_writer_clear(body);
}

void server_send(server_exchange *exchange, const char *content_type, server_writer *body) {
    if (body->is_cut) {
        server_writer_clear(body);
        server_fault fault;
        (void)server_fail_buffers(&fault);
        server_send_fault(exchange, &fault);
        return;
    }
    server_add_header(exchange, "Content-Type", content_type);
    reply(exchange, HTTP_OK, body, NULL);
}

void server_send_json(server_exchange *exchange, server_writer *body) {
    server_send(exchange, "application/json", body);
}

void server_send_nothing(server_exchange *exchange) {
    reply(exchange, HTTP_NOCONTENT, &(server_writer){0}, NULL);
}

void server_send_fault(server_exchange *exchange, const server_fault *fault) {
    const server_fault_class *class = &server_fault_classes[fault->kind];
    if (class->passes) {
        char seconds[16];
        snprintf(seconds, sizeof seconds, "%u", fault->retry_seconds);
        server_add_header(exchange, "Retry-After", seconds);
    } else if (class->status >= HTTP_INTERNAL) {
        /* OpenAI's clients would otherwise try again, long after a deadline. */
        server_add_header(exchange, "x-should-retry", "false");
    }
    server_add_header(exchange, "Content-Type", "application/json");
    server_writer body = {.is_vital = true};
    server_put_fault(&body, fault);
    reply(exchange, class->status, &body, fault);
}

void server_send_early_fault(server_exchange *exchange, struct evbuffer *output,
                             const server_fault *fault) {
    const server_fault_class *class = &server_fault_classes[fault->kind];
    end(exchange, class->status, fault);

    server_writer body = {.is_vital = true};
    server_put_fault(&body, fault);
    server_writer reply = {.is_vital = true};
    server_put_format(&reply, "HTTP/1.1 %d Refused\r\nConnection: close\r\n", class->status);
    if (class->passes)
        server_put_format(&reply, "Retry-After: %u\r\n", fault->retry_seconds);
    server_put_format(&reply, "Content-Type: application/json\r\nContent-Length: %zu\r\n\r\n",
                      server_writer_size(&body));
    server_put_moved(&reply, &body);
    if (reply.bytes)
        evbuffer_add_buffer(output, reply.bytes);
    server_writer_clear(&reply);
}

void server_exchange_abandon(server_exchange *exchange) {
    struct evhttp_request *request = exchange->draining;
    if (exchange->request) {
        exchange->server->metrics.abandoned_requests++;
        request = end(exchange, STATUS_CLIENT_LEFT, NULL);
    }
    /* libevent hands over a request whose client left, and frees any other itself. */
    if (request && !evhttp_request_get_connection(request))
        evhttp_request_free(request);
}

/* ---- Server-sent events ---- */

void server_stream_begin(server_exchange *exchange) {
    /* HTTP/1.0 has no chunks, so only closing the connection can end its stream. */
    if (exchange->request->minor == 0)
        evhttp_remove_header(evhttp_request_get_input_headers(exchange->request), "Connection");
    server_add_header(exchange, "Content-Type", "text/event-stream; charset=utf-8");
    server_add_header(exchange, "X-Accel-Buffering", "no");
    evhttp_send_reply_start(exchange->request, HTTP_OK, NULL);
    exchange->is_streaming = true;
}

void server_stream_send(server_exchange *exchange, server_writer *events,
                        server_drained_fn drained) {
    if (events->bytes)
        evhttp_send_reply_chunk_with_cb(exchange->request, events->bytes, drained, exchange);
}

static size_t unsent_bytes(struct evhttp_connection *connection) {
    struct bufferevent *socket = evhttp_connection_get_bufferevent(connection);
    return evbuffer_get_length(bufferevent_get_output(socket));
}

size_t server_stream_unsent_bytes(const server_exchange *exchange) {
    return unsent_bytes(evhttp_request_get_connection(exchange->request));
}

/* Under TLS, libevent 2.1 says that a write is done a little after it is. If the stream were closed
 * in between, evhttp would take that word for the last write's, and never send the rest. */
static void close_stream(struct evhttp_connection *connection, void *argument) {
    server_exchange *exchange = argument;
    if (unsent_bytes(connection) > 0)
        return;
    struct evhttp_request *request = exchange->draining;
    exchange->draining = NULL;
    evhttp_send_reply_end(request);
}

void server_stream_end(server_exchange *exchange, server_writer *last, const server_fault *fault) {
    server_stream_send(exchange, last, close_stream);
    server_writer_clear(last);
    exchange->draining = end(exchange, HTTP_OK, fault);
}
