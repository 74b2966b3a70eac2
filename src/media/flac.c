#include "media/bytes.h"
#include "media/sound_file.h"

enum {
    SIGNATURE_BYTES = 4,
    BLOCK_HEADER_BYTES = 4,
    LAST_BLOCK = 0x80,
    STREAM_INFO_BYTES = 34,
    SHAPE_OFFSET = 10, /* In the stream info: the rate, channels, depth and length, in 64 bits. */
    LENGTH_BITS = 36,
    MOST_FRAME_HEADER_BYTES = 16,
};

/* A frame's place in the sound, in samples of one channel. */
typedef struct frame {
    size_t first, count;
} frame;

static unsigned crc(const uint8_t *bytes, size_t size, unsigned width, unsigned polynomial) {
    unsigned value = 0;
    for (size_t i = 0; i < size; i++) {
        value ^= (unsigned)bytes[i] << (width - 8);
        for (int bit = 0; bit < 8; bit++)
            value = value << 1 ^ (value >> (width - 1) ? polynomial : 0);
    }
    return value;
}

/* A frame's or a sample's number, coded as UTF-8 codes a character. */
static size_t take_number(const uint8_t *bytes, size_t *at) {
    const uint8_t first = bytes[(*at)++];
    size_t ones = 0;
    while (ones < 7 && first << ones & 0x80)
        ones++;
    size_t number = first & 0x7FU >> ones;
    for (size_t i = 1; i < ones; i++)
        number = number << 6 | (bytes[(*at)++] & 0x3F);
    return number;
}

static bool read_frame_header(const uint8_t *bytes, size_t usual_count, frame *found) {
    if (bytes[0] != 0xFF || (bytes[1] & 0xFE) != 0xF8 || bytes[2] >> 4 == 0)
        return false;
    const bool numbers_samples = bytes[1] & 1;
    const unsigned count_code = bytes[2] >> 4;
    const unsigned rate_code = bytes[2] & 15;
    size_t at = 4;
    found->first = take_number(bytes, &at) * (numbers_samples ? 1 : usual_count);

    if (count_code == 6 || count_code == 7) {
        found->count = takt_big_endian(bytes + at, count_code - 5) + 1;
        at += count_code - 5;
    } else if (count_code == 1) {
        found->count = 192;
    } else {
        found->count = (size_t)(count_code < 6 ? 144 : 1) << count_code;
    }
    if (rate_code >= 12)
        at += rate_code == 12 ? 1 : 2;
    return crc(bytes, at + 1, 8, 0x107) == 0;
}

/* The last frame is the one whose checksum is the file's last two bytes. */
static bool find_last_frame(const uint8_t *tail, size_t size, size_t usual_count, frame *found) {
    enum { MOST_TRIES = 8 };
    size_t tries = 0;
    for (size_t at = size; at-- > 0 && tries < MOST_TRIES;) {
        if (!read_frame_header(tail + at, usual_count, found))
            continue;
        if (crc(tail + at, size - at, 16, 0x18005) == 0)
            return true;
        tries++;
    }
    return false;
}

static takt_status count_samples(takt_sound_file *file, size_t most_count, size_t channels,
                                 takt_arena *arena, size_t *count, takt_error *error) {
    /* A sample has at most 33 bits. The rest is for headers, and for zeros after the end. */
    const size_t size = takt_min(file->end - file->start, most_count * channels * 5 + 4096);
    uint8_t *tail = takt_arena_alloc(arena, size + MOST_FRAME_HEADER_BYTES, 1);
    if (!tail)
        return takt_fail_memory(error, "reading the recording");
    takt_sound_copy(file, file->end - size, tail, size);

    frame first;
    frame last;
    if (!find_last_frame(tail, size, most_count, &last))
        return takt_fail(error, TAKT_ERR_FORMAT,
                         "%s is truncated or damaged: it does not end with a whole frame",
                         file->name);
    const uint8_t *header = takt_sound_peek(file, file->start, MOST_FRAME_HEADER_BYTES);
    if (!read_frame_header(header, most_count, &first) || first.first > last.first)
        return takt_fail_sound_at(file, error, file->start);
    *count = last.first + last.count - first.first;
    return TAKT_OK;
}

/* The frames of joined files can pass for one file's, if the files are equally long. */
static bool has_second_stream(takt_sound_file *file) {
    static const char start[] = "fLaC\0\0\0\x22";
    enum { START_BYTES = sizeof start - 1, STRIDE = TAKT_SOUND_WINDOW_BYTES - START_BYTES };
    for (size_t offset = file->start; offset < file->end; offset += STRIDE) {
        const uint8_t *bytes = takt_sound_peek(file, offset, TAKT_SOUND_WINDOW_BYTES);
        const uint8_t *end = bytes + STRIDE;
        for (const uint8_t *at = memchr(bytes, 'f', STRIDE); at;
             at = memchr(at + 1, 'f', (size_t)(end - at - 1)))
            if (memcmp(at, start, START_BYTES) == 0)
                return true;
    }
    return false;
}

static takt_status skip_metadata(takt_sound_file *file, takt_error *error) {
    size_t offset = file->start + SIGNATURE_BYTES;
    for (bool is_last = false; !is_last;) {
        const uint8_t *header = takt_sound_peek(file, offset, BLOCK_HEADER_BYTES);
        is_last = header[0] & LAST_BLOCK;
        offset += BLOCK_HEADER_BYTES + takt_big_endian(header + 1, 3);
        if (offset > file->end)
            return takt_fail_sound_cut(file, error);
    }
    file->start = offset;
    return TAKT_OK;
}

takt_status takt_flac_walk(takt_sound_file *file, takt_arena *arena, takt_error *error) {
    /* The decoder gets the stream info alone: other blocks may hold megabytes of cover art. */
    file->head_bytes = SIGNATURE_BYTES + BLOCK_HEADER_BYTES + STREAM_INFO_BYTES;
    takt_sound_copy(file, file->start, file->head, file->head_bytes);
    TAKT_TRY(skip_metadata(file, error));
    uint8_t *block = file->head + SIGNATURE_BYTES;
    uint8_t *info = block + BLOCK_HEADER_BYTES;
    if ((block[0] & ~LAST_BLOCK) != 0 || takt_big_endian(block + 1, 3) != STREAM_INFO_BYTES)
        return takt_fail_sound(file, error, "its header is not valid");
    block[0] = LAST_BLOCK;
    if (file->start == file->end)
        return takt_fail_sound_empty(file, error);

    const size_t shape = takt_big_endian(info + SHAPE_OFFSET, 8);
    const size_t channels = (shape >> 41 & 7) + 1;
    const size_t stated = shape & (((size_t)1 << LENGTH_BITS) - 1);
    TAKT_TRY(takt_sound_check_shape(file->name, shape >> 44, channels, error));
    if (has_second_stream(file))
        return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                         "%s holds several FLAC streams, and takt reads a file of one", file->name);
    size_t count = 0;
    TAKT_TRY(count_samples(file, takt_big_endian(info + 2, 2), channels, arena, &count, error));
    /* An encoder that writes to a pipe leaves the length as 0. */
    if ((stated != 0 && stated != count) || count >> LENGTH_BITS != 0)
        return takt_fail(error, TAKT_ERR_FORMAT,
                         "%s is %s: its header gives %zu samples, and it has %zu", file->name,
                         count < stated ? "truncated" : "damaged", stated, count);
    takt_put_big_endian(info + SHAPE_OFFSET, shape | count, 8);
    return TAKT_OK;
}
