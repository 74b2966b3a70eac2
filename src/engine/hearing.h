/* A speech model's requests, which only speech/ makes. Each hears one window of a recording. */
#ifndef TAKT_ENGINE_HEARING_H
#define TAKT_ENGINE_HEARING_H

#include "engine/sampler.h"

typedef struct takt_hearing {
    /* The window's log-mel spectrogram: for each of its frames, every band. */
    const float *spectrogram;
    /* On the engine thread, before each token is picked: rules tokens out by setting their logits
     * to -INFINITY, and leaves at least one. It has the sampler's scratch to itself. The token's
     * logprob is taken after it. */
    void (*steer)(void *user, takt_sampler *sampler, takt_history history, float *logits);
    void *user;
} takt_hearing;

/* takt_request_submit(), with options that are trusted and give `tokens`. The request borrows what
 * `hearing` points to, and so must end with the function below. */
takt_status takt_request_submit_hearing(takt_model *model, const takt_request_options *options,
                                        takt_hearing hearing, takt_request **out,
                                        takt_error *error);

/* takt_request_free(), which returns only when the engine has let go of the request. */
void takt_request_free_and_wait(takt_request *request);

#endif
