/* What callers and the client's thread share. */
#ifndef TAKT_REMOTE_STATE_H
#define TAKT_REMOTE_STATE_H

#include <curl/curl.h>

#include "base/memory.h"
#include "base/os.h"
#include "remote/call.h"

enum {
    /* A stream with this much unread is left in the network's buffers. */
    REMOTE_HELD_BYTES = 16 * 1024,
    REMOTE_OUTPUT_BYTES = REMOTE_MAX_REPLY_BYTES + 4 * REMOTE_HELD_BYTES,
    /* For the tree of one reply, or of one task's request. */
    REMOTE_JSON_BYTES = 4 * 1024 * 1024,
};

struct remote_call {
    remote_client *client;
    remote_request request;
    uint64_t opened_ns;
    char *body; /* The caller's until it is sent. */
    size_t body_size;

    /* Under the mutex. The call is free once neither side has it. */
    bool caller_has_it;
    bool thread_has_it;
    bool is_trial;
    bool has_ended;
    remote_result result;
    uint64_t progress_ns; /* When the endpoint's time began to run. */
    char *output;
    size_t output_start;
    size_t output_end;

    /* The thread's. */
    CURL *transfer;
    bool is_paused;
    bool is_concluded; /* `conclusion` is known, and waits for the transfer to end. */
    remote_result conclusion;
    char *input; /* The reply so far, or a stream's unfinished line. */
    size_t input_size;
};

struct remote_client {
    remote_options options;
    takt_budget budget;
    takt_arena arena;
    char *url;
    struct curl_slist *headers;
    CURLM *transfers;
    takt_thread thread;
    bool has_thread;

    takt_mutex mutex;
    takt_condition stopped;
    takt_runtime *runtime; /* NULL once the client is closing. */
    bool has_stopped;
    remote_breaker breaker;
    uint64_t outcomes[REMOTE_OUTCOMES];
    remote_call calls[];
};

remote_result remote_result_of(remote_outcome outcome, const char *format, ...) TAKT_PRINTF(2, 3);

/* These three need the mutex. */
bool remote_call_is_behind(const remote_call *call);
/* Only a call's first ending counts. */
void remote_call_end(remote_call *call, const remote_result *result);
/* Ends the call if its time is up. Returns when that will be. */
uint64_t remote_call_keep_time(remote_call *call);

/* The client's thread. */
void *remote_run_transfers(void *argument);

#endif
