#include "server/http/connection.h"

#include <event2/event.h>
#include <event2/listener.h>
#include <openssl/ssl.h>
#include <stdlib.h>

#include "server/http/address.h"
#include "server/http/pool.h"
#include "server/http/tls.h"
#include "server/routes/routes.h"
#include "server/state.h"

enum {
    EXTRA_CONNECTIONS = 32,
    BACKLOG = 512,
    /* A socket that is closed on unread bytes is reset, and its client may never see the reply. */
    LINGER_MS = 1000,
    /* Left alone, the system would hold megabytes for each client that does not read. */
    SEND_BUFFER_BYTES = 64 * 1024,
    ACCEPT_PAUSE_MS = 100,
};

/* Not in the listener, since evhttp takes the argument of that socket's callbacks for itself. */
static struct event *accept_timer;

static struct timeval time_of(uint32_t ms) {
    return (struct timeval){.tv_sec = (long)(ms / 1000), .tv_usec = (long)(ms % 1000) * 1000};
}

static void enter(server_connection *connection, server_phase phase, uint32_t limit_ms) {
    connection->phase = phase;
    const struct timeval limit = time_of(limit_ms);
    evtimer_add(connection->timer, &limit);
}

static void begin_exchange(server_connection *connection, struct evhttp_request *request) {
    char *client = NULL;
    ev_uint16_t port = 0;
    evhttp_connection_get_peer(connection->http, &client, &port);
    server_exchange_begin(&connection->exchange, connection->server, request, client,
                          connection->began_ns);
}

/* ---- Closing ---- */

static void resume_accepting(const server_listener *listener) {
    if (listener->socket && listener->open_count < listener->capacity)
        evconnlistener_enable(listener->socket);
}

static void release(server_connection *connection) {
    server_listener *listener = &connection->server->listener;
    listener->open_count--;
    listener->extra_count -= connection->is_extra;
    connection->phase = SERVER_PHASE_FREE;
    evtimer_del(connection->timer);
    resume_accepting(listener);
}

static void on_close(struct evhttp_connection *http, void *argument) {
    (void)http;
    server_connection *connection = argument;
    server_exchange *exchange = &connection->exchange;
    if (exchange->job)
        server_reader_abandon(exchange);
    server_work_cancel(exchange);
    server_exchange_abandon(exchange);
    server_pool_repay(connection->borrowed_bytes);
    evbuffer_remove_cb_entry(bufferevent_get_input(connection->socket), connection->input_watch);
    release(connection);
}

static void discard_input(struct bufferevent *socket, void *unused) {
    (void)unused;
    struct evbuffer *input = bufferevent_get_input(socket);
    evbuffer_drain(input, evbuffer_get_length(input));
}

static void on_lingering_end(struct bufferevent *socket, short what, void *argument) {
    (void)socket;
    (void)what;
    const server_connection *connection = argument;
    evhttp_connection_free(connection->http);
}

/* evhttp can answer only a whole request, so this takes the socket away from it. */
static void refuse(server_connection *connection, const server_fault *fault) {
    /* What came in chunks is with evhttp's request, until the connection closes. */
    const size_t freed_bytes = takt_min(
        connection->borrowed_bytes, evbuffer_get_length(bufferevent_get_input(connection->socket)));
    discard_input(connection->socket, NULL);
    server_pool_repay(freed_bytes);
    connection->borrowed_bytes -= freed_bytes;

    begin_exchange(connection, NULL);
    server_send_early_fault(&connection->exchange, bufferevent_get_output(connection->socket),
                            fault);
    bufferevent_setcb(connection->socket, discard_input, NULL, on_lingering_end, connection);
    bufferevent_enable(connection->socket, EV_READ | EV_WRITE);
    enter(connection, SERVER_PHASE_CLOSING, LINGER_MS);
}

/* ---- Requests ---- */

static void begin_receiving(server_connection *connection) {
    connection->began_ns = takt_os_now_ns();
    enter(connection, SERVER_PHASE_RECEIVING, connection->server->options->idle_ms);
}

static bool borrow(server_connection *connection, server_fault *fault) {
    if (!server_pool_borrow(connection->received_bytes - connection->borrowed_bytes))
        return server_fail(fault, SERVER_BUFFERS_FULL, NULL,
                           "other uploads have all the room; try again, or raise --max-upload");
    connection->borrowed_bytes = connection->received_bytes;
    return true;
}

static bool may_receive(server_connection *connection, server_fault *fault) {
    const server_options *options = connection->server->options;
    if (connection->is_extra)
        return server_fail(fault, SERVER_CONNECTIONS_FULL, NULL,
                           "the server already has its %zu connections", options->connections);
    if (connection->received_bytes > SERVER_MAX_HEADER_BYTES + server_largest_body_bytes(options))
        return server_fail_body_size(fault, connection->server,
                                     bufferevent_get_input(connection->socket));
    const bool is_upload =
        options->upload_bytes > 0 && connection->received_bytes > options->body_bytes;
    if (is_upload && !borrow(connection, fault))
        return false;
    return server_pool_admits(connection->received_bytes, 0) || server_fail_buffers(fault);
}

