/* SubRip and WebVTT, a cue at a time. Whatever was said, it stays one line of one cue. */
#ifndef TAKT_SERVER_MEDIA_SUBTITLES_H
#define TAKT_SERVER_MEDIA_SUBTITLES_H

#include "base/common.h"

typedef enum server_subtitle_form { SERVER_SRT, SERVER_VTT } server_subtitle_form;

typedef struct server_subtitles {
    server_subtitle_form form;
    void (*put)(void *user, takt_text text); /* Gets the file in pieces of whole characters. */
    void *user;
    size_t cue_count; /* Starts at 0. */
} server_subtitles;

/* Writes what a file has even with no cue. */
void server_subtitles_begin(server_subtitles *subtitles);

/* `text` is UTF-8, and one that is blank makes no cue. The times are not negative. */
void server_subtitles_add(server_subtitles *subtitles, double start_seconds, double end_seconds,
                          takt_text text);

#endif
