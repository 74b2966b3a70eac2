/* All that the store holds of one case. Times are in milliseconds from the run's start, and a
 * figure that is not known is NAN. */
#ifndef TAKT_BENCH_ANALYSIS_SAMPLES_H
#define TAKT_BENCH_ANALYSIS_SAMPLES_H

#include "bench/analysis/statistics.h"
#include "bench/call.h"
#include "bench/probes.h"
#include "bench/store.h"

/* Chunks that came together, as those of one step do. */
typedef struct bench_arrival {
    double at_ms;
    double tokens;
} bench_arrival;

typedef struct bench_request {
    bench_outcome outcome;
    double intended_ms;
    double sent_ms;
    double end_ms;
    bench_usage usage;
    double score;
    const bench_arrival *arrivals;
    size_t arrival_count;
} bench_request;

typedef struct bench_span {
    double start_ms;
    double full_until_ms;
    double end_ms;
} bench_span;

/* Each list is in the order of time. */
typedef struct bench_samples {
    bench_request *requests;
    size_t request_count;
    bench_span *spans;
    size_t span_count;
    bench_timed_reading *readings;
    size_t reading_count;
    bench_distribution wakeups;
} bench_samples;

takt_status bench_samples_load(bench_samples *samples, bench_store *store, int64_t case_id,
                               takt_arena *arena, takt_error *error);

size_t bench_count_arrivals(const bench_samples *samples);
/* Of all the spans together. */
double bench_elapsed_ms(const bench_samples *samples);

/* Whether a request's tokens were of any use. Those that an interrupt cut short count if known. */
bool bench_has_tokens(const bench_request *request);

#define bench_fail_memory(error)                                                                   \
    takt_fail(error, TAKT_ERR_SYSTEM, "the run's samples do not fit in the memory that is free")

#endif
