/* A task that `takt serve` has, which answers each text with one whole verdict. */
#ifndef TAKT_BENCH_TARGETS_TASK_H
#define TAKT_BENCH_TARGETS_TASK_H

#include <jansson.h>

#include "bench/call.h"

typedef struct bench_task {
    json_t *entry; /* From /v1/tasks. NULL if no task is measured. */
} bench_task;

/* `listing` is the body of /v1/tasks, from the server at `url`. */
takt_status bench_task_find(bench_task *task, const char *name, takt_text listing, const char *url,
                            takt_error *error);
void bench_task_free(bench_task *task);

/* Otherwise it has fields. */
bool bench_task_has_labels(const bench_task *task);
/* Such as "/classify". */
const char *bench_task_route(const bench_task *task);
json_t *bench_task_request(const bench_task *task, const bench_call *call);
/* Ends the call with the label or the fields in `body` as its answer. */
void bench_task_read_verdict(const bench_task *task, bench_call *call, takt_text body);

/* Its name, and the rungs that it had when it was found. */
json_t *bench_task_describe(const bench_task *task);

#endif
