/* Pictures and recordings. Each input is one file, and is tried as both. */
#include <math.h>
#include <ogg/ogg.h>

#include "../fuzz.h"
#include "media/bytes.h"
#include "media/recording.h"
#include "media/resize.h"

/* Larger ones only slow the search down. */
enum { MOST_PIXELS = 256 * 1024, MOST_SAMPLES = 8192 };

static void mend_png_checksums(uint8_t *bytes, size_t size) {
    for (size_t at = 8; at + 12 <= size;) {
        const size_t end = at + 8 + takt_big_endian(bytes + at, 4);
        if (end + 4 > size)
            return;
        uint32_t crc = UINT32_MAX;
        for (size_t i = at + 4; i < end; i++) {
            crc ^= bytes[i];
            for (int bit = 0; bit < 8; bit++)
                crc = crc >> 1 ^ (crc & 1 ? 0xEDB88320 : 0);
        }
        takt_put_big_endian(bytes + end, ~crc, 4);
        at = end + 4;
    }
}

static void mend_ogg_checksums(uint8_t *bytes, size_t size) {
    for (size_t at = 0; at + 27 <= size && at + 27 + bytes[at + 26] <= size;) {
        ogg_page page = {.header = bytes + at, .header_len = 27 + bytes[at + 26]};
        page.body = page.header + page.header_len;
        for (long i = 27; i < page.header_len; i++)
            page.body_len += page.header[i];
        at += (size_t)(page.header_len + page.body_len);
        if (at <= size)
            ogg_page_checksum_set(&page);
    }
}

static takt_text with_checksums(takt_text file) {
    if (file.size < 4 || random_below(&fuzz_random, 64) == 0)
        return file;
    uint8_t *bytes = memcpy(fuzz_alloc(file.size, 1), file.bytes, file.size);
    if (takt_spells(bytes + 1, "PNG"))
        mend_png_checksums(bytes, file.size);
    if (takt_spells(bytes, "OggS"))
        mend_ogg_checksums(bytes, file.size);
    return (takt_text){(const char *)bytes, file.size};
}

static void look(takt_text file) {
    takt_picture_size size;
    if (!fuzz_ok(takt_picture_measure(file, &size, &fuzz_error)) ||
        size.width * size.height > MOST_PIXELS)
        return;
    takt_budget measured = {.limit_bytes = size.decode_bytes};
    takt_pixels pixels;
    const takt_status status = takt_picture_decode(file, &measured, &pixels, &fuzz_error);
    if (fuzz_ok(status)) {
        FUZZ_CHECK(pixels.width == size.width && pixels.height == size.height);
        FUZZ_CHECK(measured.used_bytes <= takt_pixels_bytes(size.width, size.height));
        const uint32_t width = 1 + (uint32_t)random_below(&fuzz_random, 40);
        const uint32_t height = 1 + (uint32_t)random_below(&fuzz_random, 40);
        takt_pixels resized;
        fuzz_must(takt_pixels_resize(&pixels, width, height, &fuzz_budget, &resized, &fuzz_error));
        takt_pixels_free(&resized);
        takt_pixels_free(&pixels);
    }
    FUZZ_CHECK(status != TAKT_ERR_BUDGET && measured.used_bytes == 0);
}

static void hear(takt_text file) {
    const takt_recording_source source = {.file = file};
    takt_recording *recording = NULL;
    if (!fuzz_ok(takt_recording_open(source, 0, &fuzz_budget, &recording, &fuzz_error)))
        return;
    float *samples = fuzz_alloc(MOST_SAMPLES, sizeof *samples);
    size_t count = 0;
    if (fuzz_ok(takt_recording_read(recording, samples, MOST_SAMPLES, &count, &fuzz_error)))
        FUZZ_CHECK(count == takt_min(MOST_SAMPLES, takt_recording_sample_count(recording)));
    for (size_t i = 0; i < count; i++)
        FUZZ_CHECK(isfinite(samples[i]));
    takt_recording_close(recording);
}

void fuzz_one(const takt_text parts[FUZZ_PARTS]) {
    const takt_text file = with_checksums(parts[0]);
    look(file);
    hear(file);
}
