/* Decides how many of a pool's threads should work.
 *
 * A thread that shares its core with a busy process is set aside for milliseconds at a time, and
 * whenever it holds an item then, all the others wait. Fewer threads are faster than that, and
 * leave the core to the machine's real job. Working threads spin between items, so a crowded core
 * shows as processor time that falls short of the clock's. */
#ifndef TAKT_BASE_PARKING_H
#define TAKT_BASE_PARKING_H

#include "base/common.h"

typedef struct takt_parking {
    size_t threads;
    size_t working;

    uint64_t window_ns;
    uint64_t window_processor_ns;
    bool was_crowded;
    uint64_t pause_ns;
    uint64_t retry_at_ns;
} takt_parking;

static inline takt_parking takt_parking_of(size_t threads) {
    return (takt_parking){.threads = threads, .working = threads};
}

/* Before a stretch of work. Tries every thread again, if that is due. */
void takt_parking_retry(takt_parking *parking, uint64_t now_ns);

/* After it, with the time that it took, and the processor time of all the working threads. */
void takt_parking_observe(takt_parking *parking, uint64_t now_ns, uint64_t elapsed_ns,
                          uint64_t processor_ns);

#endif
