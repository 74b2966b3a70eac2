#include "speech/spectrogram.h"

#include "kernels/scalar_math.h"

#define PI    3.14159265358979323846
#define LN_10 2.30258509299404568402

enum {
    LANES = TAKT_FOURIER_LANES,
    /* Frames are real, so one transform takes two: as its real and its imaginary part. */
    BATCH_FRAMES = 2 * LANES,
    BIN_HERTZ = 40,
    TOP_HERTZ = 8000,
};

/* ---- Tables ---- */

/* Slaney's scale is linear up to 1 kHz, which is 15 mels. Beyond, 27 mels are a factor of 6.4. */
static double hertz_of(double mels) {
    return mels < 15 ? mels * 200 / 3 : 1000 * takt_exp((mels - 15) * takt_log(6.4) / 27);
}

/* Triangles of equal area, each from the peak of the one below to the peak of the one above. */
static void make_bands(takt_spectrograph *s) {
    const double top_mels = 15 + takt_log((double)TOP_HERTZ / 1000) * 27 / takt_log(6.4);
    const double step_mels = top_mels / (double)(s->band_count + 1);
    size_t weight_count = 0;
    for (size_t index = 0; index < s->band_count; index++) {
        const double low = hertz_of((double)index * step_mels);
        const double peak = hertz_of((double)(index + 1) * step_mels);
        const double high = hertz_of((double)(index + 2) * step_mels);
        takt_mel_band *band = &s->bands[index];
        *band = (takt_mel_band){(size_t)(low / (double)BIN_HERTZ) + 1, 0, weight_count};
        for (size_t bin = band->first_bin; (double)(bin * BIN_HERTZ) < high; bin++) {
            const double hertz = (double)(bin * BIN_HERTZ);
            const double height =
                hertz < peak ? (hertz - low) / (peak - low) : (high - hertz) / (high - peak);
            s->weights[weight_count++] = (float)(height * 2 / (high - low));
            band->bin_count++;
        }
    }
}

void takt_spectrograph_init(takt_spectrograph *spectrograph, size_t band_count,
                            size_t frame_count) {
    spectrograph->band_count = band_count;
    spectrograph->frame_count = frame_count;
    for (size_t i = 0; i < TAKT_FRAME_SAMPLES; i++) {
        double sine = 0;
        double cosine = 0;
        takt_sincos(2 * PI * (double)i / (double)TAKT_FRAME_SAMPLES, &sine, &cosine);
        spectrograph->taper[i] = (float)((1 - cosine) / 2); /* Hann's. */
        spectrograph->cosines[i] = (float)cosine;
        spectrograph->sines[i] = (float)sine;
    }
    make_bands(spectrograph);
}

/* ---- The Fourier transform, in Stockham's order ---- */

/* With m = 400 / length, row k * m + i of `from` is bin k of the transform of the samples i, i + m,
 * i + 2m and so on. This makes the same of transforms that are `radix` times as long. */
static void lengthen(const takt_spectrograph *s, const takt_fourier_rows *restrict from,
                     takt_fourier_rows *restrict to, size_t length, size_t radix) {
    const size_t stride = TAKT_FRAME_SAMPLES / (length * radix);
    for (size_t row = 0; row < TAKT_FRAME_SAMPLES; row++) {
        const size_t bin = row / stride;
        const size_t first = bin % length * radix * stride + row % stride;
        float real[LANES];
        float imaginary[LANES];
        memcpy(real, from->real[first], sizeof real);
        memcpy(imaginary, from->imaginary[first], sizeof imaginary);
        for (size_t part = 1; part < radix; part++) {
            const size_t angle = part * bin * stride % TAKT_FRAME_SAMPLES;
            const float cosine = s->cosines[angle];
            const float sine = s->sines[angle];
            const float *part_real = from->real[first + part * stride];
            const float *part_imaginary = from->imaginary[first + part * stride];
            for (size_t lane = 0; lane < LANES; lane++) {
                real[lane] += part_real[lane] * cosine + part_imaginary[lane] * sine;
                imaginary[lane] += part_imaginary[lane] * cosine - part_real[lane] * sine;
            }
        }
        memcpy(to->real[row], real, sizeof real);
        memcpy(to->imaginary[row], imaginary, sizeof imaginary);
    }
}

