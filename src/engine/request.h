/* The place of one request. Places are laid out at load and reused, and a handle is its place.
 *
 * A request has one event for each position of its sequence, from the first that it scores or
 * generates. So its tokens are its events, and positions say how far each side has come. */
#ifndef TAKT_ENGINE_REQUEST_H
#define TAKT_ENGINE_REQUEST_H

#include "backend/backend.h"
#include "base/os.h"
#include "engine/draft/draft.h"
#include "engine/hearing.h"
#include "engine/state_pool.h"

enum { TAKT_UNREAD_EVENTS = 128 };

typedef struct takt_token_scores {
    float logprob;
    uint32_t top_count;
    takt_logprob top[TAKT_MAX_TOP_LOGPROBS];
} takt_token_scores;

typedef struct takt_candidate_weight {
    takt_token token;
    float probability;
} takt_candidate_weight;

/* Both fit where a request that generates keeps its scores. */
enum { TAKT_MOST_DIMENSIONS = 5376, TAKT_MOST_CANDIDATES = 2048 };

typedef enum takt_request_state {
    TAKT_REQUEST_FREE,
    TAKT_REQUEST_IN_LINE,
    TAKT_REQUEST_ENDED, /* But not yet freed. */
} takt_request_state;

/* Under the runtime's mutex. */
typedef struct takt_request_shared {
    takt_request_state state;
    takt_status failure;
    takt_result result;
    size_t published_position;
    size_t released_position; /* The reader is done with the events before it. */

    uint64_t first_token_ns;
    size_t expected_cached_tokens;
    bool has_started;
    bool has_stream;
    uint64_t overtaken_ns;
    int32_t standing; /* Its priority, unless it has been promoted. */
    /* Its rows in the step at hand. While it has any, it keeps its pages and its place, even if
     * it has ended or been freed. */
    size_t step_rows;
    bool is_encoding; /* The step works on its picture or its speech, which counts as rows do. */
    bool has_heard;
    size_t marks[2]; /* Where a copy of its state is to be kept, in order. 0 for none. */
} takt_request_shared;

/* The engine thread's, which runs ahead of what is published. */
typedef struct takt_request_progress {
    size_t position; /* Of the next event. */
    takt_answer answer;
    takt_format_cursor cursor;
    uint64_t logits_hash;
    takt_finish finish;
    takt_status failure;
} takt_request_progress;

/* The reader makes the text again, so that an unread event takes no room for it. */
typedef struct takt_request_reader {
    size_t position;
    takt_answer answer;
    takt_piece piece;
    takt_result result;
    takt_event event;
} takt_request_reader;

struct takt_request {
    takt_model *model;
    takt_condition changed;

    /* Set on submission, and then constant. The options point at the copies below them. */
    takt_request_options options;
    takt_logit_bias logit_bias[TAKT_MAX_LOGIT_BIASES];
    takt_text stops[TAKT_MAX_STOP_STRINGS];
    char stop_bytes[TAKT_MAX_STOP_STRINGS][TAKT_MAX_STOP_BYTES];
    size_t prompt_count;
    uint64_t arrival;
    uint64_t submitted_ns;
    uint64_t submitted_step;
    uint64_t deadline_ns;
    uint64_t reply_key;
    size_t candidate_count;
    /* These two are held until takt_line_release(). */
    takt_compiled_format *format; /* Or NULL. */
    takt_picture *pictures[TAKT_MAX_PICTURES];
    takt_hearing hearing;

    takt_sequence sequence; /* Under the mutex, but for the tokens beyond its count. */
    takt_request_shared shared;
    takt_request_progress progress;
    takt_draft draft;
    takt_request_reader reader;
    union {
        takt_token_scores scores[TAKT_UNREAD_EVENTS]; /* By position, modulo their number. */
        float embedding[TAKT_MOST_DIMENSIONS];
        takt_candidate_weight candidates[TAKT_MOST_CANDIDATES];
    };
};

/* takt_request_free(), which returns only when the engine has let go of the request. */
void takt_request_free_and_wait(takt_request *request);

/* See readout.h. */
static inline bool takt_is_readout(const takt_request *request) {
    return request->options.pooling != TAKT_POOLING_NONE || request->candidate_count > 0;
}

static inline bool takt_wants_logprobs(const takt_request_options *options) {
    return options->logprobs || options->top_logprobs > 0;
}

static inline bool takt_is_in_step(const takt_request *request) {
    return request->shared.step_rows > 0 || request->shared.is_encoding;
}

static inline takt_row takt_row_at(const takt_sequence *sequence, size_t position) {
    takt_row row = {sequence->tokens[position], (uint32_t)position, sequence->pages};
    if (sequence->state) {
        row.state = sequence->state->bytes;
        row.unsettled_count = sequence->state->unsettled_count;
    }
    return row;
}

/* Where its rows in the step at hand end, before any draft. */
static inline size_t takt_step_end(const takt_request *request) {
    return request->sequence.computed_count + request->shared.step_rows;
}

static inline bool takt_step_reaches_end(const takt_request *request) {
    return takt_step_end(request) == request->sequence.token_count;
}

#endif
