/* Whether the server can take a request. */
#ifndef TAKT_SERVER_REQUEST_READINESS_H
#define TAKT_SERVER_REQUEST_READINESS_H

#include "server/http/fault.h"
#include "server/server.h"

/* Each returns false with the fault. The last includes the others. */
bool server_check_started(const takt_server *server, server_fault *fault);
bool server_check_steps(const takt_server *server, server_fault *fault);
/* That, and that its GPU has not been lost. */
bool server_check_engine(const takt_server *server, server_fault *fault);
bool server_check_ready(takt_server *server, server_fault *fault);

#endif
