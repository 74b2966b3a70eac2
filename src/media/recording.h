/* Reads a recording as one channel at 16 kHz, in memory that does not grow with its length. */
#ifndef TAKT_MEDIA_RECORDING_H
#define TAKT_MEDIA_RECORDING_H

#include "base/memory.h"

enum {
    TAKT_RECORDING_RATE = 16000,
    /* The most that an open recording takes, with what its decoder allocates. Usual files take
     * under 1 MiB. FLAC with eight channels and the longest blocks takes 4.6, and 2.5 more if it
     * also has the most partitions and 32 bits. */
    TAKT_RECORDING_BYTES = 8 * 1024 * 1024,
};

/* Exactly one of `path`, `file.bytes` and `samples` is not NULL. */
typedef struct takt_recording_source {
    const char *path;     /* Of a WAV, FLAC, Ogg Vorbis, Ogg Opus or MP3 file. */
    takt_text file;       /* All of such a file. Borrowed until the recording is closed. */
    const float *samples; /* Interleaved, with 1 as full scale. Borrowed likewise. */
    size_t frame_count;   /* Of `samples`. A frame has one sample for each channel. */
    uint32_t rate;        /* Of `samples`, in frames a second. */
    uint32_t channels;    /* Of `samples`. */
} takt_recording_source;

/* It belongs to one thread at a time. */
typedef struct takt_recording takt_recording;

/* Checks all that can be told without decoding, and charges TAKT_RECORDING_BYTES until the close.
 * `most_seconds` lowers TAKT_MAX_RECORDING_SECONDS, unless it is 0. A recording that is damaged or
 * empty gives TAKT_ERR_FORMAT, another format TAKT_ERR_UNSUPPORTED, and one past a limit
 * TAKT_ERR_LIMIT. On failure *out is NULL. */
takt_status takt_recording_open(takt_recording_source source, uint32_t most_seconds,
                                takt_budget *budget, takt_recording **out, takt_error *error);

/* Gives the next samples, each the mean of the channels. *count is less than `capacity` only at the
 * end, and the samples do not depend on the capacities. Damage that shows only now gives
 * TAKT_ERR_FORMAT, as does a sample that is not a number or is far past full scale. After a
 * failure, every read fails in the same way. */
takt_status takt_recording_read(takt_recording *recording, float *samples, size_t capacity,
                                size_t *count, takt_error *error);

/* How many samples the reads will give in all: exact, and never 0. */
size_t takt_recording_sample_count(const takt_recording *recording);
double takt_recording_seconds(const takt_recording *recording);

/* Takes NULL. */
void takt_recording_close(takt_recording *recording);

#endif
