/* The stretch of a recording that the model hears next. It passes over silence. */
#ifndef TAKT_SPEECH_WINDOW_H
#define TAKT_SPEECH_WINDOW_H

#include "media/recording.h"
#include "speech/activity.h"
#include "speech/spectrogram.h"

typedef struct takt_window {
    takt_recording *recording;
    size_t start; /* In the recording's samples. */
    size_t sample_count;
    float *samples;
    size_t told_frames; /* Sound this near the start is the end of words that have been told. */
    takt_spectrograph spectrograph;

    /* Once it is ready. */
    float *spectrogram;
    size_t heard_samples; /* The model gets silence in place of the rest. */
    takt_activity activity;
} takt_window;

/* Takes room for its samples and its spectrogram. */
void takt_window_lay_out(takt_window *window, size_t band_count, size_t frame_count,
                         takt_layout *layout);

bool takt_window_is_past_end(const takt_window *window);

/* Does some milliseconds of the work. Call it until the window is ready or past the end. */
takt_status takt_window_prepare(takt_window *window, bool *is_ready, takt_error *error);

/* These two take frames from the start of a window that is ready. */
bool takt_window_has_sound(const takt_window *window, size_t start_frame, size_t end_frame);
/* In the recording, and no later than the end of what was heard. */
double takt_window_seconds_at(const takt_window *window, size_t frame);

/* Moves past a window that is ready, or if `frame` is within it, to the end of a segment there. */
void takt_window_move_on(takt_window *window, size_t frame);

#endif
