/* Prints each window of a recording that a speech model would hear: its start and its end, in
 * seconds. OUTPUT gets the spectrogram of the first 30 seconds as floats, silent or not.
 *
 * usage: window_probe RECORDING BANDS OUTPUT */
#include <stdio.h>
#include <stdlib.h>

#include "speech/window.h"

enum { FRAMES = TAKT_MAX_WINDOW_FRAMES, SAMPLES = FRAMES * TAKT_HOP_SAMPLES };

static float samples[SAMPLES];
static float spectrogram[FRAMES * TAKT_MAX_SPEECH_BANDS];
static takt_window window = {.samples = samples, .spectrogram = spectrogram};

static takt_status write_spectrogram(const char *path, takt_error *error) {
    TAKT_TRY(takt_recording_read(window.recording, samples, SAMPLES, &window.sample_count, error));
    takt_spectrograph_measure(&window.spectrograph, samples, window.sample_count, spectrogram);
    takt_spectrograph_scale(&window.spectrograph, spectrogram);
    FILE *output = fopen(path, "wb");
    if (output)
        fwrite(spectrogram, sizeof(float), FRAMES * window.spectrograph.band_count, output);
    if (!output || fclose(output) != 0)
        return takt_fail(error, TAKT_ERR_IO, "cannot write %s", path);
    return TAKT_OK;
}

static takt_status print_windows(takt_error *error) {
    while (!takt_window_is_past_end(&window)) {
        bool is_ready = false;
        TAKT_TRY(takt_window_prepare(&window, &is_ready, error));
        if (!is_ready)
            continue;
        printf("%.2f %.2f\n", takt_window_seconds_at(&window, 0),
               takt_window_seconds_at(&window, FRAMES));
        takt_window_move_on(&window, FRAMES);
    }
    return TAKT_OK;
}

int main(int argc, char **argv) {
    if (argc != 4)
        return 2;
    takt_spectrograph_init(&window.spectrograph, strtoul(argv[2], NULL, 10), FRAMES);
    takt_budget budget = {.limit_bytes = TAKT_RECORDING_BYTES};
    takt_error error = {0};
    takt_status status = takt_recording_open((takt_recording_source){.path = argv[1]}, 0, &budget,
                                             &window.recording, &error);
    if (status == TAKT_OK)
        status = write_spectrogram(argv[3], &error);
    if (status == TAKT_OK)
        status = print_windows(&error);
    takt_recording_close(window.recording);
    fputs(error.message, stderr);
    return status != TAKT_OK;
}
