/* Makes a report of what the store holds. Every figure that takt shows is computed here, from the
 * raw samples, so a run reads the same when it ends as it does years later. */
#ifndef TAKT_BENCH_ANALYSIS_SUMMARY_H
#define TAKT_BENCH_ANALYSIS_SUMMARY_H

#include "base/memory.h"
#include "bench/store.h"

enum { BENCH_REPORT_FORMAT = 1 };

/* Appends a run's object to an array: only its heading, or all of it. */
takt_status bench_add_heading(json_t *runs, bench_store *store, int64_t run, takt_error *error);
takt_status bench_add_summary(json_t *runs, bench_store *store, int64_t run, takt_budget *budget,
                              takt_error *error);

#endif
