/* What a server tells the service manager that started it: systemd, or Windows' own. With none,
 * these do nothing. A manager's request to stop arrives as SIGTERM does. */
#ifndef TAKT_CLI_SERVICE_H
#define TAKT_CLI_SERVICE_H

#include "base/error.h"

typedef int (*cli_program)(int argc, char **argv);

/* Runs the program, inside whatever the manager needs around it. Fails only if it could not. */
takt_status cli_service_host(cli_program program, int argc, char **argv, int *exit_status,
                             takt_error *error);

/* Start-up is over. `status` is one line for people. It may be called again, with another. */
void cli_service_started(const char *status);

/* The longest that the manager waits for a sign of life, or TAKT_UNLIMITED. */
uint32_t cli_service_patience_ms(void);
void cli_service_alive(void);

/* The process will end within `wait_ms`. */
void cli_service_stopping(uint32_t wait_ms);

#endif
