/* What the model made of a window in one attempt: whether to trust it, and its segments. */
#ifndef TAKT_SPEECH_ATTEMPT_H
#define TAKT_SPEECH_ATTEMPT_H

#include "speech/markers.h"

typedef struct takt_attempt {
    takt_token *tokens; /* From the first timestamp on, without the end marker. */
    size_t count;
    takt_token language;
    double logprob_sum; /* With the end marker's. */
    float no_speech_probability;
    float temperature;
} takt_attempt;

float takt_attempt_mean_logprob(const takt_attempt *attempt);

/* True if its text ends in the same tokens over and over, whatever timestamps are among them. */
bool takt_attempt_loops(const takt_attempt *attempt, const takt_markers *markers);

/* The model doubted that there was speech, and what it then said is unlikely. */
bool takt_attempt_is_of_no_speech(const takt_attempt *attempt);

/* The higher, the better. From 0 up there is no need to try again. */
float takt_attempt_merit(const takt_attempt *attempt, const takt_markers *markers);

/* A segment's tokens, timestamps included, and its time in the window. */
typedef struct takt_span {
    size_t first;
    size_t end;
    size_t start_frame;
    size_t end_frame;
} takt_span;

/* Moves a span, which starts zeroed, to the next segment. False after the last. */
bool takt_attempt_next_span(const takt_attempt *attempt, const takt_markers *markers,
                            takt_span *span);

/* Where the next window starts, given the last span: at a segment that this one's end cut short, or
 * else at TAKT_MAX_WINDOW_FRAMES. Never at 0. */
size_t takt_attempt_resume_frame(const takt_attempt *attempt, takt_span last);

#endif
