#ifndef TAKT_BENCH_DRIVER_CASE_H
#define TAKT_BENCH_DRIVER_CASE_H

#include "bench/call.h"

/* One point of a sweep. */
typedef struct bench_case {
    char name[sizeof((takt_error){0}.message)];
    const bench_workload *workload;
    size_t input_tokens; /* Of a workload that was made to a length, or else 0. */
    size_t streams;      /* In a closed loop, each sends again as soon as it is answered. */
    double rate;         /* If not 0, requests are due this often a second, come what may. */
    uint32_t draft_depth;
    double cache_share; /* Of the requests: those that may use the target's caches. */
    bool is_promised;   /* To answer as the run's first case does. */

    /* A round sends this many requests, or if that is 0, sends for this long. */
    size_t requests;
    uint64_t duration_ns;

    int64_t id;
    size_t sent_count; /* In all rounds so far. */
} bench_case;

/* "off", "auto" or a number, in `text`. NULL for BENCH_OWN_DRAFT. */
const char *bench_draft_name(uint32_t depth, char text[static 12]);

#endif
