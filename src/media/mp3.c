/* An MP3 need not state its length, so its frames are counted. */
#include "media/bytes.h"
#include "media/sound_file.h"

enum {
    HEADER_BYTES = 4,
    MOST_FRAME_BYTES = 1441,
    DECODER_DELAY = 529, /* In samples. */
};

typedef struct frame {
    size_t bytes; /* 0 if there is no frame. */
    size_t rate, channels, samples;
    size_t side_bytes;
} frame;

/* What an encoder says in a first frame that holds no sound. */
typedef struct summary {
    size_t frames; /* 0 if it does not say. */
    bool is_gapless;
    size_t delay, padding;
} summary;

static frame frame_at(takt_sound_file *file, size_t offset) {
    enum { MPEG_2_5 = 0, RESERVED = 1, MPEG_1 = 3, LAYER_3 = 1, MONO = 3 };
    static const size_t kilobits[2][16] = {
        {0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160},
        {0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320},
    };
    static const size_t rates[4] = {44100, 48000, 32000};

    const size_t header = takt_big_endian(takt_sound_peek(file, offset, HEADER_BYTES), 4);
    const size_t version = header >> 19 & 3;
    const bool is_mpeg_1 = version == MPEG_1;
    const size_t bit_rate = 1000 * kilobits[is_mpeg_1][header >> 12 & 15];
    const size_t rate = rates[header >> 10 & 3] >> (!is_mpeg_1 + (version == MPEG_2_5));
    if (header >> 21 != 0x7FF || version == RESERVED || (header >> 17 & 3) != LAYER_3 ||
        bit_rate == 0 || rate == 0)
        return (frame){0};

    const bool is_mono = (header >> 6 & 3) == MONO;
    frame found = {.rate = rate, .channels = is_mono ? 1 : 2, .samples = is_mpeg_1 ? 1152 : 576};
    found.bytes = found.samples / 8 * bit_rate / rate + (header >> 9 & 1);
    found.side_bytes = is_mpeg_1 ? (is_mono ? 17 : 32) : (is_mono ? 9 : 17);
    return found;
}

size_t takt_mp3_frame_bytes(takt_sound_file *file, size_t offset) {
    return frame_at(file, offset).bytes;
}

static bool starts_frames(takt_sound_file *file, size_t offset) {
    enum { CONVINCING_FRAMES = 4 };
    for (size_t i = 0; i < CONVINCING_FRAMES; i++) {
        const size_t bytes = takt_mp3_frame_bytes(file, offset);
        if (bytes == 0)
            return false;
        offset += bytes;
    }
    return true;
}

bool takt_mp3_find(takt_sound_file *file) {
    file->start = takt_sound_skip_tags(file, file->start);
    if (takt_mp3_frame_bytes(file, file->start) > 0)
        return true;
    /* What is saved from a broadcast starts inside a frame. */
    for (size_t skipped = 1; skipped < MOST_FRAME_BYTES; skipped++) {
        if (starts_frames(file, file->start + skipped)) {
            file->start += skipped;
            return true;
        }
    }
    return false;
}

static bool read_summary(const uint8_t *bytes, frame first, summary *found) {
    enum { VBRI_OFFSET = 36, HAS_FRAMES = 1, DELAYS_OFFSET = 21 };
    static const size_t field_bytes[] = {4, 4, 100, 4};
    if (takt_spells(bytes + VBRI_OFFSET, "VBRI")) {
        found->frames = takt_big_endian(bytes + VBRI_OFFSET + 14, 4);
        return true;
    }
    const uint8_t *tag = bytes + HEADER_BYTES + first.side_bytes;
    if (!takt_spells(tag, "Xing") && !takt_spells(tag, "Info"))
        return false;
    const size_t fields = takt_big_endian(tag + 4, 4);
    if (fields & HAS_FRAMES)
        found->frames = takt_big_endian(tag + 8, 4);

    /* LAME's extension follows, and starts with the encoder's name. */
    const uint8_t *extension = tag + 8;
    for (size_t i = 0; i < TAKT_COUNT(field_bytes); i++)
        extension += fields >> i & 1 ? field_bytes[i] : 0;
    found->is_gapless = extension + DELAYS_OFFSET + 3 <= bytes + first.bytes && extension[0] != 0;
    if (found->is_gapless) {
        const size_t delays = takt_big_endian(extension + DELAYS_OFFSET, 3);
        found->delay = delays >> 12;
        found->padding = delays & 0xFFF;
    }
    return true;
}

/* Tags between frames are from files that were joined. */
static takt_status count_frames(takt_sound_file *file, frame first, size_t *count,
                                takt_error *error) {
    size_t offset = takt_sound_skip_tags(file, file->start);
    while (offset < file->end) {
        const frame next = frame_at(file, offset);
        if (next.bytes == 0 && takt_spells(takt_sound_peek(file, offset, 11), "LYRICSBEGIN")) {
            file->end = offset;
            break;
        }
        if (takt_max(next.bytes, HEADER_BYTES) > file->end - offset)
            return takt_fail_sound_cut(file, error);
        if (next.bytes == 0)
            return takt_fail_sound_at(file, error, offset);
        if (next.rate != first.rate || next.channels != first.channels)
            return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                             "%s changes its rate or its channels at byte %zu", file->name, offset);
        ++*count;
        offset = takt_sound_skip_tags(file, offset + next.bytes);
    }
    return TAKT_OK;
}

takt_status takt_mp3_walk(takt_sound_file *file, takt_error *error) {
    const frame first = frame_at(file, file->start);
    if (first.bytes > file->end - file->start)
        return takt_fail_sound_cut(file, error);
    summary stated = {0};
    if (read_summary(takt_sound_peek(file, file->start, MOST_FRAME_BYTES), first, &stated))
        file->start += first.bytes;
    size_t frames = 0;
    TAKT_TRY(count_frames(file, first, &frames, error));
    /* Encoders other than LAME may count the summary's own frame. */
    if (frames + (stated.is_gapless ? 0 : 1) < stated.frames)
        return takt_fail(error, TAKT_ERR_FORMAT,
                         "%s is truncated: its header gives %zu frames, and it has %zu", file->name,
                         stated.frames, frames);

    size_t dropped = 0;
    if (stated.is_gapless) {
        file->skipped_frames = stated.delay + DECODER_DELAY;
        const size_t padding = frames == stated.frames ? stated.padding : 0;
        dropped = stated.delay + takt_max(padding, DECODER_DELAY);
    }
    const size_t samples = frames * first.samples;
    file->frame_count = samples - takt_min(samples, dropped);
    file->rate = first.rate;
    file->channels = first.channels;
    file->is_mp3 = true;
    return TAKT_OK;
}
