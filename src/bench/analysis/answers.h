/* What a case's requests said: their errors, a few examples, and how they match another case's. */
#ifndef TAKT_BENCH_ANALYSIS_ANSWERS_H
#define TAKT_BENCH_ANALYSIS_ANSWERS_H

#include "bench/store.h"

json_t *bench_errors_json(bench_store *store, int64_t case_id);

/* With a `first_case` other than 0, answers that differ from that case's are among them. */
json_t *bench_examples_json(bench_store *store, int64_t case_id, int64_t first_case);

json_t *bench_agreement_json(bench_store *store, int64_t case_id, int64_t first_case);

#endif
