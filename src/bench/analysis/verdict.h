#ifndef TAKT_BENCH_ANALYSIS_VERDICT_H
#define TAKT_BENCH_ANALYSIS_VERDICT_H

#include <jansson.h>

#include "base/error.h"

/* Adds the "verdict" to a run of a report. The user's `limits` read [{"text": "gap.max<1s"}]. */
takt_status bench_put_verdict(json_t *run, const json_t *limits, takt_error *error);

#endif
