#include "speech/activity.h"

enum {
    /* A sound that lasts this long is the background: 1.6 s. */
    STEADY_BLOCKS = 40,
    /* A click is over sooner, and noise does not stay high this long by chance. */
    LEAST_RISEN_BLOCKS = 3,
};

/* 6 dB. */
#define RISE 4.0F
/* About the power of the lowest bit of a 16-bit recording, whose flicker is no rise. */
#define LEAST_POWER 1e-9F

/* In eightieths of the bands, from 190 Hz to 7 kHz. Each range is wide enough to even out noise. */
static const size_t range_edges[] = {4, 14, 26, 38, 50, 62, 76};

static float block_level(const float *powers, size_t band_count, size_t range) {
    const size_t first = range_edges[range] * band_count / 80;
    const size_t end = takt_max(range_edges[range + 1] * band_count / 80, first + 1);
    float sum = 0;
    for (size_t frame = 0; frame < TAKT_BLOCK_FRAMES; frame++)
        for (size_t band = first; band < end; band++)
            sum += powers[frame * band_count + band];
    return sum / (float)(TAKT_BLOCK_FRAMES * (end - first)) + LEAST_POWER;
}

/* The highest level that some steady stretch around each block never falls below. That follows a
 * fan as it is switched on or off, and passes under syllables. */
static void find_background(const float *levels, size_t count, float *background) {
    const size_t width = takt_min(STEADY_BLOCKS, count);
    memset(background, 0, count * sizeof *background);
    for (size_t start = 0; start + width <= count; start++) {
        float lowest = levels[start];
        for (size_t i = start; i < start + width; i++)
            lowest = levels[i] < lowest ? levels[i] : lowest;
        for (size_t i = start; i < start + width; i++)
            background[i] = lowest > background[i] ? lowest : background[i];
    }
}

static void mark_rises(takt_activity *activity, const float *levels) {
    float background[TAKT_MOST_BLOCKS];
    find_background(levels, activity->block_count, background);
    size_t risen = 0;
    for (size_t block = 0; block < activity->block_count; block++) {
        risen = levels[block] > RISE * background[block] ? risen + 1 : 0;
        for (size_t i = 0; risen >= LEAST_RISEN_BLOCKS && i < LEAST_RISEN_BLOCKS; i++)
            activity->is_active[block - i] = true;
    }
}

void takt_activity_find(takt_activity *activity, const float *powers, size_t frame_count,
                        size_t band_count) {
    const size_t block_count = frame_count / TAKT_BLOCK_FRAMES;
    *activity = (takt_activity){.block_count = block_count};
    for (size_t range = 0; block_count > 0 && range + 1 < TAKT_COUNT(range_edges); range++) {
        float levels[TAKT_MOST_BLOCKS];
        for (size_t block = 0; block < block_count; block++)
            levels[block] =
                block_level(powers + block * TAKT_BLOCK_FRAMES * band_count, band_count, range);
        mark_rises(activity, levels);
    }
}

size_t takt_activity_next(const takt_activity *activity, size_t frame) {
    for (size_t block = frame / TAKT_BLOCK_FRAMES; block < activity->block_count; block++)
        if (activity->is_active[block])
            return takt_max(frame, block * TAKT_BLOCK_FRAMES);
    return TAKT_NO_FRAME;
}

size_t takt_activity_next_lull(const takt_activity *activity, size_t frame, size_t lull_frames) {
    size_t start = frame / TAKT_BLOCK_FRAMES;
    for (size_t block = start; block < activity->block_count; block++) {
        if (activity->is_active[block])
            start = block + 1;
        else if ((block + 1 - start) * TAKT_BLOCK_FRAMES >= lull_frames)
            return start * TAKT_BLOCK_FRAMES;
    }
    return TAKT_NO_FRAME;
}
