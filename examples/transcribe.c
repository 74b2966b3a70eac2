/* Prints what is said in a recording, with its times.
 *
 *     cc transcribe.c $(pkg-config --cflags --libs takt) -o transcribe
 *     ./transcribe "$(takt pull openai/whisper-tiny)" handover.wav
 */
#include <stdio.h>
#include <takt.h>

static takt_status load(const char *path, takt_model **model, takt_error *error) {
    takt_runtime *runtime = NULL;
    takt_status status = takt_runtime_create(NULL, &runtime, error);
    if (status == TAKT_OK)
        status = takt_model_load(runtime, path, NULL, model, error);
    takt_runtime_free(runtime); /* The model keeps it alive. */
    return status;
}

static takt_status transcribe(takt_model *model, const char *path, takt_error *error) {
    takt_transcription_options options;
    takt_transcription_options_init(&options, sizeof options);
    options.path = path;

    takt_transcription *transcription = NULL;
    takt_status status = takt_transcription_start(model, &options, &transcription, error);
    while (status == TAKT_OK) {
        const takt_segment *segment = NULL;
        status = takt_transcription_next(transcription, TAKT_UNLIMITED, &segment, error);
        if (!segment)
            break;
        printf("%7.2f %7.2f %s\n", segment->start_seconds, segment->end_seconds,
               segment->text.bytes);
    }
    takt_transcription_free(transcription);
    return status;
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fputs("usage: transcribe MODEL RECORDING\n", stderr);
        return 2;
    }
    takt_error error;
    takt_model *model = NULL;
    takt_status status = load(argv[1], &model, &error);
    if (status == TAKT_OK)
        status = transcribe(model, argv[2], &error);
    takt_model_free(model);

    if (status != TAKT_OK) {
        fprintf(stderr, "transcribe: %s\n", error.message);
        return 1;
    }
    return 0;
}
