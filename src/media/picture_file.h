/* What a walk through a picture's file finds. stb_image trusts its input, and makes up what is
 * missing from it, so it is given only a file that has passed the walk. */
#ifndef TAKT_MEDIA_PICTURE_FILE_H
#define TAKT_MEDIA_PICTURE_FILE_H

#include "base/limits.h"
#include "base/memory.h"

enum { TAKT_PNG_HEAD_BYTES = 1152 };

typedef struct takt_picture_file {
    const uint8_t *bytes;
    size_t size;
    size_t width; /* As stored. */
    size_t height;
    unsigned orientation; /* EXIF's, from 1 to 8, or 0 if the file has none. */
    size_t channels;      /* Of what the decoder gives: grey or RGB, and perhaps alpha. */
    size_t decoder_bytes; /* The most that the decoder holds at once. */

    /* A PNG's decoder reads this in place of the file's start, and then the IDAT chunks as one. */
    uint8_t png_head[TAKT_PNG_HEAD_BYTES];
    size_t png_head_bytes; /* 0 for a JPEG. */
    size_t png_first_data; /* The offset of the first IDAT chunk. */
} takt_picture_file;

/* Each starts from `bytes` and `size`, which begin with its signature, and fills in the rest. */
takt_status takt_png_walk(takt_picture_file *file, takt_error *error);
takt_status takt_jpeg_walk(takt_picture_file *file, takt_error *error);

/* The content of the next IDAT chunk at or after *offset. False when there is none. */
bool takt_png_next_data(const takt_picture_file *file, size_t *offset, takt_text *data);

/* The orientation in EXIF data, from its TIFF header on. Viewers show a picture whose EXIF is
 * damaged as it is stored, so that gives 0. */
unsigned takt_exif_orientation(const uint8_t *tiff, size_t size);

/* Gives [height][width][channels] bytes in an arena of their own. TAKT_ERR_FORMAT if the decoder
 * wants more than the budget has, which is what the walk has planned. */
takt_status takt_stb_decode(const takt_picture_file *file, takt_budget *budget, takt_arena *arena,
                            uint8_t **samples, takt_error *error);

static inline takt_status takt_picture_check_size(const takt_picture_file *file,
                                                  takt_error *error) {
    if (file->width == 0 || file->height == 0)
        return takt_fail(error, TAKT_ERR_FORMAT, "the picture has no pixels");
    if (takt_max(file->width, file->height) > TAKT_MAX_PICTURE_SIDE ||
        file->width * file->height > TAKT_MAX_PICTURE_PIXELS)
        return takt_fail(error, TAKT_ERR_LIMIT,
                         "the picture has %zu x %zu pixels, and the limit is %d in all and %d on a "
                         "side: scale it down",
                         file->width, file->height, TAKT_MAX_PICTURE_PIXELS, TAKT_MAX_PICTURE_SIDE);
    return TAKT_OK;
}

#endif
