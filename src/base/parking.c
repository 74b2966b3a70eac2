#include "base/parking.h"

/* Several of the scheduler's time slices. */
static const uint64_t WINDOW_NS = 30000000;
/* The pause doubles while the crowding lasts, so that retries come to cost under 1%. */
static const uint64_t LEAST_PAUSE_NS = 250000000;
static const uint64_t MOST_PAUSE_NS = 4000000000;

static void start_window(takt_parking *parking) {
    parking->window_ns = 0;
    parking->window_processor_ns = 0;
}

void takt_parking_retry(takt_parking *parking, uint64_t now_ns) {
    if (parking->working == parking->threads || now_ns < parking->retry_at_ns)
        return;
    parking->working = parking->threads;
    parking->was_crowded = true;
    start_window(parking);
}

void takt_parking_observe(takt_parking *parking, uint64_t now_ns, uint64_t elapsed_ns,
                          uint64_t processor_ns) {
    parking->window_ns += elapsed_ns;
    parking->window_processor_ns += processor_ns;
    if (parking->window_ns < WINDOW_NS)
        return;
    const double cores = (double)parking->window_processor_ns / (double)parking->window_ns;
    start_window(parking);

    /* One busy process takes at least half a core. Interrupts take a little from each thread. */
    const double tolerance = 0.3 + 0.02 * (double)parking->working;
    const size_t whole_cores = takt_max(1, (size_t)(cores + tolerance));
    const bool is_crowded = whole_cores < parking->working;

    /* A single window may be a passing disturbance. */
    if (is_crowded && parking->was_crowded) {
        parking->working = whole_cores;
        parking->pause_ns =
            takt_min(takt_max(2 * parking->pause_ns, LEAST_PAUSE_NS), MOST_PAUSE_NS);
        parking->retry_at_ns = now_ns + parking->pause_ns;
    } else if (!is_crowded && parking->working == parking->threads) {
        parking->pause_ns = 0;
    }
    parking->was_crowded = is_crowded;
}
