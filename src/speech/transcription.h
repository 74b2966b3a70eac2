/* A transcription. open.c makes and frees it, and transcription.c does its work. */
#ifndef TAKT_SPEECH_TRANSCRIPTION_H
#define TAKT_SPEECH_TRANSCRIPTION_H

#include "base/os.h"
#include "speech/attempt.h"
#include "speech/prompt.h"
#include "speech/steering.h"
#include "speech/window.h"

/* Each window goes through the first four. */
typedef enum takt_speech_stage {
    TAKT_SPEECH_PREPARING,
    TAKT_SPEECH_ASKING,
    TAKT_SPEECH_LISTENING,
    TAKT_SPEECH_TELLING,
    TAKT_SPEECH_ENDED,
} takt_speech_stage;

/* It is the start of one block, which holds all that it points to but the recording's decoder. */
struct takt_transcription {
    takt_model *model;
    size_t block_bytes;
    takt_budget recording_budget;
    void *copy; /* Of the caller's file or samples. */

    float temperature;
    uint64_t seed;
    int32_t priority;

    takt_mutex mutex; /* Guards changes to `request`, for a cancel from another thread. */
    takt_request *request;
    atomic_bool is_cancelled;

    takt_speech_stage stage;
    takt_status failure; /* Every call after one gives it again. */
    takt_error fault;
    takt_window window;
    takt_speech_prompt prompt;
    takt_steering steering;
    uint32_t request_count;
    size_t attempt_count; /* At this window. */
    size_t event_count;   /* Of this request. */
    takt_attempt attempt;
    takt_attempt best; /* Of this window's. */
    takt_span span;    /* The last of its segments that has been looked at. */

    char *text;
    takt_segment segment;
    takt_language_code language;
    takt_transcription_info info;
};

/* Ends its request, if it has one. */
void takt_transcription_hang_up(takt_transcription *transcription);

#endif
