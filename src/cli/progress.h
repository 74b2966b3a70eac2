/* A progress bar on stderr. It is drawn only on a terminal, and leaves no trace. */
#ifndef TAKT_CLI_PROGRESS_H
#define TAKT_CLI_PROGRESS_H

#include "base/common.h"

typedef struct cli_progress {
    const char *label;
    const char *unit; /* NULL for bytes, which are shown as MiB; "" for no count at all. */
    bool hidden;
    uint64_t drawn_ns; /* 0 while nothing is on the screen. */
} cli_progress;

/* A takt_progress_fn whose `user` is a cli_progress. False once the program is interrupted. */
bool cli_progress_report(void *user, uint64_t done, uint64_t total);
void cli_progress_clear(cli_progress *progress);

#endif
