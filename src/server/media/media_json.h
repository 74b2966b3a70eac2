/* Pictures and recordings in JSON. A parser would take several times their size, and its time. */
#ifndef TAKT_SERVER_MEDIA_MEDIA_JSON_H
#define TAKT_SERVER_MEDIA_MEDIA_JSON_H

#include "server/media/media.h"

/* Lifts the strings that are where a conversation has media. Judging the rest is left to the
 * parser. It stops writing once the JSON is longer than `most_bytes`. */
bool server_lift_from_json(server_lifting *lifting, size_t most_bytes, server_fault *fault);

#endif
