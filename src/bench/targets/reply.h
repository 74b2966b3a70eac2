/* Reads a server's streamed reply into a call. */
#ifndef TAKT_BENCH_TARGETS_REPLY_H
#define TAKT_BENCH_TARGETS_REPLY_H

#include "bench/call.h"

/* Zero one, and fill in the first two members. */
typedef struct bench_reply {
    bench_call *call;
    bool owes_usage; /* The server is known to count tokens. */

    bench_list line;      /* What has come since the last line ended. */
    bench_list data;      /* Of the event at hand. */
    bench_list reasoning; /* Kept in case its tokens have to be counted here. */
    bool has_events;
    bool is_takt;
    uint64_t finished_ns; /* When the finish_reason came. */
    bool ended_its_turn;  /* With a token that has no text, in a chunk of its own. */
} bench_reply;

/* Takes the next bytes of a body of server-sent events. A fault in them fails the call. */
void bench_reply_take(bench_reply *reply, takt_text bytes, uint64_t now_ns);

/* Ends the call at the end of the body. If the server gave no count of tokens, `tokenizer` does,
 * unless it is NULL. */
void bench_reply_end(bench_reply *reply, takt_tokenizer *tokenizer);

/* Fails the call with the message in the body of an HTTP error. */
void bench_reply_refuse(bench_call *call, long code, takt_text body);

void bench_reply_free(bench_reply *reply);

#endif
