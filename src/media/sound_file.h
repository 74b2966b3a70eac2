/* A recording's file, and what a walk through it finds. The decoders shorten a damaged file in
 * silence, and allocate whatever its tags ask for, so each is given only the sound of a file that
 * has passed the walk. */
#ifndef TAKT_MEDIA_SOUND_FILE_H
#define TAKT_MEDIA_SOUND_FILE_H

#include "base/memory.h"
#include "base/os.h"

enum { TAKT_SOUND_WINDOW_BYTES = 64 * 1024, TAKT_SOUND_HEAD_BYTES = 64 * 1024 };

typedef struct takt_sound_file {
    const char *name; /* For messages. */
    takt_file disk;   /* Open, or else the file is in `memory`. */
    const uint8_t *memory;
    size_t size;
    takt_error read_error; /* Of the first read that failed. */

    /* The sound is in the bytes from `start` to `end`. Its decoder reads `head` before them. */
    size_t start, end;
    size_t head_bytes;
    uint8_t head[TAKT_SOUND_HEAD_BYTES];
    bool is_mp3;
    size_t skipped_frames; /* What an MP3's encoder and decoder put before the sound. */

    /* From the walk of an MP3, and from the opening of another format's decoder. */
    size_t rate, channels, frame_count;

    size_t window_start, window_end;
    uint8_t window[TAKT_SOUND_WINDOW_BYTES];
} takt_sound_file;

/* Up to TAKT_SOUND_WINDOW_BYTES, which last until the next call. They are zeros past the file's
 * end, and after a failure, which is left in `read_error`. */
const uint8_t *takt_sound_peek(takt_sound_file *file, size_t offset, size_t size);
/* The same for any number of bytes. */
void takt_sound_copy(takt_sound_file *file, size_t offset, void *to, size_t size);

/* The offset after any ID3 tags and zeros that start at `offset`, or `end`. */
size_t takt_sound_skip_tags(takt_sound_file *file, size_t offset);

/* Tells the format, and walks the file. */
takt_status takt_sound_walk(takt_sound_file *file, takt_budget *budget, takt_error *error);

/* Each starts with `start` at its signature. */
takt_status takt_wav_walk(takt_sound_file *file, takt_error *error);
takt_status takt_flac_walk(takt_sound_file *file, takt_arena *arena, takt_error *error);
takt_status takt_ogg_walk(takt_sound_file *file, takt_arena *arena, takt_error *error);
takt_status takt_mp3_walk(takt_sound_file *file, takt_error *error);

/* Moves `start` to the first frame, if one is near it. */
bool takt_mp3_find(takt_sound_file *file);
/* The size of the frame at `offset`, or 0 if there is none. */
size_t takt_mp3_frame_bytes(takt_sound_file *file, size_t offset);

/* Whether libvorbis can build the codebooks of a setup header in the memory that is planned. */
bool takt_vorbis_setup_fits(const uint8_t *packet, size_t size);

takt_status takt_sound_check_shape(const char *name, size_t rate, size_t channels,
                                   takt_error *error);

#define takt_fail_sound(file, error, why)                                                          \
    takt_fail(error, TAKT_ERR_FORMAT, "%s is damaged: " why, (file)->name)
#define takt_fail_sound_at(file, error, offset)                                                    \
    takt_fail(error, TAKT_ERR_FORMAT, "%s is damaged at byte %zu", (file)->name, offset)
#define takt_fail_sound_cut(file, error)                                                           \
    takt_fail(error, TAKT_ERR_FORMAT, "%s is truncated: it stops after %zu bytes, before its end", \
              (file)->name, (file)->size)
#define takt_fail_sound_empty(file, error)                                                         \
    takt_fail(error, TAKT_ERR_FORMAT, "%s holds no samples", (file)->name)
#define takt_fail_sound_kind(file, error, kind)                                                    \
    takt_fail(error, TAKT_ERR_UNSUPPORTED,                                                         \
              "%s is %s, and takt reads only WAV, FLAC, Ogg (Vorbis or Opus) and MP3",             \
              (file)->name, kind)

#endif
