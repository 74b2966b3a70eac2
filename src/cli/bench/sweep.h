/* The cases that the command line asks for. */
#ifndef TAKT_CLI_BENCH_SWEEP_H
#define TAKT_CLI_BENCH_SWEEP_H

#include "bench/driver/case.h"
#include "cli/bench/options.h"

typedef struct cli_sweep {
    bench_case *cases;
    size_t count;
    size_t most_streams; /* That the engine is to compute at once. */
} cli_sweep;

/* Every mix of the options' lists, with chat-en if they name no workload. How long each case runs
 * is left for the caller to fill in. */
takt_status cli_sweep_read(cli_sweep *sweep, const cli_arguments *arguments, takt_arena *arena,
                           takt_error *error);

bool cli_sweep_is_quick(const cli_arguments *arguments);
/* A little of everything: short answers, both kinds of long ones, input lengths and streams. */
takt_status cli_sweep_read_quick(cli_sweep *sweep, const cli_arguments *arguments,
                                 takt_arena *arena, takt_error *error);

#endif
