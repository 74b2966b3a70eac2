/* Gives the frames of a file that has been walked, as interleaved floats. */
#ifndef TAKT_MEDIA_DECODER_H
#define TAKT_MEDIA_DECODER_H

#include "media/sound_file.h"

typedef struct takt_decoder takt_decoder;

/* Start one as `{.file = file}`. It stays where it is until it is closed. */
struct takt_decoder {
    takt_sound_file *file;
    void *handle; /* The library's. */
    size_t offset;
    /* Gives up to `capacity` frames, and none only at the end. False if the file is damaged. */
    bool (*read)(takt_decoder *decoder, float *samples, size_t capacity, size_t *count);
    void (*close)(takt_decoder *decoder); /* If not NULL, it is due even after a failed open. */
};

/* For WAV, FLAC and Ogg. It fills in the file's rate, channels and length. */
takt_status takt_sndfile_open(takt_decoder *decoder, takt_error *error);
takt_status takt_mpg123_open(takt_decoder *decoder, takt_error *error);

#endif
