/* Which model a request gets. */
#ifndef TAKT_SERVER_REQUEST_CHOOSING_H
#define TAKT_SERVER_REQUEST_CHOOSING_H

#include "server/request/call.h"

/* For a handler on a reader's thread: gives the call the model that its body names. False with the
 * call's fault, or because the call is parked, to be made again when that model has changed. */
bool server_choose_model(server_call *call, bool may_divert);
/* The same, for a transcription. */
bool server_choose_speech_model(server_call *call);
/* The speech model for a conversation's recordings. The caller then holds it. */
bool server_choose_listener(server_call *call, server_model **listener);

#endif
