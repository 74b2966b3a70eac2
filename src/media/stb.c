/* stb_image, private to this file, and allocating from a budget. */
#include "media/picture_file.h"

static void *take_block(size_t bytes);
static void *grow_block(void *old, size_t old_bytes, size_t bytes);
static void free_block(void *bytes);

#define STBI_MALLOC        take_block
#define STBI_REALLOC_SIZED grow_block
#define STBI_FREE          free_block
#define STBI_ASSERT(claim) ((void)0)
#define STB_IMAGE_STATIC
#define STBI_ONLY_JPEG
#define STBI_ONLY_PNG
#define STBI_NO_LINEAR
#define STBI_NO_STDIO
/* Its vector code saturates where its plain code wraps, so some files would differ by CPU. */
#define STBI_NO_SIMD
/* The analyser is for our code. */
#ifndef __clang_analyzer__
#define STB_IMAGE_IMPLEMENTATION
#endif
#include <stb_image.h>

/* The hooks take no argument of ours. Set only during takt_stb_decode(). */
static _Thread_local struct decoding {
    takt_budget *budget;
    bool system_refused;
} decoding;

/* Each block is an arena that starts with itself, so that it can be given back alone. */
enum { BLOCK_HEADER_BYTES = 64 };
_Static_assert(sizeof(takt_arena) <= BLOCK_HEADER_BYTES, "the header holds an arena");

static takt_arena *arena_of(void *bytes) {
    return (takt_arena *)((uint8_t *)bytes - BLOCK_HEADER_BYTES);
}

static void *take_block(size_t bytes) {
    takt_arena arena = {.budget = decoding.budget};
    uint8_t *block = takt_arena_alloc(&arena, BLOCK_HEADER_BYTES + bytes, 1);
    if (!block) {
        decoding.system_refused = errno == ENOMEM;
        return NULL;
    }
    memcpy(block, &arena, sizeof arena);
    return block + BLOCK_HEADER_BYTES;
}

static void free_block(void *bytes) {
    if (bytes)
        takt_arena_release(arena_of(bytes));
}

__attribute__((unused)) static void *grow_block(void *old, size_t old_bytes, size_t bytes) {
    void *grown = take_block(bytes);
    if (grown && old) {
        memcpy(grown, old, takt_min(old_bytes, bytes));
        free_block(old);
    }
    return grown;
}

/* A PNG as the decoder reads it: our head, the content of each IDAT chunk, and our tail. */
typedef struct png_reader {
    const takt_picture_file *file;
    takt_text piece;
    size_t next_chunk;
    bool is_last_piece;
} png_reader;

static int read_png(void *user, char *to, int size) {
    static const char tail[] = "\0\0\0\0\0\0\0\0IEND\0\0\0\0";
    png_reader *reader = user;
    size_t done = 0;
    for (;;) {
        const size_t count = takt_min((size_t)size - done, reader->piece.size);
        if (to)
            memcpy(to + done, reader->piece.bytes, count);
        reader->piece = (takt_text){reader->piece.bytes + count, reader->piece.size - count};
        done += count;
        if (done == (size_t)size || reader->is_last_piece)
            return (int)done;
        if (!takt_png_next_data(reader->file, &reader->next_chunk, &reader->piece)) {
            reader->piece = (takt_text){tail, sizeof tail - 1};
            reader->is_last_piece = true;
        }
    }
}

static void skip_png(void *user, int size) {
    read_png(user, NULL, size);
}

static int is_png_over(void *user) {
    const png_reader *reader = user;
    return reader->is_last_piece && reader->piece.size == 0;
}

/* Unlike 2.27, stb_image 2.30 may give up on a JPEG and still return it, with the rest blank. Only
 * its last complaint tells, which for a sound JPEG is from trying it as a PNG. */
static bool gave_up_on_jpeg(void) {
    const char *complaint = stbi_failure_reason();
    return complaint && strcmp(complaint, "bad png sig") != 0;
}

takt_status takt_stb_decode(const takt_picture_file *file, takt_budget *budget, takt_arena *arena,
                            uint8_t **samples, takt_error *error) {
    decoding = (struct decoding){.budget = budget};
    const bool is_png = file->png_head_bytes > 0;
    int width = 0;
    int height = 0;
    int channels = 0;
    if (is_png) {
        const stbi_io_callbacks calls = {read_png, skip_png, is_png_over};
        const takt_text head = {(const char *)file->png_head, file->png_head_bytes};
        png_reader reader = {file, head, file->png_first_data};
        *samples = stbi_load_from_callbacks(&calls, &reader, &width, &height, &channels, 0);
    } else {
        *samples =
            stbi_load_from_memory(file->bytes, (int)file->size, &width, &height, &channels, 0);
    }
    const bool system_refused = decoding.system_refused;
    decoding = (struct decoding){0};

    if (*samples && (size_t)width == file->width && (size_t)height == file->height &&
        (size_t)channels == file->channels && (is_png || !gave_up_on_jpeg())) {
        *arena = *arena_of(*samples);
        return TAKT_OK;
    }
    free_block(*samples);
    if (system_refused)
        return takt_fail(error, TAKT_ERR_SYSTEM, "the system refused memory for the picture");
    return takt_fail(error, TAKT_ERR_FORMAT, "the %s is damaged: its data cannot be decoded",
                     is_png ? "PNG" : "JPEG");
}
