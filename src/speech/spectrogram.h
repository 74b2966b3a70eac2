/* Whisper's log-mel spectrogram, with the same bits on every machine. */
#ifndef TAKT_SPEECH_SPECTROGRAM_H
#define TAKT_SPEECH_SPECTROGRAM_H

#include "base/common.h"
#include "speech/bounds.h"

enum {
    TAKT_FRAME_SAMPLES = 400,
    TAKT_HOP_SAMPLES = 160, /* From one frame to the next: 10 ms. */
    TAKT_FRAME_BINS = TAKT_FRAME_SAMPLES / 2 + 1,
    TAKT_FOURIER_LANES = 8, /* Transforms that go side by side, for the compiler to vectorise. */
};

typedef struct takt_fourier_rows {
    float real[TAKT_FRAME_SAMPLES][TAKT_FOURIER_LANES];
    float imaginary[TAKT_FRAME_SAMPLES][TAKT_FOURIER_LANES];
} takt_fourier_rows;

typedef struct takt_mel_band {
    size_t first_bin;
    size_t bin_count;
    size_t first_weight;
} takt_mel_band;

/* Tables and scratch. It belongs to one thread at a time. */
typedef struct takt_spectrograph {
    size_t band_count;
    size_t frame_count; /* Of a window. */
    float taper[TAKT_FRAME_SAMPLES];
    float cosines[TAKT_FRAME_SAMPLES];
    float sines[TAKT_FRAME_SAMPLES];
    takt_mel_band bands[TAKT_MAX_SPEECH_BANDS];
    float weights[2 * TAKT_FRAME_BINS]; /* A bin is in two bands at most. */
    takt_fourier_rows rows[2];
} takt_spectrograph;

void takt_spectrograph_init(takt_spectrograph *spectrograph, size_t band_count, size_t frame_count);

/* Writes every band's power for each frame of a window, which has zeros after `count` samples. */
void takt_spectrograph_measure(takt_spectrograph *spectrograph, const float *samples, size_t count,
                               float *powers);

/* Turns a window's powers into what the model takes. */
void takt_spectrograph_scale(const takt_spectrograph *spectrograph, float *powers);

#endif
