#include "media/recording.h"

#include <math.h>
#include <samplerate.h>

#include "media/decoder.h"

enum { BLOCK_FRAMES = 1024 };

struct takt_recording {
    takt_budget *budget;
    takt_budget own_budget; /* The decoders' heap is in what this leaves. */
    takt_sound_file file;   /* For raw samples, it has only their name and shape. */
    takt_decoder decoder;
    const float *raw;
    SRC_STATE *resampler; /* NULL at TAKT_RECORDING_RATE. */
    takt_error failure;

    size_t frames_taken;
    size_t sample_count, samples_made;
    size_t mono_used, mono_count;
    size_t ready_used, ready_count;
    float decoded[BLOCK_FRAMES * TAKT_MAX_RECORDING_CHANNELS];
    float mono[BLOCK_FRAMES];
    float ready[BLOCK_FRAMES];
    takt_path path;
};

/* A read that failed gave zeros, so it is the cause of whatever followed. */
static takt_status blame_read(const takt_sound_file *file, takt_status status, takt_error *error) {
    if (file->read_error.status == TAKT_OK)
        return status;
    return takt_fail(error, file->read_error.status, "%s", file->read_error.message);
}

static takt_status open_file(takt_recording *recording, takt_recording_source source,
                             takt_error *error) {
    takt_sound_file *file = &recording->file;
    if (source.path) {
        TAKT_TRY(takt_path_format(&recording->path, error, "%s", source.path));
        file->name = recording->path.text;
        TAKT_TRY(takt_file_open(&file->disk, file->name, error));
        file->size = file->disk.size;
    } else {
        file->memory = (const uint8_t *)source.file.bytes;
        file->size = source.file.size;
    }
    TAKT_TRY(takt_sound_walk(file, &recording->own_budget, error));
    recording->decoder.file = file;
    return file->is_mp3 ? takt_mpg123_open(&recording->decoder, error)
                        : takt_sndfile_open(&recording->decoder, error);
}

static takt_status start(takt_recording *recording, takt_recording_source source,
                         size_t most_seconds, takt_error *error) {
    takt_sound_file *file = &recording->file;
    file->name = "the recording";
    if (source.samples) {
        recording->raw = source.samples;
        file->rate = source.rate;
        file->channels = source.channels;
        file->frame_count = source.frame_count;
    } else {
        TAKT_TRY(blame_read(file, open_file(recording, source, error), error));
    }
    TAKT_TRY(takt_sound_check_shape(file->name, file->rate, file->channels, error));
    if (file->frame_count == 0)
        return takt_fail_sound_empty(file, error);
    if (file->frame_count > most_seconds * file->rate)
        return takt_fail(error, TAKT_ERR_LIMIT, "%s lasts %zu seconds, and the limit is %zu",
                         file->name, (file->frame_count - 1) / file->rate + 1, most_seconds);
    recording->sample_count = takt_divide_up(file->frame_count * TAKT_RECORDING_RATE, file->rate);

    if (file->rate != TAKT_RECORDING_RATE) {
        int status = 0;
        recording->resampler = src_new(SRC_SINC_MEDIUM_QUALITY, 1, &status);
        if (!recording->resampler)
            return takt_fail(error, TAKT_ERR_SYSTEM, "the resampler did not start: %s",
                             src_strerror(status));
    }
    return TAKT_OK;
}

takt_status takt_recording_open(takt_recording_source source, uint32_t most_seconds,
                                takt_budget *budget, takt_recording **out, takt_error *error) {
    *out = NULL;
    if ((source.path != NULL) + (source.file.bytes != NULL) + (source.samples != NULL) != 1)
        return takt_fail(error, TAKT_ERR_ARGUMENT,
                         "a recording is exactly one of a path, a file's bytes and samples");
    if (most_seconds == 0 || most_seconds > TAKT_MAX_RECORDING_SECONDS)
        most_seconds = TAKT_MAX_RECORDING_SECONDS;
    if (!takt_budget_reserve(budget, TAKT_RECORDING_BYTES))
        return takt_fail(error, TAKT_ERR_BUDGET,
                         "reading a recording needs %zu MiB, and %zu are free",
                         takt_mib(TAKT_RECORDING_BYTES), takt_budget_free(budget) / TAKT_MIB);
    takt_recording *recording = takt_os_pages_take(sizeof *recording);
    if (!recording) {
        takt_budget_release(budget, TAKT_RECORDING_BYTES);
        return takt_fail(error, TAKT_ERR_SYSTEM, "the system refused memory for a recording");
    }
    recording->budget = budget;
    recording->own_budget.limit_bytes = TAKT_RECORDING_BYTES - sizeof *recording;

    const takt_float_modes modes = takt_float_modes_reset();
    const takt_status status = start(recording, source, most_seconds, error);
    takt_float_modes_restore(modes);
    if (status == TAKT_OK)
        *out = recording;
    else
        takt_recording_close(recording);
    return status;
}

static double seconds_taken(const takt_recording *recording, size_t more_frames) {
    return (double)(recording->frames_taken + more_frames) / (double)recording->file.rate;
}

