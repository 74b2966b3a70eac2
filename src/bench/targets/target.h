/* What answers the requests: the engine in this process, or a server. One thread drives it. */
#ifndef TAKT_BENCH_TARGETS_TARGET_H
#define TAKT_BENCH_TARGETS_TARGET_H

#include "bench/call.h"

typedef struct bench_target bench_target;

struct bench_target {
    size_t most_open; /* Calls beyond these wait their turn. */
    /* Starts a call, or fails it. */
    void (*send)(bench_target *target, bench_call *call);
    /* Waits up to `wait_ms` for news, and adds it to the open calls, which are a list. */
    void (*receive)(bench_target *target, bench_call *calls, uint32_t wait_ms);
    /* Lets go of a call that has ended, however it did. */
    void (*release)(bench_target *target, bench_call *call);
};

#endif
