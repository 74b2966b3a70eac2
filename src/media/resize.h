/* Lanczos resampling with antialiasing. Vision models were trained on what Pillow's resize() gives,
 * so this rounds where that does. */
#ifndef TAKT_MEDIA_RESIZE_H
#define TAKT_MEDIA_RESIZE_H

#include "media/picture.h"

/* Each side is from 1 to TAKT_MAX_PICTURE_SIDE. `out` is not `from`, and on failure it is zeroed.
 */
takt_status takt_pixels_resize(const takt_pixels *from, uint32_t width, uint32_t height,
                               takt_budget *budget, takt_pixels *out, takt_error *error);

/* The most that that charges, with its result. */
size_t takt_pixels_resize_bytes(uint32_t from_width, uint32_t from_height, uint32_t width,
                                uint32_t height);

#endif
