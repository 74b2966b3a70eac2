#include <sndfile.h>

#include "media/decoder.h"

/* Every open writes to static variables of libsndfile's, and a failed one leaves its cause there.
 */
static takt_mutex opening = TAKT_STATIC_MUTEX;

/* libsndfile sees a file made of the head and the sound. */

static sf_count_t view_size(void *user) {
    const takt_sound_file *file = ((takt_decoder *)user)->file;
    return (sf_count_t)(file->head_bytes + file->end - file->start);
}

static sf_count_t view_tell(void *user) {
    return (sf_count_t)((takt_decoder *)user)->offset;
}

static sf_count_t view_seek(sf_count_t distance, int whence, void *user) {
    sf_count_t origin = 0;
    if (whence != SEEK_SET)
        origin = whence == SEEK_CUR ? view_tell(user) : view_size(user);
    if (distance < -origin || distance > INT64_MAX - origin)
        return -1;
    ((takt_decoder *)user)->offset = (size_t)(origin + distance);
    return origin + distance;
}

static sf_count_t view_read(void *to, sf_count_t wanted, void *user) {
    takt_decoder *decoder = user;
    takt_sound_file *file = decoder->file;
    const size_t size = (size_t)view_size(user);
    if (wanted <= 0 || decoder->offset >= size)
        return 0;
    const size_t count = takt_min((size_t)wanted, size - decoder->offset);
    size_t from_head = 0;
    if (decoder->offset < file->head_bytes) {
        from_head = takt_min(count, file->head_bytes - decoder->offset);
        memcpy(to, file->head + decoder->offset, from_head);
    }
    decoder->offset += count;
    const size_t rest = count - from_head;
    if (rest > 0)
        takt_sound_copy(file, file->start + (decoder->offset - rest - file->head_bytes),
                        (uint8_t *)to + from_head, rest);
    return (sf_count_t)count;
}

static bool read_frames(takt_decoder *decoder, float *samples, size_t capacity, size_t *count) {
    const sf_count_t frames = sf_readf_float(decoder->handle, samples, (sf_count_t)capacity);
    *count = frames > 0 ? (size_t)frames : 0;
    return sf_error(decoder->handle) == SF_ERR_NO_ERROR;
}

static void close_decoder(takt_decoder *decoder) {
    sf_close(decoder->handle);
}

/* Cutting Vorbis without coding it again can leave sound before time 0. libsndfile would give that,
 * and drop as much from the end. Only its log tells. */
static bool starts_before_zero(SNDFILE *handle) {
    char log[2048] = "";
    sf_command(handle, SFC_GET_LOG_INFO, log, sizeof log);
    return strstr(log, "Granule position is nonsensical") != NULL;
}

takt_status takt_sndfile_open(takt_decoder *decoder, takt_error *error) {
    takt_sound_file *file = decoder->file;
    SF_VIRTUAL_IO view = {
        .get_filelen = view_size, .seek = view_seek, .read = view_read, .tell = view_tell};
    SF_INFO info = {0};
    takt_mutex_lock(&opening);
    decoder->handle = sf_open_virtual(&view, SFM_READ, &info, decoder);
    if (!decoder->handle)
        takt_error_set(error, TAKT_ERR_FORMAT,
                       "%s is damaged, or coded in a way that libsndfile lacks: %s", file->name,
                       sf_strerror(NULL));
    takt_mutex_unlock(&opening);
    if (!decoder->handle)
        return TAKT_ERR_FORMAT;

    decoder->read = read_frames;
    decoder->close = close_decoder;
    if (info.frames < 0 || info.frames == SF_COUNT_MAX)
        return takt_fail_sound(file, error, "its length cannot be told");
    if (starts_before_zero(decoder->handle))
        return takt_fail(
            error, TAKT_ERR_UNSUPPORTED,
            "%s starts before time 0, as one that was cut from another may: encode it again",
            file->name);
    file->rate = (size_t)info.samplerate;
    file->channels = (size_t)info.channels;
    file->frame_count = (size_t)info.frames;
    return TAKT_OK;
}
