/* A 1 ms polling loop, which stands for the machine's real job. It notes how late each tick is. */
#ifndef TAKT_BENCH_DRIVER_NEIGHBOUR_H
#define TAKT_BENCH_DRIVER_NEIGHBOUR_H

#include <stdatomic.h>

#include "base/os.h"

/* Microseconds to three digits, up to 1,000 seconds. */
enum { BENCH_LATENESS_BINS = 1000 + 6 * 900 };

typedef struct bench_neighbour {
    takt_thread thread;
    atomic_bool is_stopping;
    _Atomic uint32_t ticks[BENCH_LATENESS_BINS]; /* Any thread may take these out. */
} bench_neighbour;

takt_status bench_neighbour_start(bench_neighbour *neighbour, takt_error *error);
void bench_neighbour_stop(bench_neighbour *neighbour);

size_t bench_lateness_bin(uint64_t late_ns);
double bench_lateness_ms(size_t bin);

#endif
