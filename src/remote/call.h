/* One request to the endpoint's /chat/completions. None of these functions waits for the network.
 * A call is used by one thread at a time. */
#ifndef TAKT_REMOTE_CALL_H
#define TAKT_REMOTE_CALL_H

#include <jansson.h>

#include "remote/client.h"

typedef struct remote_call remote_call;

/* What a call's output is. */
typedef enum remote_product {
    REMOTE_LABEL,      /* The member "label" of the answer. */
    REMOTE_FIELDS,     /* The whole answer. */
    REMOTE_COMPLETION, /* The whole reply. */
    REMOTE_CHUNKS      /* Server-sent events, without the last one's [DONE]. */
} remote_product;

typedef struct remote_request {
    remote_product product;
    uint64_t deadline_ns; /* May be TAKT_NEVER. */
    char report[320];     /* JSON, which a completion and each chunk get as their member "takt". */
} remote_request;

typedef struct remote_result {
    remote_outcome outcome;
    float confidence; /* Of a label or fields. NaN if the endpoint gave no logprobs. */
    char note[96]; /* What went wrong, in none of the endpoint's words: they may quote the key. */
} remote_result;

/* NULL with the result, if the breaker is open or every call is in use. A caller that then gives
 * up says so, for the statistics. */
remote_call *remote_call_open(remote_client *client, const remote_request *request,
                              remote_result *refusal);
void remote_count_refusal(remote_client *client, const remote_result *refusal);

/* Gives `body` the endpoint's model, and sends it. NULL stands for one that could not be made. */
void remote_call_send(remote_call *call, json_t *body);

/* The result, with all of the output, once the call has ended; until then NULL. Both last as long
 * as the call. */
const remote_result *remote_call_whole(remote_call *call, takt_text *output);

/* For a stream: takes some of the output. One that is left unread waits. */
size_t remote_call_read(remote_call *call, char *bytes, size_t capacity);
/* The result, once the call has ended and its output is read; until then NULL. */
const remote_result *remote_call_result(remote_call *call);
/* When to ask for the result, even if there has been no news. */
uint64_t remote_call_due_ns(remote_call *call);

/* Cancels the call if it is still running. Does nothing to NULL. */
void remote_call_free(remote_call *call);

#endif
