/* A started server's main thread. It vouches for the server to the service manager, and drains it
 * when asked to stop. */
#ifndef TAKT_CLI_SERVE_SUPERVISOR_H
#define TAKT_CLI_SERVE_SUPERVISOR_H

#include "server/server.h"

/* Returns when the server is to be stopped. If it has hung, and so cannot be, ends the process. */
void cli_supervise(takt_server *server, uint32_t drain_ms, bool is_quiet);

#endif
