/* Threads that read through a block of memory over and over, as decoding reads weights. They are
 * the background load, and, when their steps are timed, the control loop. */
#ifndef TAKT_BENCH_DRIVER_CHURN_H
#define TAKT_BENCH_DRIVER_CHURN_H

#include <stdatomic.h>

#include "base/os.h"

enum { BENCH_PIECE_BYTES = 256 * 1024 };

/* Zero one, and fill in the members down to `most_steps`. */
typedef struct bench_churn {
    size_t thread_count;
    size_t memory_bytes;
    size_t step_pieces;     /* The fixed work of a step, which the threads share. 0 times none. */
    uint64_t *step_ends_ns; /* Those that were not reached are left alone. */
    size_t most_steps;

    uint64_t *words;
    size_t started_count;
    takt_thread threads[TAKT_MAX_THREADS];
    atomic_bool is_stopping;
    atomic_size_t claimed_pieces;
    atomic_size_t done_pieces;
    _Atomic uint64_t sum;
} bench_churn;

/* Stop it either way. That does nothing to one that was never started. */
takt_status bench_churn_start(bench_churn *churn, takt_error *error);
void bench_churn_stop(bench_churn *churn);

#endif
