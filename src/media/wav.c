#include "media/bytes.h"
#include "media/sound_file.h"

enum {
    CHUNK_HEADER_BYTES = 8,
    LEAST_FORMAT_BYTES = 16,
    MOST_FORMAT_BYTES = 1024,
    DS64_BYTES = 28,
    MP3_CODING = 0x55,
};

typedef struct wav {
    size_t format_offset, format_bytes;
    size_t data_bytes; /* As the header has it. */
} wav;

/* Leaves `start` at the samples. */
static takt_status find_data(takt_sound_file *file, wav *found, takt_error *error) {
    size_t long_data_bytes = UINT32_MAX;
    size_t offset = file->start + 12;
    while (offset + CHUNK_HEADER_BYTES <= file->size) {
        const uint8_t *chunk = takt_sound_peek(file, offset, CHUNK_HEADER_BYTES + DS64_BYTES);
        const size_t size = takt_little_endian(chunk + 4, 4);
        offset += CHUNK_HEADER_BYTES;
        if (takt_spells(chunk, "data")) {
            file->start = offset;
            found->data_bytes = size == UINT32_MAX ? long_data_bytes : size;
            return TAKT_OK;
        }
        if (takt_spells(chunk, "fmt "))
            *found = (wav){offset, size};
        if (takt_spells(chunk, "ds64"))
            long_data_bytes = takt_little_endian(chunk + CHUNK_HEADER_BYTES + 8, 8);
        offset += size;
        /* Some programs leave out the zero that should follow a chunk of odd size. */
        if (size % 2 == 1 && *takt_sound_peek(file, offset, 1) == 0)
            offset++;
    }
    return takt_fail_sound_cut(file, error);
}

/* A program that writes to a pipe cannot go back to fill in the length, and leaves 0, or one at or
 * just under 2 or 4 GiB. */
static bool is_placeholder(size_t size) {
    return size == 0 || (size >= 0x7FFE0000 && size <= 0x80000000) ||
           (size >= 0xFFFE0000 && size <= UINT32_MAX);
}

static bool is_chunk(takt_sound_file *file, size_t offset) {
    const uint8_t *chunk = takt_sound_peek(file, offset, CHUNK_HEADER_BYTES);
    for (size_t i = 0; i < 4; i++)
        if (chunk[i] < ' ' || chunk[i] > '~')
            return false;
    /* Another file's samples would be dropped with it. */
    return !takt_spells(chunk, "RIFF") &&
           offset + CHUNK_HEADER_BYTES + takt_little_endian(chunk + 4, 4) <= file->size;
}

/* Whether what starts at `offset` is anything but more sound. */
static bool is_trailer(takt_sound_file *file, size_t offset) {
    if (is_chunk(file, offset))
        return true;
    const size_t rest = takt_sound_skip_tags(file, offset);
    return rest + CHUNK_HEADER_BYTES > file->size || is_chunk(file, rest) ||
           takt_spells(takt_sound_peek(file, rest, 8), "APETAGEX");
}

static takt_status find_end(takt_sound_file *file, size_t data_bytes, takt_error *error) {
    const size_t left = file->size - file->start;
    if (is_placeholder(data_bytes) && !is_chunk(file, file->start + data_bytes))
        return TAKT_OK;
    if (data_bytes > left)
        return takt_fail(error, TAKT_ERR_FORMAT,
                         "%s is truncated: its header gives %zu bytes of sound, and it has %zu",
                         file->name, data_bytes, left);
    if (!is_trailer(file, file->start + data_bytes))
        return takt_fail(error, TAKT_ERR_FORMAT,
                         "%s is damaged: its header gives %zu bytes of sound, and it has %zu",
                         file->name, data_bytes, left);
    file->end = file->start + data_bytes;
    return TAKT_OK;
}

/* The same file with true lengths and no other chunks, as RF64 if it is too long for WAV. */
static void write_head(takt_sound_file *file, const uint8_t *format, size_t format_bytes) {
    const size_t data_bytes = file->end - file->start;
    const size_t even_bytes = takt_round_up(format_bytes, 2);
    const size_t riff_bytes = 4 + 2 * CHUNK_HEADER_BYTES + even_bytes + data_bytes;
    const bool is_long = riff_bytes > INT32_MAX;

    uint8_t *to = takt_put_bytes(file->head, is_long ? "RF64" : "RIFF", 4);
    to = takt_put_little_endian(to, is_long ? UINT32_MAX : riff_bytes, 4);
    to = takt_put_bytes(to, "WAVE", 4);
    if (is_long) {
        to = takt_put_little_endian(takt_put_bytes(to, "ds64", 4), DS64_BYTES, 4);
        takt_put_little_endian(to, riff_bytes + CHUNK_HEADER_BYTES + DS64_BYTES, 8);
        takt_put_little_endian(to + 8, data_bytes, 8);
        to += DS64_BYTES;
    }
    to = takt_put_little_endian(takt_put_bytes(to, "fmt ", 4), even_bytes, 4);
    takt_put_bytes(to, format, format_bytes);
    to = takt_put_bytes(to + even_bytes, "data", 4);
    to = takt_put_little_endian(to, is_long ? UINT32_MAX : data_bytes, 4);
    file->head_bytes = (size_t)(to - file->head);
}

takt_status takt_wav_walk(takt_sound_file *file, takt_error *error) {
    wav found = {0};
    TAKT_TRY(find_data(file, &found, error));
    if (found.format_bytes < LEAST_FORMAT_BYTES || found.format_bytes > MOST_FORMAT_BYTES)
        return takt_fail_sound(file, error, "its header is not valid");
    TAKT_TRY(find_end(file, found.data_bytes, error));
    if (file->start == file->end)
        return takt_fail_sound_empty(file, error);

    const uint8_t *format = takt_sound_peek(file, found.format_offset, found.format_bytes);
    if (takt_little_endian(format, 2) == MP3_CODING)
        return takt_mp3_find(file) ? takt_mp3_walk(file, error)
                                   : takt_fail_sound_at(file, error, file->start);
    TAKT_TRY(takt_sound_check_shape(file->name, takt_little_endian(format + 4, 4),
                                    takt_little_endian(format + 2, 2), error));
    write_head(file, format, found.format_bytes);
    return TAKT_OK;
}
