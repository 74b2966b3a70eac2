#include "speech/window.h"

/* A frame is 10 ms. */
enum {
    /* The model puts its first words within a second of the start, wherever they are. */
    MOST_LEAD_FRAMES = 100,
    /* Around the sound that was found: for soft consonants, and the model's own error in time. */
    MARGIN_FRAMES = 50,
    /* A window ends at a silence this long. Each such cut costs a pass of the encoder. */
    LULL_FRAMES = 400,
    /* A sound that starts at the very end of a window may show only in the next one. */
    OVERLAP_FRAMES = 200,
    TOLD_FRAMES = 30,

    PIECE_SAMPLES = TAKT_RECORDING_RATE / 2,
};

void takt_window_lay_out(takt_window *window, size_t band_count, size_t frame_count,
                         takt_layout *layout) {
    window->samples = takt_layout_take(layout, frame_count * TAKT_HOP_SAMPLES, sizeof(float));
    window->spectrogram = takt_layout_take(layout, frame_count * band_count, sizeof(float));
}

static size_t samples_left(const takt_window *window) {
    return takt_recording_sample_count(window->recording) - window->start;
}

bool takt_window_is_past_end(const takt_window *window) {
    return samples_left(window) == 0;
}

static void drop_samples(takt_window *window, size_t count) {
    window->start += count;
    window->sample_count -= count;
    memmove(window->samples, window->samples + count, window->sample_count * sizeof(float));
    window->told_frames = 0;
}

static void pass_over(takt_window *window) {
    const bool is_last = window->sample_count == samples_left(window);
    const size_t overlap = takt_min(OVERLAP_FRAMES * TAKT_HOP_SAMPLES, window->sample_count / 2);
    drop_samples(window, window->sample_count - (is_last ? 0 : overlap));
}

static void end_at_lull(takt_window *window, size_t first_sound) {
    const takt_spectrograph *spectrograph = &window->spectrograph;
    const size_t lull = takt_activity_next_lull(&window->activity, first_sound, LULL_FRAMES);
    window->heard_samples = window->sample_count;
    if (lull == TAKT_NO_FRAME)
        return;
    const size_t end = lull + 2 * MARGIN_FRAMES;
    window->heard_samples = end * TAKT_HOP_SAMPLES;
    window->activity.block_count = end / TAKT_BLOCK_FRAMES;
    memset(window->spectrogram + end * spectrograph->band_count, 0,
           (spectrograph->frame_count - end) * spectrograph->band_count * sizeof(float));
}

/* Makes the window ready, or else moves it on. */
static bool examine(takt_window *window) {
    takt_spectrograph *spectrograph = &window->spectrograph;
    takt_spectrograph_measure(spectrograph, window->samples, window->sample_count,
                              window->spectrogram);
    takt_activity_find(&window->activity, window->spectrogram,
                       window->sample_count / TAKT_HOP_SAMPLES, spectrograph->band_count);

    const size_t first_sound = takt_activity_next(&window->activity, window->told_frames);
    if (first_sound == TAKT_NO_FRAME) {
        pass_over(window);
        return false;
    }
    if (first_sound > MOST_LEAD_FRAMES) {
        drop_samples(window, (first_sound - MARGIN_FRAMES) * TAKT_HOP_SAMPLES);
        return false;
    }
    end_at_lull(window, first_sound);
    takt_spectrograph_scale(spectrograph, window->spectrogram);
    return true;
}

takt_status takt_window_prepare(takt_window *window, bool *is_ready, takt_error *error) {
    const size_t capacity = window->spectrograph.frame_count * TAKT_HOP_SAMPLES;
    const size_t missing = takt_min(capacity, samples_left(window)) - window->sample_count;
    *is_ready = missing == 0 && examine(window);
    if (missing == 0)
        return TAKT_OK;
    size_t count = 0;
    TAKT_TRY(takt_recording_read(window->recording, window->samples + window->sample_count,
                                 takt_min(missing, PIECE_SAMPLES), &count, error));
    window->sample_count += count;
    return TAKT_OK;
}

bool takt_window_has_sound(const takt_window *window, size_t start_frame, size_t end_frame) {
    const size_t from = start_frame - takt_min(start_frame, MARGIN_FRAMES);
    return start_frame * TAKT_HOP_SAMPLES < window->heard_samples &&
           takt_activity_next(&window->activity, from) < end_frame + MARGIN_FRAMES;
}

double takt_window_seconds_at(const takt_window *window, size_t frame) {
    const size_t offset = takt_min(frame * TAKT_HOP_SAMPLES, window->heard_samples);
    const double seconds = (double)(window->start + offset) / (double)TAKT_RECORDING_RATE;
    const double most = takt_recording_seconds(window->recording);
    return seconds < most ? seconds : most;
}

void takt_window_move_on(takt_window *window, size_t frame) {
    const bool is_within = frame * TAKT_HOP_SAMPLES < window->heard_samples;
    drop_samples(window, is_within ? frame * TAKT_HOP_SAMPLES : window->heard_samples);
    window->told_frames = is_within ? TOLD_FRAMES : 0;
}
