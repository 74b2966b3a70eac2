/* A table of texts, as `takt classify` reads it, as the workload of a task. */
#ifndef TAKT_CLI_BENCH_TEXTS_H
#define TAKT_CLI_BENCH_TEXTS_H

#include "bench/workload.h"
#include "cli/arguments.h"

/* A row's label, if it has one, is the answer that is expected. */
takt_status cli_texts_read(bench_workload *workload, const cli_arguments *arguments,
                           const char *path, takt_arena *arena, takt_error *error);

#endif
