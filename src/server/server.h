/* An OpenAI-compatible HTTP server for a runtime. It answers on threads of its own. */
#ifndef TAKT_SERVER_SERVER_H
#define TAKT_SERVER_SERVER_H

#include "server/tool_syntax.h"

/* docs/server.md lists these for users. */
enum {
    SERVER_MAX_NAMES = 256, /* Of keys, of allowed hosts, and of allowed origins. */
    SERVER_MAX_CONNECTIONS = 8192,
    SERVER_MAX_HEADER_BYTES = 16 * 1024,
    SERVER_MAX_BODY_BYTES = 64 * 1024 * 1024, /* The most that the limit can be raised to. */
    SERVER_MAX_JSON_DEPTH = 128, /* A schema takes two for each level of what it describes. */
    SERVER_MAX_CHOICES = 32,     /* `n` times the number of prompts. */
    SERVER_MAX_TOOLS = 128,
    SERVER_MAX_TOOL_NAME_BYTES = 64,
    SERVER_MAX_TOOL_CALLS = 16, /* In one answer. */
};

typedef struct server_key {
    const char *name; /* For the log. NULL gives "key-1" and so on. */
    const char *secret;
} server_key;

typedef struct server_names {
    const char *items[SERVER_MAX_NAMES];
    size_t count;
} server_names;

/* The options, and the strings in them, must outlive the server. */
typedef struct server_options {
    const char *host;            /* An IP address, or "localhost". */
    uint16_t port;               /* 0 takes a free one. */
    const char *tls_certificate; /* PEM files. NULL for plain HTTP. */
    const char *tls_key;

    server_key keys[SERVER_MAX_NAMES];
    size_t key_count;
    bool needs_no_key; /* Even beyond loopback. */
    server_names allowed_hosts;
    server_names allowed_origins;

    size_t connections;
    size_t body_bytes;
    size_t
        buffer_bytes; /* Shared by all the requests on their way in and replies on their way out. */
    uint32_t idle_ms;
    bool logs_prompts;
} server_options;

typedef struct server_offering {
    takt_model *model;
    takt_text name;
    const char *date; /* For the chat template, or NULL. */
    size_t places;    /* Its streams and its queue together. */
} server_offering;

typedef struct takt_server takt_server;

/* These refuse sizes that cannot work, and addresses, keys and names that are wrong or unsafe. */
takt_status server_check_sizes(const server_options *options, takt_error *error);
takt_status server_check_access(const server_options *options, takt_error *error);

/* The most that a server adds to the resident memory of the process. */
size_t server_planned_bytes(const server_options *options);

/* Starts to listen, and to say that it is not ready. A process can do this once, and only before
 * any other use of libevent or OpenSSL. Stop the server either way. */
takt_status server_start(const server_options *options, takt_runtime *runtime, takt_server **out,
                         takt_error *error);

/* Makes the server ready. The metrics leave out what the model has done so far. */
takt_status server_offer(takt_server *server, const server_offering *offering, takt_error *error);

/* Of the model that was offered. */
const server_tool_syntax *server_tool_syntax_of(const takt_server *server);

/* Such as "http://127.0.0.1:8080". */
const char *server_url(const takt_server *server);

/* Ends open replies with an error, and frees the server. Does nothing to NULL. */
void server_stop(takt_server *server);

#endif
