/* Records one span on a thread of its own, so that the disk never delays a timestamp. From start
 * to stop, the store and the probes are that thread's. */
#ifndef TAKT_BENCH_DRIVER_RECORDER_H
#define TAKT_BENCH_DRIVER_RECORDER_H

#include "bench/call.h"
#include "bench/driver/neighbour.h"
#include "bench/probes.h"
#include "bench/store.h"

enum { BENCH_READINGS_PER_COMMIT = 25 };

/* Zero one, and fill in the first four members. It then serves for any number of spans. */
typedef struct bench_recorder {
    bench_store *store;
    bench_probes *probes;
    uint64_t origin_ns; /* The run's start. */
    bool has_neighbour;

    int64_t span;
    takt_thread thread;
    bench_neighbour neighbour;
    bench_timed_reading readings[BENCH_READINGS_PER_COMMIT];
    size_t reading_count;
    atomic_bool has_failed; /* The store has, so measuring is in vain. */

    takt_mutex mutex; /* Over the rest. */
    takt_condition changed;
    bool is_stopping;
    uint64_t start_ns;
    bench_call *ended_calls;
    size_t ended_count;
    bool has_held_up_load;
} bench_recorder;

/* The span starts at the recorder's `start_ns`, which this sets. */
takt_status bench_recorder_start(bench_recorder *recorder, int64_t case_id, takt_error *error);
/* Takes over a call that has ended. Waits if too many are yet to be stored. */
void bench_recorder_add(bench_recorder *recorder, bench_call *call);
/* Stores all that is left. `full_until_ns` is when the load began to fall. */
takt_status bench_recorder_stop(bench_recorder *recorder, uint64_t full_until_ns,
                                takt_error *error);

static inline double bench_run_ms(const bench_recorder *recorder, uint64_t time_ns) {
    return takt_milliseconds(time_ns - recorder->origin_ns);
}

#endif
