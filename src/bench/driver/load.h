/* The load generator: sends a case's requests when they are due, and sees each to its end. */
#ifndef TAKT_BENCH_DRIVER_LOAD_H
#define TAKT_BENCH_DRIVER_LOAD_H

#include "bench/driver/case.h"
#include "bench/driver/recorder.h"
#include "bench/targets/target.h"

enum { BENCH_MAX_STREAMS = 256 };

/* Told several times a second how much of a span is done. False interrupts it. */
typedef struct bench_watcher {
    bool (*report)(void *user, double share);
    void *user;
} bench_watcher;

typedef struct bench_load {
    bench_target *target;
    bench_case *spec;
    const bench_manner *manner;
    bench_recorder *recorder; /* Started. */
    bench_watcher watcher;

    uint64_t full_until_ns; /* When the load began to fall. */
    double step_ms;         /* The mean time between an answer's chunks, or NAN. */
} bench_load;

/* Runs one round. An interrupt gives TAKT_ERR_CANCELLED. Either way, every request is recorded. */
takt_status bench_load_run(bench_load *load, takt_error *error);

#endif
