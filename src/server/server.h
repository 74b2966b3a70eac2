/* An OpenAI-compatible HTTP server for a runtime. It answers on threads of its own. */
#ifndef TAKT_SERVER_SERVER_H
#define TAKT_SERVER_SERVER_H

#include "remote/client.h"
#include "server/models/loader.h"
#include "server/tools/syntax.h"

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
    SERVER_MAX_TOOL_CALLS = 16,  /* In one answer. */
    SERVER_MAX_ATTACHMENTS = 64, /* Pictures and recordings in one request. */
    SERVER_MAX_FORM_FIELDS = 64,
    SERVER_MAX_TASKS = 64,
    SERVER_MAX_MODELS = 8,
    SERVER_NAME_BYTES = 256,      /* Of a model, with its NUL. */
    SERVER_MAX_EMBEDDINGS = 2048, /* In one request, as OpenAI has it. */
};

typedef struct server_key {
    const char *name; /* For the log. NULL gives "key-1" and so on. */
    const char *secret;
} server_key;

typedef struct server_names {
    const char *items[SERVER_MAX_NAMES];
    size_t count;
} server_names;

/* Why a chat may go to the remote endpoint. */
typedef enum server_relay_reason {
    SERVER_ON_OVERLOAD,
    SERVER_ON_DEADLINE,
    SERVER_ON_CONTEXT,
    SERVER_RELAY_REASONS
} server_relay_reason;

extern const char *const server_relay_reason_names[SERVER_RELAY_REASONS];

/* The options, and all that they point to, must outlive the server. */
typedef struct server_options {
    const char *host;            /* An IP address, or "localhost". */
    uint16_t port;               /* 0 takes a free one. */
    const char *tls_certificate; /* PEM files. NULL for plain HTTP. */
    const char *tls_key;

    server_key keys[SERVER_MAX_NAMES]; /* The clients', and then the administrators'. */
    size_t key_count;
    size_t admin_key_count;
    bool needs_no_key; /* Even beyond loopback. */
    server_names allowed_hosts;
    server_names allowed_origins;

    size_t connections;
    size_t body_bytes;
    size_t upload_bytes; /* What a body may have beyond that, of pictures and recordings. */
    size_t buffer_bytes; /* Shared by all the requests and replies in transit. */
    uint32_t idle_ms;
    uint32_t watchdog_ms;
    uint32_t drain_ms; /* The longest wait for running requests, at a stop or in a swap. */
    bool logs_prompts;
    const char *audit_path; /* May be NULL. */

    /* The models that it starts with. The first is the main one. */
    takt_text model_names[SERVER_MAX_MODELS];
    size_t model_count;
    server_loader loader;
    const char *date;      /* For chat templates, or NULL. */
    size_t queue;          /* Of each model. */
    size_t places;         /* That, and the streams that the options ask for. */
    uint64_t fixed_bytes;  /* The plan of the process, without its language models. */
    takt_pooling pooling;  /* For their embeddings, unless a request says otherwise. */
    takt_encoder *encoder; /* May be NULL. */
    takt_text encoder_name;
    /* These and the encoder answer from the start. */
    takt_task *tasks[SERVER_MAX_TASKS];
    size_t task_count;
    uint32_t task_jobs; /* That may climb at once. Each task must have one more. */
    remote_options remote;
    bool relays_on[SERVER_RELAY_REASONS];
} server_options;

typedef struct takt_server takt_server;

/* These refuse sizes that cannot work, and addresses, keys and names that are wrong or unsafe. */
takt_status server_check_sizes(const server_options *options, takt_error *error);
takt_status server_check_access(const server_options *options, takt_error *error);

/* Whether a model can go by this name: one line of UTF-8, with no control characters. */
bool server_is_name(takt_text name);

/* The most that a server adds to the resident memory of the process. */
size_t server_planned_bytes(const server_options *options);

/* Starts to listen, and to say that it is not ready. A process can do this once, and only before
 * any other use of libevent or OpenSSL. Stop the server either way. */
takt_status server_start(const server_options *options, takt_runtime *runtime, takt_server **out,
                         takt_error *error);

/* Loads the model of one of the options' names. One that fails its self-check is no error here: the
 * server then runs without it, and is not ready. */
takt_status server_add_model(takt_server *server, size_t index, const server_source *source,
                             takt_error *error);
/* Until the doors open: an added model, and how it calls tools. NULL if it is not served. */
takt_model *server_added_model(const takt_server *server, size_t index,
                               const server_tool_syntax **syntax);
/* Start-up is over. The metrics leave out what the models have done so far. */
takt_status server_open_doors(takt_server *server, takt_error *error);

/* What /ready says. */
takt_status server_get_readiness(takt_server *server, takt_error *error);
/* False if the engine, or the loop since an earlier call, has stood still for `watchdog_ms`. */
bool server_is_alive(takt_server *server);
/* False once its GPU has been lost. */
bool server_has_device(const takt_server *server);

/* Refuses new work from now on, and waits up to `wait_ms` for the rest. True once none is left. */
bool server_drain(takt_server *server, uint32_t wait_ms);

/* Waits for the step at hand, as a stop would have to. False if the engine has hung in it. */
bool server_await_step(takt_server *server);

/* Such as "http://127.0.0.1:8080". */
const char *server_url(const takt_server *server);

/* Ends open replies with an error, and frees the server. Does nothing to NULL. */
void server_stop(takt_server *server);

#endif
