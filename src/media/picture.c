#include "media/picture.h"

#include "media/file_kind.h"
#include "media/picture_file.h"

/* For the decoder's tables and rows, and for what each of its blocks is rounded up by. */
enum { SMALL_BLOCKS_BYTES = 16 * TAKT_ARENA_CHUNK_BYTES };

/* How the stored pixels are read to stand upright, for each EXIF orientation. */
typedef struct turn {
    bool transposes, from_right, from_bottom;
} turn;

static const turn turns[] = {
    [2] = {.from_right = true},
    [3] = {.from_right = true, .from_bottom = true},
    [4] = {.from_bottom = true},
    [5] = {.transposes = true},
    [6] = {.transposes = true, .from_bottom = true},
    [7] = {.transposes = true, .from_right = true, .from_bottom = true},
    [8] = {.transposes = true, .from_right = true},
};

static takt_status walk(takt_text text, takt_picture_file *file, takt_error *error) {
    *file = (takt_picture_file){.bytes = (const uint8_t *)text.bytes, .size = text.size};
    if (file->size == 0)
        return takt_fail(error, TAKT_ERR_FORMAT, "the picture is empty");
    if (file->size > TAKT_MAX_PICTURE_BYTES)
        return takt_fail(error, TAKT_ERR_LIMIT, "the picture has %zu MiB, and the limit is %zu",
                         takt_mib(file->size), takt_mib(TAKT_MAX_PICTURE_BYTES));
    const char *kind = takt_file_kind(file->bytes, file->size);
    if (!kind)
        return takt_fail(error, TAKT_ERR_UNSUPPORTED, "the picture is neither PNG nor JPEG");
    if (strcmp(kind, "PNG") == 0)
        return takt_png_walk(file, error);
    if (strcmp(kind, "JPEG") == 0)
        return takt_jpeg_walk(file, error);
    return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                     "the picture is %s, and takt reads only PNG and JPEG", kind);
}

static bool is_decoded_as_wanted(const takt_picture_file *file) {
    return file->channels == 3 && file->orientation <= 1;
}

static takt_picture_size size_of(const takt_picture_file *file) {
    const bool transposes = turns[file->orientation].transposes;
    const size_t pixels = file->width * file->height;
    const size_t copying = is_decoded_as_wanted(file) ? 0 : pixels * (file->channels + 3);
    return (takt_picture_size){
        .width = (uint32_t)(transposes ? file->height : file->width),
        .height = (uint32_t)(transposes ? file->width : file->height),
        .decode_bytes = takt_max(file->decoder_bytes, copying) + SMALL_BLOCKS_BYTES,
    };
}

takt_status takt_picture_measure(takt_text file, takt_picture_size *size, takt_error *error) {
    takt_picture_file found;
    *size = (takt_picture_size){0};
    TAKT_TRY(walk(file, &found, error));
    *size = size_of(&found);
    return TAKT_OK;
}

static inline void put_pixel(const uint8_t *from, size_t channels, uint8_t *to) {
    const unsigned alpha = channels % 2 == 0 ? from[channels - 1] : 255;
    for (size_t i = 0; i < 3; i++) {
        const unsigned level = from[channels < 3 ? 0 : i];
        to[i] = (uint8_t)(alpha == 255 ? level : (level * alpha + 255 * (255 - alpha) + 127) / 255);
    }
}

static void copy_upright(const takt_picture_file *file, const uint8_t *samples,
                         const takt_pixels *to) {
    /* In strips, so that a picture on its side is read from the cache. */
    enum { STRIP_PIXELS = 64 };
    const turn how = turns[file->orientation];
    for (size_t left = 0; left < to->width; left += STRIP_PIXELS) {
        const size_t right = takt_min(left + STRIP_PIXELS, to->width);
        for (size_t y = 0; y < to->height; y++) {
            for (size_t x = left; x < right; x++) {
                size_t column = how.transposes ? y : x;
                size_t row = how.transposes ? x : y;
                column = how.from_right ? file->width - 1 - column : column;
                row = how.from_bottom ? file->height - 1 - row : row;
                put_pixel(samples + (row * file->width + column) * file->channels, file->channels,
                          to->rgb + (y * to->width + x) * 3);
            }
        }
    }
}

static takt_status decode(const takt_picture_file *file, takt_pixels *pixels, takt_error *error) {
    if (is_decoded_as_wanted(file))
        return takt_stb_decode(file, pixels->arena.budget, &pixels->arena, &pixels->rgb, error);

    takt_arena stored;
    uint8_t *samples = NULL;
    TAKT_TRY(takt_stb_decode(file, pixels->arena.budget, &stored, &samples, error));
    pixels->rgb = takt_arena_alloc(&pixels->arena, file->width * file->height, 3);
    const takt_status status = pixels->rgb ? TAKT_OK : takt_fail_memory(error, "the picture");
    if (status == TAKT_OK)
        copy_upright(file, samples, pixels);
    takt_arena_release(&stored);
    return status;
}

takt_status takt_picture_decode(takt_text file, takt_budget *budget, takt_pixels *out,
                                takt_error *error) {
    *out = (takt_pixels){0};
    takt_picture_file found;
    TAKT_TRY(walk(file, &found, error));
    const takt_picture_size size = size_of(&found);
    /* All at once, so that two decodes cannot each take half and both fail, and so that data which
     * inflates past its header's size is stopped there. */
    if (!takt_budget_reserve(budget, size.decode_bytes))
        return takt_fail(error, TAKT_ERR_BUDGET,
                         "decoding a picture of %u x %u pixels needs %zu MiB, and %zu are free",
                         size.width, size.height, takt_mib(size.decode_bytes),
                         takt_budget_free(budget) / TAKT_MIB);

    takt_budget reserved = {.limit_bytes = size.decode_bytes};
    takt_pixels pixels = {.width = size.width, .height = size.height, .arena.budget = &reserved};
    const takt_status status = decode(&found, &pixels, error);
    takt_budget_release(budget, size.decode_bytes - pixels.arena.held_bytes);
    pixels.arena.budget = budget;
    if (status == TAKT_OK)
        *out = pixels;
    return status;
}

size_t takt_pixels_bytes(uint32_t width, uint32_t height) {
    return (size_t)width * height * 3 + TAKT_ARENA_CHUNK_BYTES;
}

void takt_pixels_free(takt_pixels *pixels) {
    takt_arena_release(&pixels->arena);
    *pixels = (takt_pixels){0};
}
