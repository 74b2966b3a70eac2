/* Reports of stored runs. */
#ifndef TAKT_CLI_BENCH_RESULTS_H
#define TAKT_CLI_BENCH_RESULTS_H

#include "base/memory.h"
#include "cli/arguments.h"

takt_status cli_check_limits(const cli_arguments *arguments, takt_error *error);
/* Refuses a report's file that has no folder to go in, or that would replace an input. */
takt_status cli_check_report_paths(const cli_arguments *arguments, takt_arena *arena,
                                   takt_error *error);

/* Prints and writes the report of one run. A verdict that fails is an error. */
takt_status cli_report_run(const cli_arguments *arguments, int64_t run, takt_error *error);

#endif