/* Sees each piece of a request before evhttp does. */
static void on_input(struct evbuffer *input, const struct evbuffer_cb_info *change,
                     void *argument) {
    (void)input;
    server_connection *connection = argument;
    if (change->n_added == 0 || connection->phase == SERVER_PHASE_CLOSING)
        return;
    if (connection->phase == SERVER_PHASE_IDLE)
        begin_receiving(connection);
    connection->received_bytes += change->n_added;

    server_fault fault;
    if (may_receive(connection, &fault))
        return;
    if (connection->phase == SERVER_PHASE_RECEIVING) {
        refuse(connection, &fault);
        return;
    }
    /* It is sending far ahead of a reply, in the middle of which nothing else can be said. */
    bufferevent_disable(connection->socket, EV_READ);
    enter(connection, SERVER_PHASE_CLOSING, 0);
}

static void on_reply_sent(struct evhttp_request *request, void *argument) {
    (void)request;
    server_connection *connection = argument;
    if (connection->phase != SERVER_PHASE_ANSWERING)
        return;
    if (connection->received_bytes > 0)
        begin_receiving(connection);
    else
        enter(connection, SERVER_PHASE_IDLE, connection->server->options->idle_ms);
}

/* evhttp stops reading while a request is answered, and so would not see its client leave. Its
 * read callback must not run meanwhile: it aborts. */
static void watch_for_leaving(struct bufferevent *socket) {
    bufferevent_data_cb on_write = NULL;
    bufferevent_event_cb on_event = NULL;
    void *argument = NULL;
    bufferevent_getcb(socket, NULL, &on_write, &on_event, &argument);
    bufferevent_setcb(socket, NULL, on_write, on_event, argument);
    bufferevent_enable(socket, EV_READ);
}

static server_connection *find(server_listener *listener, const struct evhttp_connection *http) {
    for (size_t i = 0; i < listener->capacity; i++) {
        server_connection *connection = &listener->connections[i];
        if (connection->phase != SERVER_PHASE_FREE && connection->http == http)
            return connection;
    }
    return NULL;
}

static void on_request(struct evhttp_request *request, void *argument) {
    takt_server *server = argument;
    server_connection *connection = find(&server->listener, evhttp_request_get_connection(request));
    if (!connection) {
        evhttp_send_error(request, HTTP_SERVUNAVAIL, NULL);
        return;
    }
    connection->phase = SERVER_PHASE_ANSWERING;
    connection->received_bytes = evbuffer_get_length(bufferevent_get_input(connection->socket));
    evtimer_del(connection->timer);
    evhttp_request_set_on_complete_cb(request, on_reply_sent, connection);
    watch_for_leaving(connection->socket);

    begin_exchange(connection, request);
    connection->exchange.borrowed_bytes = connection->borrowed_bytes;
    connection->borrowed_bytes = 0;
    server_dispatch(&connection->exchange);
}

/* ---- New connections ---- */

static void tune(const server_connection *connection) {
    const server_socket handle = (server_socket)bufferevent_getfd(connection->socket);
    const int on = 1;
    const int send_bytes = SEND_BUFFER_BYTES;
    setsockopt(handle, IPPROTO_TCP, TCP_NODELAY, (const void *)&on, sizeof on);
    setsockopt(handle, SOL_SOCKET, SO_SNDBUF, (const void *)&send_bytes, sizeof send_bytes);
    /* This runs only while bytes wait to be written, so a long wait for the model is no matter. */
    const struct timeval idle = time_of(connection->server->options->idle_ms);
    bufferevent_set_timeouts(connection->socket, NULL, &idle);
}

/* evhttp 2.1 tells nobody of a connection before its first whole request, but it makes the
 * connection the argument of the socket's callbacks. This runs before any of those can. */
static void adopt(server_connection *connection) {
    void *http = NULL;
    bufferevent_getcb(connection->socket, NULL, NULL, NULL, &http);
    bufferevent_decref(connection->socket);
    if (http)
        connection->input_watch =
            evbuffer_add_cb(bufferevent_get_input(connection->socket), on_input, connection);
    if (!connection->input_watch || connection->lacks_tls) {
        if (http)
            evhttp_connection_free(http);
        release(connection);
        return;
    }
    connection->http = http;
    evhttp_connection_set_closecb(http, on_close, connection);
    tune(connection);
    const uint32_t idle_ms = connection->server->options->idle_ms;
    enter(connection, SERVER_PHASE_IDLE, connection->is_extra ? LINGER_MS : idle_ms);
}

static void on_timer(evutil_socket_t unused, short what, void *argument) {
    (void)unused;
    (void)what;
    server_connection *connection = argument;
    if (connection->phase == SERVER_PHASE_ACCEPTED) {
        adopt(connection);
    } else if (connection->phase == SERVER_PHASE_RECEIVING) {
        server_fault fault;
        server_fault_set(&fault, SERVER_TOO_SLOW, NULL, "the request did not arrive within %u ms",
                         connection->server->options->idle_ms);
        refuse(connection, &fault);
    } else {
        evhttp_connection_free(connection->http);
    }
}