static takt_status decode(takt_recording *recording, size_t *count, takt_error *error) {
    const takt_sound_file *file = &recording->file;
    takt_decoder *decoder = &recording->decoder;
    const bool is_sound = decoder->read(decoder, recording->decoded, *count, count);
    TAKT_TRY(blame_read(file, TAKT_OK, error));
    if (!is_sound || *count == 0)
        return takt_fail(error, TAKT_ERR_FORMAT,
                         "%s is damaged: only %.2f of its %.2f seconds can be decoded", file->name,
                         seconds_taken(recording, 0),
                         (double)file->frame_count / (double)file->rate);
    return TAKT_OK;
}

static takt_status mix(takt_recording *recording, const float *samples, size_t count,
                       takt_error *error) {
    const size_t channels = recording->file.channels;
    for (size_t frame = 0; frame < count; frame++) {
        double sum = 0;
        for (size_t channel = 0; channel < channels; channel++) {
            const float sample = *samples++;
            if (!(fabsf(sample) <= (float)TAKT_MAX_RECORDING_LEVEL))
                return takt_fail(error, TAKT_ERR_FORMAT,
                                 "%s has a sample of %g at %.2f seconds, where full scale is 1 "
                                 "and the limit is %d",
                                 recording->file.name, (double)sample,
                                 seconds_taken(recording, frame), TAKT_MAX_RECORDING_LEVEL);
            sum += sample;
        }
        recording->mono[frame] = (float)(sum / (double)channels);
    }
    return TAKT_OK;
}

/* After the end it gives silence, which brings the last samples out of the resampler. */
static takt_status fill_mono(takt_recording *recording, takt_error *error) {
    const takt_sound_file *file = &recording->file;
    size_t count = takt_min(BLOCK_FRAMES, file->frame_count - recording->frames_taken);
    recording->mono_used = 0;
    if (count == 0) {
        memset(recording->mono, 0, sizeof recording->mono);
        recording->mono_count = BLOCK_FRAMES;
        return TAKT_OK;
    }
    const float *samples = recording->decoded;
    if (recording->raw)
        samples = recording->raw + recording->frames_taken * file->channels;
    else
        TAKT_TRY(decode(recording, &count, error));
    TAKT_TRY(mix(recording, samples, count, error));
    recording->frames_taken += count;
    recording->mono_count = count;
    return TAKT_OK;
}

/* In blocks of our own, so that the samples cannot depend on how the caller asks for them. */
static takt_status fill_ready(takt_recording *recording, takt_error *error) {
    if (recording->mono_used == recording->mono_count)
        TAKT_TRY(fill_mono(recording, error));
    SRC_DATA data = {
        .data_in = recording->mono + recording->mono_used,
        .input_frames = (long)(recording->mono_count - recording->mono_used),
        .data_out = recording->ready,
        .output_frames =
            (long)takt_min(BLOCK_FRAMES, recording->sample_count - recording->samples_made),
        .src_ratio = (double)TAKT_RECORDING_RATE / (double)recording->file.rate,
    };
    if (recording->resampler) {
        const int status = src_process(recording->resampler, &data);
        if (status != 0)
            return takt_fail(error, TAKT_ERR_SYSTEM, "the resampler failed: %s",
                             src_strerror(status));
    } else {
        memcpy(data.data_out, data.data_in, (size_t)data.input_frames * sizeof(float));
        data.input_frames_used = data.output_frames_gen = data.input_frames;
    }
    recording->mono_used += (size_t)data.input_frames_used;
    recording->ready_used = 0;
    recording->ready_count = (size_t)data.output_frames_gen;
    recording->samples_made += recording->ready_count;
    return TAKT_OK;
}

takt_status takt_recording_read(takt_recording *recording, float *samples, size_t capacity,
                                size_t *count, takt_error *error) {
    *count = 0;
    size_t done = 0;
    const takt_float_modes modes = takt_float_modes_reset();
    while (done < capacity && recording->failure.status == TAKT_OK) {
        const size_t size =
            takt_min(capacity - done, recording->ready_count - recording->ready_used);
        memcpy(samples + done, recording->ready + recording->ready_used, size * sizeof *samples);
        recording->ready_used += size;
        done += size;
        if (done == capacity || recording->samples_made == recording->sample_count)
            break;
        fill_ready(recording, &recording->failure);
    }
    takt_float_modes_restore(modes);
    if (recording->failure.status != TAKT_OK)
        return takt_fail(error, recording->failure.status, "%s", recording->failure.message);
    *count = done;
    return TAKT_OK;
}

size_t takt_recording_sample_count(const takt_recording *recording) {
    return recording->sample_count;
}

double takt_recording_seconds(const takt_recording *recording) {
    return (double)recording->sample_count / (double)TAKT_RECORDING_RATE;
}

void takt_recording_close(takt_recording *recording) {
    if (!recording)
        return;
    if (recording->decoder.close)
        recording->decoder.close(&recording->decoder);
    src_delete(recording->resampler);
    takt_file_close(&recording->file.disk);
    takt_budget_release(recording->budget, TAKT_RECORDING_BYTES);
    takt_os_pages_free(recording, sizeof *recording);
}
