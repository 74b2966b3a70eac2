/* A stream is the place of one request: its tokens, its pages and its unread events. Streams are
 * laid out at load and reused, and a request's handle is its stream. */
#ifndef TAKT_ENGINE_STREAM_H
#define TAKT_ENGINE_STREAM_H

#include "base/os.h"
#include "engine/answer_text.h"

enum { TAKT_STREAM_EVENTS = 128 };

/* The most that a token's text may have, so that the plan can size events without the tokenizer. */
enum { TAKT_EVENT_TOKEN_BYTES = 512 };

typedef struct takt_event_slot {
    takt_event event;
    takt_logprob top[TAKT_MAX_TOP_LOGPROBS];
    char text[TAKT_ANSWER_PIECE_BYTES(TAKT_EVENT_TOKEN_BYTES)];
} takt_event_slot;

typedef enum takt_stream_state {
    TAKT_STREAM_FREE,
    TAKT_STREAM_RUNNING,
    TAKT_STREAM_ENDED, /* But not yet freed. */
} takt_stream_state;

struct takt_request {
    takt_model *model;

    /* Under the runtime's mutex. The event counts only grow; an event's slot is count % size. */
    takt_stream_state state;
    uint64_t arrival;
    bool cancelled;
    size_t published_events;
    size_t released_events; /* The reader is done with these. */
    takt_condition changed;

    /* The reader's. */
    size_t read_events;
    bool has_read_end;

    /* Set on submission, and then constant. The options point at the copies below them. */
    takt_request_options options;
    takt_logit_bias logit_bias[TAKT_MAX_LOGIT_BIASES];
    takt_text stops[TAKT_MAX_STOP_STRINGS];
    char stop_bytes[TAKT_MAX_STOP_STRINGS][TAKT_MAX_STOP_BYTES];
    uint64_t submitted_ns;

    /* The engine thread's, while the request runs. Tokens and pages outlive it, so that a later
     * request that starts with the same tokens need not compute them again. */
    takt_token *tokens;
    size_t token_count;
    size_t computed_count; /* Tokens whose keys and values are stored. */
    uint32_t *pages;
    size_t page_count;
    size_t step_rows; /* Its rows in the current step. */
    bool drops_first_space;
    takt_answer_text answer;
    uint64_t first_token_ns;
    size_t written_events;
    takt_result result;
    bool failed;

    takt_event_slot end;
    takt_event_slot events[TAKT_STREAM_EVENTS];
};

/* For the engine thread. Takes the logits behind the token at `position`: scores that token if it
 * is in the prompt, and otherwise picks it. */
void takt_stream_take_logits(takt_request *stream, size_t position, const float *logits);

/* For the engine thread. Writes the last event. */
void takt_stream_finish(takt_request *stream, takt_finish finish);

#endif
