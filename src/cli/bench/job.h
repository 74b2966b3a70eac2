/* What the commands that measure share: the store, the run's row, progress and the final report. */
#ifndef TAKT_CLI_BENCH_JOB_H
#define TAKT_CLI_BENCH_JOB_H

#include "bench/driver/runner.h"
#include "cli/bench/subject.h"
#include "cli/bench/sweep.h"
#include "cli/progress.h"

typedef struct cli_job {
    const cli_arguments *arguments;
    takt_budget budget;
    takt_arena arena;
    bench_store store;
    bench_runner runner;
    json_t *settings;
    cli_sweep sweep;
    cli_subject subject;

    cli_progress progress;
    char stage[32];
    size_t spans_done;
    size_t span_count;
} cli_job;

/* Reads the common options, calls `measure`, and reports whatever that got into the store. */
takt_status cli_job_run(const cli_arguments *arguments,
                        takt_status (*measure)(cli_job *job, takt_error *error), takt_error *error);

/* Opens the store and the probes. Call it once the options are known to be right. */
takt_status cli_job_prepare(cli_job *job, takt_error *error);
/* Starts the run's row, once the subject is open. `kind` is "sweep", "soak" or "consistency". */
takt_status cli_job_begin(cli_job *job, const char *kind, takt_error *error);

/* Moves the progress bar on to the next of `span_count` spans. */
void cli_job_stage(cli_job *job, const char *format, ...) TAKT_PRINTF(2, 3);

/* What an engine needs for the sweep's cases. */
cli_demand cli_job_demand(const cli_job *job);

#endif
