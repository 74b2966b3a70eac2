/* What a Whisper model may say next: a language, the task, and then text between timestamps. */
#ifndef TAKT_SPEECH_STEERING_H
#define TAKT_SPEECH_STEERING_H

#include "engine/sampler.h"
#include "speech/markers.h"

/* While a request is open, it is the engine thread's. */
typedef struct takt_steering {
    takt_markers markers;
    takt_token language; /* TAKT_NO_TOKEN takes the likeliest. */
    takt_token task;
    const takt_token *suppressed;
    size_t suppressed_count;

    float no_speech_probability; /* Set at the first token. */
} takt_steering;

/* How many tokens of an answer come before its first timestamp. */
static inline size_t takt_preamble_tokens(const takt_markers *markers) {
    return markers->is_multilingual ? 2 : 0;
}

/* For takt_hearing, with a takt_steering as `user`. The prompt ends with the start marker. */
void takt_steer(void *user, takt_sampler *sampler, takt_history history, float *logits);

#endif
