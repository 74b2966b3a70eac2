/* Where in a window there may be speech. Whisper makes up words for silence, so it is kept from it.
 *
 * Speech rises and falls several times a second. Silence, hiss and hum do not, however loud they
 * are, and so it is the rises that count and not the level. Knocks and music count too: those are
 * for the model to judge. */
#ifndef TAKT_SPEECH_ACTIVITY_H
#define TAKT_SPEECH_ACTIVITY_H

#include "base/common.h"
#include "speech/bounds.h"

enum {
    TAKT_BLOCK_FRAMES = 4,
    TAKT_MOST_BLOCKS = TAKT_MAX_WINDOW_FRAMES / TAKT_BLOCK_FRAMES,
};

typedef struct takt_activity {
    size_t block_count;
    bool is_active[TAKT_MOST_BLOCKS];
} takt_activity;

/* `powers` has `band_count` mel bands for each frame. */
void takt_activity_find(takt_activity *activity, const float *powers, size_t frame_count,
                        size_t band_count);

#define TAKT_NO_FRAME SIZE_MAX

/* The first active frame from `frame` on, or TAKT_NO_FRAME. */
size_t takt_activity_next(const takt_activity *activity, size_t frame);

/* Where the first lull of `lull_frames` after `frame` begins, or TAKT_NO_FRAME. */
size_t takt_activity_next_lull(const takt_activity *activity, size_t frame, size_t lull_frames);

#endif
