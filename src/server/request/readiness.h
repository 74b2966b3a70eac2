/* Whether the server can take a request, and which model that then gets. */
#ifndef TAKT_SERVER_REQUEST_READINESS_H
#define TAKT_SERVER_REQUEST_READINESS_H

#include "server/routes/routes.h"

/* Each returns false with the fault. The last includes the others. */
bool server_check_started(const takt_server *server, server_fault *fault);
bool server_check_steps(const takt_server *server, server_fault *fault);
/* That, and that its GPU has not been lost. */
bool server_check_engine(const takt_server *server, server_fault *fault);
bool server_check_ready(takt_server *server, server_fault *fault);

/* For a handler on a reader's thread: gives the call the model that its body names. False with the
 * call's fault, or because the call is parked, to be made again when that model has changed. */
bool server_choose_model(server_call *call, bool may_divert);
/* The same, for a transcription. */
bool server_choose_speech_model(server_call *call);
/* The speech model for a conversation's recordings. The caller then holds it. */
bool server_choose_listener(server_call *call, server_model **listener);

#endif