/* In place of the first rows. */
static void transform(takt_spectrograph *s) {
    lengthen(s, &s->rows[0], &s->rows[1], 1, 4);
    lengthen(s, &s->rows[1], &s->rows[0], 4, 4);
    lengthen(s, &s->rows[0], &s->rows[1], 16, 5);
    lengthen(s, &s->rows[1], &s->rows[0], 80, 5);
}

/* ---- Powers ---- */

/* A frame is centred on its time, and the window is mirrored at both ends. */
static void place_frame(const takt_spectrograph *s, const float *samples, size_t count,
                        size_t frame, float (*rows)[LANES], size_t lane) {
    const ptrdiff_t last = (ptrdiff_t)(s->frame_count * TAKT_HOP_SAMPLES) - 1;
    const ptrdiff_t start = (ptrdiff_t)(frame * TAKT_HOP_SAMPLES) - TAKT_FRAME_SAMPLES / 2;
    for (ptrdiff_t i = 0; i < TAKT_FRAME_SAMPLES; i++) {
        ptrdiff_t at = start + i < 0 ? -(start + i) : start + i;
        at = at > last ? 2 * last - at : at;
        rows[i][lane] = (size_t)at < count ? samples[at] * s->taper[i] : 0;
    }
}

/* A real frame's transform is symmetric and an imaginary one's is not, which parts the two. */
static void add_bin(const takt_fourier_rows *rows, size_t bin, float weight, float *restrict sums) {
    const size_t mirror = TAKT_FRAME_SAMPLES - bin;
    for (size_t lane = 0; lane < LANES; lane++) {
        const float real_sum = rows->real[bin][lane] + rows->real[mirror][lane];
        const float real_gap = rows->real[bin][lane] - rows->real[mirror][lane];
        const float imaginary_sum = rows->imaginary[bin][lane] + rows->imaginary[mirror][lane];
        const float imaginary_gap = rows->imaginary[bin][lane] - rows->imaginary[mirror][lane];
        sums[lane] += weight / 4 * (real_sum * real_sum + imaginary_gap * imaginary_gap);
        sums[LANES + lane] += weight / 4 * (imaginary_sum * imaginary_sum + real_gap * real_gap);
    }
}

static void sum_bands(const takt_spectrograph *s, size_t frame_count, float *powers) {
    for (size_t index = 0; index < s->band_count; index++) {
        const takt_mel_band band = s->bands[index];
        float sums[BATCH_FRAMES] = {0};
        for (size_t i = 0; i < band.bin_count; i++)
            add_bin(&s->rows[0], band.first_bin + i, s->weights[band.first_weight + i], sums);
        for (size_t frame = 0; frame < frame_count; frame++)
            powers[frame * s->band_count + index] = sums[frame];
    }
}

void takt_spectrograph_measure(takt_spectrograph *spectrograph, const float *samples, size_t count,
                               float *powers) {
    takt_spectrograph *s = spectrograph;
    memset(powers, 0, s->frame_count * s->band_count * sizeof *powers);
    const size_t reached = takt_divide_up(count + TAKT_FRAME_SAMPLES / 2, TAKT_HOP_SAMPLES);
    const size_t end = takt_min(reached, s->frame_count);
    for (size_t first = 0; first < end; first += BATCH_FRAMES) {
        for (size_t lane = 0; lane < LANES; lane++) {
            place_frame(s, samples, count, first + lane, s->rows[0].real, lane);
            place_frame(s, samples, count, first + LANES + lane, s->rows[0].imaginary, lane);
        }
        transform(s);
        sum_bands(s, takt_min(BATCH_FRAMES, end - first), powers + first * s->band_count);
    }
}

static float scaled(float power) {
    return (float)(takt_log(power) / (4 * LN_10) + 1);
}

void takt_spectrograph_scale(const takt_spectrograph *spectrograph, float *powers) {
    const size_t count = spectrograph->frame_count * spectrograph->band_count;
    /* Nothing is more than 80 dB below the loudest, or below -100 dB. */
    float loudest = 0.01F;
    for (size_t i = 0; i < count; i++)
        loudest = powers[i] > loudest ? powers[i] : loudest;
    const float least = loudest * 1e-8F;
    const float scaled_least = scaled(least);
    for (size_t i = 0; i < count; i++)
        powers[i] = powers[i] > least ? scaled(powers[i]) : scaled_least;
}
