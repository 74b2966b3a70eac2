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

#endif
