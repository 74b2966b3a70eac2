/* libsndfile reads MP3 through mpg123 too, but lets it write to stderr. */
#include <mpg123.h>

#include "media/decoder.h"

static bool feed_frame(takt_decoder *decoder) {
    takt_sound_file *file = decoder->file;
    const size_t size = takt_mp3_frame_bytes(file, decoder->offset);
    const uint8_t *frame = takt_sound_peek(file, decoder->offset, size);
    if (size == 0 || mpg123_feed(decoder->handle, frame, size) != MPG123_OK)
        return false;
    decoder->offset = takt_sound_skip_tags(file, decoder->offset + size);
    return true;
}

static bool decode(takt_decoder *decoder, float *samples, size_t capacity, size_t *count) {
    const size_t frame_bytes = decoder->file->channels * sizeof *samples;
    for (;;) {
        size_t bytes = 0;
        const int status =
            mpg123_read(decoder->handle, (unsigned char *)samples, capacity * frame_bytes, &bytes);
        *count = bytes / frame_bytes;
        if (status != MPG123_OK && status != MPG123_NEED_MORE && status != MPG123_NEW_FORMAT)
            return false;
        if (bytes > 0)
            return true;
        if (status == MPG123_NEW_FORMAT)
            continue;
        if (decoder->offset >= decoder->file->end)
            return true;
        if (!feed_frame(decoder))
            return false;
    }
}

static bool read_frames(takt_decoder *decoder, float *samples, size_t capacity, size_t *count) {
    takt_sound_file *file = decoder->file;
    while (file->skipped_frames > 0) {
        if (!decode(decoder, samples, takt_min(capacity, file->skipped_frames), count) ||
            *count == 0)
            return false;
        file->skipped_frames -= *count;
    }
    return decode(decoder, samples, capacity, count);
}

static void close_decoder(takt_decoder *decoder) {
    mpg123_delete(decoder->handle);
}

takt_status takt_mpg123_open(takt_decoder *decoder, takt_error *error) {
    takt_sound_file *file = decoder->file;
    /* Its other decoders round differently on each CPU. */
    int status = MPG123_OK;
    mpg123_handle *handle = mpg123_new("generic", &status);
    if (!handle)
        return takt_fail(error, TAKT_ERR_SYSTEM, "the MP3 decoder did not start: %s",
                         mpg123_plain_strerror(status));
    decoder->handle = handle;
    decoder->read = read_frames;
    decoder->close = close_decoder;
    decoder->offset = takt_sound_skip_tags(file, file->start);

    /* The walk has found the frames, and knows what to trim. */
    const long flags =
        MPG123_QUIET | MPG123_NO_RESYNC | MPG123_NO_READAHEAD | MPG123_IGNORE_INFOFRAME;
    const int channels = file->channels == 1 ? MPG123_MONO : MPG123_STEREO;
    if (mpg123_param(handle, MPG123_FLAGS, flags, 0) != MPG123_OK ||
        mpg123_format_none(handle) != MPG123_OK ||
        mpg123_format(handle, (long)file->rate, channels, MPG123_ENC_FLOAT_32) != MPG123_OK ||
        mpg123_open_feed(handle) != MPG123_OK)
        return takt_fail(error, TAKT_ERR_SYSTEM, "the MP3 decoder did not start: %s",
                         mpg123_strerror(handle));
    return TAKT_OK;
}
