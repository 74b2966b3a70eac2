/* Drives src/media/. It prints a line of JSON, and writes samples or pixels to OUT ("-" for none).
 *
 *   media_probe path|bytes FILE OUT BUDGET SECONDS CAPACITY
 *   media_probe samples FILE OUT BUDGET SECONDS CAPACITY RATE CHANNELS
 *   media_probe picture FILE OUT BUDGET [WIDTH HEIGHT]
 */
#include <jansson.h>
#include <stdlib.h>

#include "base/os.h"
#include "media/recording.h"
#include "media/resize.h"

static json_t *report;
static FILE *out;
static takt_budget budget;
static takt_budget unlimited = {.limit_bytes = SIZE_MAX};
static takt_arena arena = {.budget = &unlimited};
static takt_error error;

static void note(const char *name, size_t value) {
    json_object_set_new(report, name, json_integer((json_int_t)value));
}

static void note_stage(const char *stage) {
    json_object_set_new(report, "stage", json_string(stage));
}

static size_t number(const char *text) {
    return strtoull(text, NULL, 10);
}

static takt_status load(const char *path, takt_text *content) {
    takt_file file;
    TAKT_TRY(takt_file_open(&file, path, &error));
    char *bytes = takt_arena_alloc(&arena, file.size, 1);
    *content = (takt_text){bytes, file.size};
    const takt_status status = takt_file_read(&file, 0, bytes, file.size, &error);
    takt_file_close(&file);
    return status;
}

static takt_status read_all(takt_recording *recording, size_t capacity) {
    const size_t resident_bytes = takt_os_resident_bytes();
    float *samples = takt_arena_alloc(&arena, capacity, sizeof *samples);
    size_t total = 0;
    for (size_t count = capacity; count == capacity; total += count) {
        TAKT_TRY(takt_recording_read(recording, samples, capacity, &count, &error));
        if (out)
            fwrite(samples, sizeof *samples, count, out);
    }
    note("read", total);
    note("grown_bytes", takt_max(takt_os_resident_bytes(), resident_bytes) - resident_bytes);
    return TAKT_OK;
}

static takt_status probe_recording(char **arguments, bool is_raw) {
    takt_recording_source source = {0};
    if (strcmp(arguments[1], "path") == 0)
        source.path = arguments[2];
    else
        TAKT_TRY(load(arguments[2], &source.file));
    if (is_raw) {
        const size_t channels = number(arguments[8]);
        source = (takt_recording_source){
            .samples = (const float *)source.file.bytes,
            .frame_count = source.file.size / sizeof(float) / takt_max(channels, 1),
            .rate = (uint32_t)number(arguments[7]),
            .channels = (uint32_t)channels,
        };
    }

    note_stage("open");
    takt_recording *recording = NULL;
    const size_t resident_bytes = takt_os_resident_bytes();
    TAKT_TRY(
        takt_recording_open(source, (uint32_t)number(arguments[5]), &budget, &recording, &error));
    note("opened_bytes", takt_max(takt_os_resident_bytes(), resident_bytes) - resident_bytes);
    note("held_bytes", budget.used_bytes);
    note("count", takt_recording_sample_count(recording));
    json_object_set_new(report, "seconds", json_real(takt_recording_seconds(recording)));
    note_stage("read");
    const size_t capacity = number(arguments[6]);
    const takt_status status = capacity > 0 ? read_all(recording, capacity) : TAKT_OK;
    takt_recording_close(recording);
    return status;
}

static takt_status resize(takt_pixels *pixels, uint32_t width, uint32_t height) {
    note_stage("resize");
    /* It gets just what it says that it needs. */
    if (width > 0 && height > 0)
        budget.limit_bytes =
            takt_min(budget.limit_bytes,
                     budget.used_bytes +
                         takt_pixels_resize_bytes(pixels->width, pixels->height, width, height));
    takt_pixels resized;
    const takt_status status = takt_pixels_resize(pixels, width, height, &budget, &resized, &error);
    takt_pixels_free(pixels);
    *pixels = resized;
    return status;
}

static takt_status probe_picture(char **arguments, bool resizes) {
    takt_text file;
    TAKT_TRY(load(arguments[2], &file));
    note_stage("measure");
    takt_picture_size size;
    TAKT_TRY(takt_picture_measure(file, &size, &error));
    note("width", size.width);
    note("height", size.height);
    note("decode_bytes", size.decode_bytes);

    note_stage("decode");
    takt_pixels pixels;
    const uint64_t start_ns = takt_os_now_ns();
    TAKT_TRY(takt_picture_decode(file, &budget, &pixels, &error));
    const uint64_t decoded_ns = takt_os_now_ns();
    note("decode_ns", decoded_ns - start_ns);
    if (resizes) {
        TAKT_TRY(resize(&pixels, (uint32_t)number(arguments[5]), (uint32_t)number(arguments[6])));
        note("resize_ns", takt_os_now_ns() - decoded_ns);
    }
    note("held_bytes", budget.used_bytes);
    note("pixels_bytes", takt_pixels_bytes(pixels.width, pixels.height));
    if (out)
        fwrite(pixels.rgb, 3, (size_t)pixels.width * pixels.height, out);
    takt_pixels_free(&pixels);
    return TAKT_OK;
}

int main(int argc, char **argv) {
    if (argc != 5 && argc != 7 && argc != 9)
        return 2;
    const bool is_picture = strcmp(argv[1], "picture") == 0;
    if (!is_picture && argc == 5)
        return 2;
    report = json_object();
    out = strcmp(argv[3], "-") == 0 ? NULL : takt_stream_open(argv[3], "wb");
    budget.limit_bytes = number(argv[4]);

    const takt_status status =
        is_picture ? probe_picture(argv, argc == 7) : probe_recording(argv, argc == 9);
    note("status", (size_t)status);
    note("left_bytes", budget.used_bytes);
    json_object_set_new(report, "message", json_string(error.message));
    json_dumpf(report, stdout, 0);
    json_decref(report);
    takt_arena_release(&arena);
    return out && fclose(out) != 0;
}