static struct bufferevent *on_accept(struct event_base *events, void *argument) {
    takt_server *server = argument;
    server_listener *listener = &server->listener;
    struct bufferevent *tls = listener->tls ? server_tls_socket(listener->tls, events) : NULL;
    /* Given none, evhttp would make a plain socket of its own, and serve it. */
    struct bufferevent *socket =
        tls ? tls : bufferevent_socket_new(events, -1, BEV_OPT_CLOSE_ON_FREE);
    if (!socket)
        return NULL;

    server_connection *connection = listener->connections;
    while (connection->phase != SERVER_PHASE_FREE)
        connection++;
    *connection = (server_connection){
        .server = server,
        .phase = SERVER_PHASE_ACCEPTED,
        .is_extra = listener->open_count - listener->extra_count == server->options->connections,
        .lacks_tls = listener->tls && !tls,
        .socket = socket,
        .timer = connection->timer,
    };
    listener->extra_count += connection->is_extra;
    if (++listener->open_count == listener->capacity)
        evconnlistener_disable(listener->socket);
    bufferevent_incref(socket);
    event_active(connection->timer, EV_TIMEOUT, 0);
    return socket;
}

/* ---- The listener ---- */

size_t server_listener_capacity(const server_options *options) {
    return options->connections + EXTRA_CONNECTIONS;
}

/* Out of file handles, most likely, so trying again at once would spin. */
static void on_accept_error(struct evconnlistener *socket, void *unused) {
    (void)unused;
    evconnlistener_disable(socket);
    const struct timeval pause = time_of(ACCEPT_PAUSE_MS);
    evtimer_add(accept_timer, &pause);
}

static void on_accept_timer(evutil_socket_t unused, short what, void *listener) {
    (void)unused;
    (void)what;
    resume_accepting(listener);
}

static takt_status bind_socket(takt_server *server, takt_error *error) {
    const server_options *options = server->options;
    server_listener *listener = &server->listener;
    server_address address;
    server_address_parse(&address, options->host, options->port);
    const unsigned flags = LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE;
    listener->socket = evconnlistener_new_bind(server->events, NULL, NULL, flags, BACKLOG,
                                               &address.any, (int)address.size);
    if (!listener->socket)
        return takt_fail(error, TAKT_ERR_SYSTEM, "cannot listen on %s, port %u: %s", options->host,
                         options->port, evutil_socket_error_to_string(EVUTIL_SOCKET_ERROR()));
    if (!evhttp_bind_listener(listener->http, listener->socket)) {
        evconnlistener_free(listener->socket);
        return takt_fail(error, TAKT_ERR_SYSTEM, "out of memory");
    }
    evconnlistener_set_error_cb(listener->socket, on_accept_error);
    server_address_url(evconnlistener_get_fd(listener->socket), listener->tls ? "https" : "http",
                       listener->url, sizeof listener->url);
    return TAKT_OK;
}

takt_status server_listener_open(takt_server *server, takt_error *error) {
    server_listener *listener = &server->listener;
    if (server->options->tls_certificate)
        TAKT_TRY(server_tls_open(server->options, &listener->tls, error));

    const size_t capacity = server_listener_capacity(server->options);
    listener->http = evhttp_new(server->events);
    listener->connections = calloc(capacity, sizeof(server_connection));
    accept_timer = evtimer_new(server->events, on_accept_timer, listener);
    if (!listener->http || !listener->connections || !accept_timer)
        return takt_fail(error, TAKT_ERR_SYSTEM, "out of memory");
    for (; listener->capacity < capacity; listener->capacity++) {
        server_connection *connection = &listener->connections[listener->capacity];
        connection->timer = evtimer_new(server->events, on_timer, connection);
        if (!connection->timer)
            return takt_fail(error, TAKT_ERR_SYSTEM, "out of memory");
    }

    evhttp_set_bevcb(listener->http, on_accept, server);
    evhttp_set_gencb(listener->http, on_request, server);
    evhttp_set_allowed_methods(listener->http, UINT16_MAX);
    evhttp_set_max_headers_size(listener->http, SERVER_MAX_HEADER_BYTES);
    /* evhttp refuses in HTML, so the limit that clients meet is the one in may_receive(). */
    evhttp_set_max_body_size(listener->http, SERVER_MAX_BODY_BYTES);
    return bind_socket(server, error);
}

void server_listener_close(server_listener *listener) {
    listener->socket = NULL;
    for (size_t i = 0; i < listener->capacity; i++)
        if (listener->connections[i].phase == SERVER_PHASE_ACCEPTED)
            adopt(&listener->connections[i]);
    if (listener->http)
        evhttp_free(listener->http);
    for (size_t i = 0; i < listener->capacity; i++)
        event_free(listener->connections[i].timer);
    if (accept_timer)
        event_free(accept_timer);
    accept_timer = NULL;
    free(listener->connections);
    SSL_CTX_free(listener->tls);
}
