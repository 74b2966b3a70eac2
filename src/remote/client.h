/* A client for an OpenAI-compatible endpoint. A thread of its own does all that can block, and
 * counts each call's progress as the runtime's news: see takt_runtime_wait(). */
#ifndef TAKT_REMOTE_CLIENT_H
#define TAKT_REMOTE_CLIENT_H

#include "base/error.h"
#include "remote/breaker.h"

/* docs/remote.md lists these for users. */
enum {
    REMOTE_MAX_CALLS = 256,
    REMOTE_MAX_KEY_BYTES = 4096,
    REMOTE_MAX_REPLY_BYTES = 256 * 1024, /* Of a stream, each event. */
};

/* The strings must outlive the client. */
typedef struct remote_options {
    const char *url; /* Such as "https://example.org/v1". NULL if there is no endpoint. */
    const char *model;
    const char *key;      /* May be NULL. */
    const char *ca_file;  /* In place of the system's certificates. May be NULL. */
    bool is_plain;        /* Ask for no logprobs and no temperature. */
    uint32_t calls;       /* At once. */
    size_t request_bytes; /* The largest body. */
    uint32_t connect_ms;
    uint32_t timeout_ms; /* For a reply, or for each event of a stream. */
    uint32_t failures;   /* In a row, that open the breaker. */
    uint32_t pause_ms;   /* From then until a trial. */
} remote_options;

typedef enum remote_outcome {
    REMOTE_ANSWERED,
    REMOTE_UNREACHABLE, /* No connection, or one that broke. */
    REMOTE_TIMED_OUT,
    REMOTE_HTTP_ERROR,
    REMOTE_REJECTED, /* For what is in this one request. */
    REMOTE_BAD_REPLY,
    REMOTE_CANCELLED,
    REMOTE_BLOCKED, /* By the breaker. */
    REMOTE_BUSY,    /* Every call was in use. */
    REMOTE_OUTCOMES
} remote_outcome;

extern const char *const remote_outcome_names[REMOTE_OUTCOMES];

typedef struct remote_stats {
    uint64_t outcomes[REMOTE_OUTCOMES];
    remote_breaker_state breaker;
} remote_stats;

typedef struct remote_client remote_client;

/* The most that a client adds to the resident memory of the process. 0 with no `url`. */
size_t remote_planned_bytes(const remote_options *options);
/* The part of that which OpenSSL allocates. */
size_t remote_tls_bytes(const remote_options *options);

/* Connects to nothing yet. With no `url`, `*out` is NULL. Close the client either way. */
takt_status remote_open(const remote_options *options, takt_runtime *runtime, remote_client **out,
                        takt_error *error);
/* Once no call is open, and before the runtime is freed. Does nothing to NULL. */
void remote_close(remote_client *client);

remote_stats remote_get_stats(remote_client *client);

#endif
