#include "media/sound_file.h"

#include "media/bytes.h"
#include "media/file_kind.h"

enum { ID3V1_BYTES = 128, ID3V2_HEADER_BYTES = 10, APE_FOOTER_BYTES = 32 };

void takt_sound_copy(takt_sound_file *file, size_t offset, void *to, size_t size) {
    size_t count = offset < file->size ? takt_min(size, file->size - offset) : 0;
    if (count > 0 && file->memory)
        memcpy(to, file->memory + offset, count);
    else if (count > 0 &&
             (file->read_error.status != TAKT_OK ||
              takt_file_read(&file->disk, offset, to, count, &file->read_error) != TAKT_OK))
        count = 0;
    memset((uint8_t *)to + count, 0, size - count);
}

const uint8_t *takt_sound_peek(takt_sound_file *file, size_t offset, size_t size) {
    if (file->memory && offset + size <= file->size)
        return file->memory + offset;
    if (offset < file->window_start || offset + size > file->window_end) {
        takt_sound_copy(file, offset, file->window, sizeof file->window);
        file->window_start = offset;
        file->window_end = offset + sizeof file->window;
    }
    return file->window + (offset - file->window_start);
}

/* 0 if no tag starts at `offset`. */
static size_t id3v2_bytes(takt_sound_file *file, size_t offset) {
    enum { HAS_FOOTER = 0x10 };
    const uint8_t *header = takt_sound_peek(file, offset, ID3V2_HEADER_BYTES);
    if (!takt_spells(header, "ID3"))
        return 0;
    size_t size = 0;
    for (size_t i = 6; i < ID3V2_HEADER_BYTES; i++)
        size = size << 7 | (header[i] & 0x7F);
    return size + (header[5] & HAS_FOOTER ? 2U : 1U) * ID3V2_HEADER_BYTES;
}

size_t takt_sound_skip_tags(takt_sound_file *file, size_t offset) {
    while (offset < file->end) {
        const uint8_t *bytes = takt_sound_peek(file, offset, 3);
        size_t size = 1;
        if (takt_spells(bytes, "TAG"))
            size = ID3V1_BYTES;
        else if (bytes[0] != 0)
            size = id3v2_bytes(file, offset);
        if (size == 0 || size > file->end - offset)
            break;
        offset += size;
    }
    return offset;
}

/* Taggers add these to any kind of file. */
static void drop_last_tags(takt_sound_file *file) {
    enum { APE_HAS_HEADER = 0x80 };
    if (file->end - file->start > ID3V1_BYTES &&
        takt_spells(takt_sound_peek(file, file->end - ID3V1_BYTES, 3), "TAG"))
        file->end -= ID3V1_BYTES;
    if (file->end - file->start <= APE_FOOTER_BYTES)
        return;
    const uint8_t *footer = takt_sound_peek(file, file->end - APE_FOOTER_BYTES, APE_FOOTER_BYTES);
    const size_t size =
        takt_little_endian(footer + 12, 4) + (footer[23] & APE_HAS_HEADER ? APE_FOOTER_BYTES : 0);
    if (takt_spells(footer, "APETAGEX") && size < file->end - file->start)
        file->end -= size;
}

takt_status takt_sound_check_shape(const char *name, size_t rate, size_t channels,
                                   takt_error *error) {
    if (channels == 0 || channels > TAKT_MAX_RECORDING_CHANNELS)
        return takt_fail(error, TAKT_ERR_LIMIT, "%s has %zu channels, and takt reads 1 to %d", name,
                         channels, TAKT_MAX_RECORDING_CHANNELS);
    if (rate < TAKT_MIN_RECORDING_RATE || rate > TAKT_MAX_RECORDING_RATE)
        return takt_fail(error, TAKT_ERR_LIMIT, "%s has a rate of %zu Hz, and takt reads %d to %d",
                         name, rate, TAKT_MIN_RECORDING_RATE, TAKT_MAX_RECORDING_RATE);
    return TAKT_OK;
}

static takt_status walk(takt_sound_file *file, takt_arena *arena, takt_error *error) {
    if (file->size == 0)
        return takt_fail(error, TAKT_ERR_FORMAT, "%s is empty", file->name);
    file->end = file->size;
    if (id3v2_bytes(file, 0) > 0) {
        file->start = takt_sound_skip_tags(file, 0);
        if (file->start == file->end || id3v2_bytes(file, file->start) > 0)
            return takt_fail_sound_cut(file, error);
    }

    const uint8_t *first = takt_sound_peek(file, file->start, TAKT_FILE_KIND_BYTES);
    const char *kind = takt_file_kind(first, TAKT_FILE_KIND_BYTES);
    if (kind && strcmp(kind, "WAV") == 0)
        return takt_wav_walk(file, error);
    if (kind && strcmp(kind, "Ogg") == 0)
        return takt_ogg_walk(file, arena, error);
    drop_last_tags(file);
    if (kind && strcmp(kind, "FLAC") == 0)
        return takt_flac_walk(file, arena, error);
    if (!kind && takt_mp3_find(file))
        return takt_mp3_walk(file, error);
    return takt_fail_sound_kind(file, error, kind ? kind : "of an unknown format");
}

takt_status takt_sound_walk(takt_sound_file *file, takt_budget *budget, takt_error *error) {
    takt_arena arena = {.budget = budget};
    const takt_status status = walk(file, &arena, error);
    takt_arena_release(&arena);
    return status;
}
