#ifndef TAKT_BENCH_ANALYSIS_TIMELINE_H
#define TAKT_BENCH_ANALYSIS_TIMELINE_H

#include "bench/store.h"

/* A run's memory, throughput, failures and sensors over time, while it had requests open. */
json_t *bench_timeline_json(bench_store *store, int64_t run);

#endif
