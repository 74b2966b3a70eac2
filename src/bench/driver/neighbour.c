#include "bench/driver/neighbour.h"

#include "bench/probes.h"

enum { BINS_PER_DECADE = 900 };

size_t bench_lateness_bin(uint64_t late_ns) {
    uint64_t digits = late_ns / 1000;
    size_t decades = 0;
    for (; digits >= 1000; digits /= 10)
        decades++;
    return takt_min(digits + decades * BINS_PER_DECADE, BENCH_LATENESS_BINS - 1);
}

double bench_lateness_ms(size_t bin) {
    double microseconds_each = 1;
    for (; bin >= 1000; bin -= BINS_PER_DECADE)
        microseconds_each *= 10;
    return (double)bin * microseconds_each / 1000;
}

/* The schedule is absolute, so a stall makes every tick that fell within it late. */
static void *poll_loop(void *argument) {
    bench_neighbour *neighbour = argument;
    uint64_t due_ns = takt_os_now_ns();
    while (!atomic_load(&neighbour->is_stopping)) {
        due_ns += TAKT_NS_PER_MS;
        bench_sleep_until(due_ns);
        const uint64_t late_ns = takt_max(takt_os_now_ns(), due_ns) - due_ns;
        atomic_fetch_add(&neighbour->ticks[bench_lateness_bin(late_ns)], 1);
    }
    return NULL;
}

takt_status bench_neighbour_start(bench_neighbour *neighbour, takt_error *error) {
    atomic_store(&neighbour->is_stopping, false);
    return takt_thread_start(&neighbour->thread, poll_loop, neighbour, error);
}

void bench_neighbour_stop(bench_neighbour *neighbour) {
    atomic_store(&neighbour->is_stopping, true);
    takt_thread_join(neighbour->thread);
}
