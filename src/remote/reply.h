/* Makes a call's output of the bytes that the endpoint sends, on the client's thread. */
#ifndef TAKT_REMOTE_REPLY_H
#define TAKT_REMOTE_REPLY_H

#include "remote/state.h"

/* False if the reply is of no use, which the call's conclusion then says. */
bool remote_reply_take(remote_call *call, takt_text piece);
/* After the last piece. The call then has a conclusion. */
void remote_reply_finish(remote_call *call);

#endif
