/* Turns a PNG or JPEG file into upright pixels, with the same bits on every platform. */
#ifndef TAKT_MEDIA_PICTURE_H
#define TAKT_MEDIA_PICTURE_H

#include "base/memory.h"

typedef struct takt_picture_size {
    uint32_t width; /* Once turned as its EXIF orientation says. */
    uint32_t height;
    size_t decode_bytes; /* What takt_picture_decode() charges at its peak, with its result. */
} takt_picture_size;

/* Checks all that can be told without decoding, and allocates nothing. A file that is damaged gives
 * TAKT_ERR_FORMAT, another format TAKT_ERR_UNSUPPORTED, and one past a limit TAKT_ERR_LIMIT. */
takt_status takt_picture_measure(takt_text file, takt_picture_size *size, takt_error *error);

typedef struct takt_pixels {
    uint8_t *rgb; /* [height][width][3], from the top left. */
    uint32_t width;
    uint32_t height;
    takt_arena arena; /* Holds `rgb`. */
} takt_pixels;

/* Measures the file first. What is transparent is laid on white. On failure *out is zeroed and
 * nothing stays charged. Safe from any thread. */
takt_status takt_picture_decode(takt_text file, takt_budget *budget, takt_pixels *out,
                                takt_error *error);

/* The most that pixels of this size keep charged. */
size_t takt_pixels_bytes(uint32_t width, uint32_t height);
/* Does nothing to pixels that are zeroed or already freed. */
void takt_pixels_free(takt_pixels *pixels);

#endif
