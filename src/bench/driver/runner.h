/* One run: its row in the store, and the spans that it is made of. */
#ifndef TAKT_BENCH_DRIVER_RUNNER_H
#define TAKT_BENCH_DRIVER_RUNNER_H

#include "bench/driver/load.h"

typedef struct bench_heading {
    const char *label;
    const char *kind;
    const char *command;
    json_t *target; /* Flat objects. */
    json_t *settings;
} bench_heading;

/* Zero one, and fill in the members down to the recorder's own first four. */
typedef struct bench_runner {
    bench_manner manner;
    bench_watcher watcher;
    size_t control_threads;
    size_t control_bytes;
    bench_recorder recorder;

    int64_t run;
    int64_t control_case;
    double step_ms; /* As in the warm-up. A step of the control loop takes about as long. */
    size_t control_pieces;
} bench_runner;

takt_status bench_runner_begin(bench_runner *runner, const bench_heading *heading,
                               takt_error *error);
/* `error` is the outcome of the measuring. */
void bench_runner_end(bench_runner *runner, const takt_error *error);

void bench_runner_add_limit(bench_runner *runner, const char *text);
void bench_runner_add_note(bench_runner *runner, const char *text);
void bench_runner_add_load(bench_runner *runner, double ms);

/* Each of these is one span. */
takt_status bench_runner_warm_up(bench_runner *runner, bench_target *target, bench_case *spec,
                                 takt_error *error);
takt_status bench_runner_measure(bench_runner *runner, bench_target *target, bench_case *spec,
                                 takt_error *error);
takt_status bench_runner_idle(bench_runner *runner, uint64_t duration_ns, takt_error *error);
takt_status bench_runner_control(bench_runner *runner, uint64_t duration_ns, takt_error *error);

#endif
