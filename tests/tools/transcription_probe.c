/* Uses transcriptions as a host would, and prints what came of each call.
 *
 * usage: transcription_probe MODEL RECORDING tokens|together|cancel|limits */
#include <fenv.h>
#include <stdio.h>

#include "engine/model.h"
#include "speech/transcription.h"

enum { STREAMS = 2, QUEUE = 1, PLACES = STREAMS + QUEUE, MEDIA_BYTES = 48 * 1024 * 1024 };

static takt_runtime *runtime;
static takt_model *model;
static takt_transcription_options usual;
static takt_error error;

static takt_transcription *start(const char *name, const takt_transcription_options *options) {
    takt_transcription *transcription = NULL;
    const takt_status status = takt_transcription_start(model, options, &transcription, &error);
    if (status != TAKT_OK)
        printf("%s: %d %s\n", name, status, error.message);
    return transcription;
}

/* Every bit of it, and the tokens behind it. */
static void print_segment(const char *name, const takt_transcription *t, const takt_segment *s) {
    printf("%s: %a %a %a %a %a", name, s->start_seconds, s->end_seconds, s->mean_logprob,
           s->no_speech_probability, s->temperature);
    for (size_t i = t->span.first; i < t->span.end; i++)
        printf(" %d", t->best.tokens[i]);
    printf("\n");
}

/* Prints the segments that come in time, and returns the status that ends them. */
static takt_status drain(const char *name, takt_transcription *t, uint32_t timeout_ms) {
    for (;;) {
        const takt_segment *segment = NULL;
        const takt_status status = takt_transcription_next(t, timeout_ms, &segment, &error);
        if (!segment)
            return status;
        print_segment(name, t, segment);
    }
}

static void tokens(void) {
    takt_transcription *transcription = start("alone", &usual);
    printf("status: %d\n", drain("alone", transcription, TAKT_UNLIMITED));
    takt_transcription_free(transcription);
}

/* More than the streams, from one thread that rounds in another way. A lost piece of news would
 * leave it waiting for ever. */
static void together(void) {
    tokens();
    fesetround(FE_UPWARD);
    static const char *const names[PLACES] = {"first", "second", "third"};
    takt_transcription *open[PLACES];
    for (size_t i = 0; i < PLACES; i++) {
        usual.priority = (int32_t)i;
        open[i] = start(names[i], &usual);
    }
    uint64_t seen = 0;
    for (bool is_waiting = true; is_waiting;) {
        is_waiting = false;
        for (size_t i = 0; i < PLACES; i++)
            is_waiting |= drain(names[i], open[i], 0) == TAKT_ERR_TIMEOUT;
        if (is_waiting)
            takt_runtime_wait(runtime, &seen, TAKT_UNLIMITED);
    }
    for (size_t i = 0; i < PLACES; i++)
        takt_transcription_free(open[i]);
    printf("rounding kept: %d\n", fegetround() == FE_UPWARD);
}

static uint64_t steps_taken(void) {
    takt_mutex_lock(&runtime->mutex);
    const uint64_t steps = model->stats.steps;
    takt_mutex_unlock(&runtime->mutex);
    return steps;
}

/* Returns once the engine is at work on its first window. */
static takt_transcription *start_hearing(void) {
    const uint64_t steps = steps_taken();
    takt_transcription *transcription = start("start", &usual);
    while (steps_taken() == steps)
        if (drain("heard", transcription, 1) != TAKT_ERR_TIMEOUT)
            break;
    return transcription;
}

static void *cancel_it(void *transcription) {
    takt_transcription_cancel(transcription);
    return NULL;
}

static void cancel(void) {
    takt_transcription *transcription = start_hearing();
    takt_thread thread;
    if (takt_thread_start(&thread, cancel_it, transcription, &error) != TAKT_OK)
        return;
    printf("cancelled: %d\n", drain("heard", transcription, TAKT_UNLIMITED));
    takt_thread_join(thread);
    printf("again: %d\n", drain("heard", transcription, 0));
    takt_transcription_free(transcription);

    takt_transcription_free(start_hearing());
    printf("media bytes: %zu\n", atomic_load(&model->media_budget.used_bytes));

    transcription = start_hearing();
    takt_model_free(model);
    model = NULL;
    printf("without its model: %d\n", drain("heard", transcription, 20));
    takt_transcription_free(transcription);
}

static void try_once(const char *name, takt_transcription_options options) {
    takt_transcription *transcription = start(name, &options);
    if (transcription)
        printf("%s: 0 %g s\n", name, takt_transcription_get_info(transcription)->seconds);
    takt_transcription_free(transcription);
}

static void limits(void) {
    static float zeros[MEDIA_BYTES / sizeof(float)];
    takt_transcription_options samples = usual;
    samples.samples = zeros;
    samples.sample_count = 96000;
    try_once("two sources", samples);
    samples.path = NULL;
    samples.sample_rate = 24000;
    samples.channels = 2;
    samples.most_seconds = 2;
    try_once("stereo", samples);
    samples.most_seconds = 1;
    try_once("too long", samples);
    samples.most_seconds = TAKT_UNLIMITED;
    samples.channels = 7;
    try_once("ragged", samples);
    samples.channels = 1;
    samples.sample_count = TAKT_COUNT(zeros);
    try_once("never fits", samples);

    samples.sample_count = (MEDIA_BYTES - TAKT_RECORDING_BYTES - 4 * TAKT_MIB) / sizeof(float);
    takt_transcription *open[PLACES] = {start("first", &usual)};
    try_once("no room now", samples);
    for (size_t i = 1; i < PLACES; i++)
        open[i] = start("next", &usual);
    try_once("no place", usual);
    for (size_t i = 0; i < PLACES; i++)
        takt_transcription_free(open[i]);
    try_once("room again", samples);
    printf("media bytes: %zu\n", atomic_load(&model->media_budget.used_bytes));
}

int main(int argc, char **argv) {
    if (argc != 4)
        return 2;
    takt_transcription_options_init(&usual, sizeof usual);
    usual.path = argv[2];
    takt_model_options options;
    takt_model_options_init(&options, sizeof options);
    options.streams = STREAMS;
    options.queue_requests = QUEUE;
    options.media_bytes = MEDIA_BYTES;
    options.weights = strcmp(argv[3], "tokens") == 0 ? "f16" : NULL;
    if (takt_runtime_create(NULL, &runtime, &error) != TAKT_OK ||
        takt_model_load(runtime, argv[1], &options, &model, &error) != TAKT_OK) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }

    static const struct {
        const char *name;
        void (*run)(void);
    } uses[] = {{"tokens", tokens}, {"together", together}, {"cancel", cancel}, {"limits", limits}};
    for (size_t i = 0; i < TAKT_COUNT(uses); i++)
        if (strcmp(argv[3], uses[i].name) == 0)
            uses[i].run();
    takt_model_free(model);
    takt_runtime_free(runtime);
    return 0;
}
