/* A service has no console, so stdout and stderr both go to the end of one file. */
#ifndef TAKT_CLI_WIN32_SERVICE_LOG_H
#define TAKT_CLI_WIN32_SERVICE_LOG_H

#include "base/error.h"

/* `path` is borrowed for the life of the process. */
takt_status cli_service_log_open(const char *path, takt_error *error);

/* The next two are for one thread only. */

/* Once the file is full, it becomes PATH.old and a new one begins. */
void cli_service_log_rotate(void);
/* cli_note(), but past the C library, whose locks a stuck thread may hold. */
void cli_service_log_note(const char *note);

#endif
