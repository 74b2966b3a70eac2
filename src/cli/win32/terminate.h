#ifndef TAKT_CLI_WIN32_TERMINATE_H
#define TAKT_CLI_WIN32_TERMINATE_H

/* What SIGTERM does elsewhere: see cli/interrupt.h. Safe to call from any thread. */
void cli_raise_terminate(void);

#endif
