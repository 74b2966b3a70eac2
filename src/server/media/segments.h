/* The segments of a transcription, kept in a writer until their handler is called again. */
#ifndef TAKT_SERVER_MEDIA_SEGMENTS_H
#define TAKT_SERVER_MEDIA_SEGMENTS_H

#include "server/request/call.h"

void server_put_segment(server_writer *segments, const takt_segment *segment);
/* Takes the first from what was so written. Its text has no NUL. False at the end. */
bool server_take_segment(takt_text *segments, takt_segment *segment);
/* The text of them all, with no space around it, in the call's arena. */
bool server_join_segments(server_call *call, takt_text segments, takt_text *text);

#endif
