#include "speech/attempt.h"

#include "speech/bounds.h"

/* People repeat themselves too, but seldom so often and for so long. */
enum { LOOP_ROUNDS = 4, LOOP_TOKENS = 32 };

/* Whisper's own thresholds. */
#define LEAST_MEAN_LOGPROB (-1.0F)
#define MOST_NO_SPEECH     0.6F

/* What it makes up for a knock is a stock phrase, and somewhat likelier than that. */
enum { PHRASE_TOKENS = 12 };
#define LEAST_PHRASE_LOGPROB (-0.7F)

float takt_attempt_mean_logprob(const takt_attempt *attempt) {
    return (float)(attempt->logprob_sum / (double)(attempt->count + 1));
}

/* Steps back to a token of text. False if there is none. */
static bool step_back(const takt_attempt *attempt, const takt_markers *markers, size_t *at) {
    while (*at > 0)
        if (attempt->tokens[--*at] < markers->end)
            return true;
    return false;
}

bool takt_attempt_loops(const takt_attempt *attempt, const takt_markers *markers) {
    size_t round_start = attempt->count;
    for (size_t period = 1; step_back(attempt, markers, &round_start); period++) {
        size_t later = attempt->count;
        size_t earlier = round_start;
        size_t length = period;
        while (step_back(attempt, markers, &earlier) && step_back(attempt, markers, &later) &&
               attempt->tokens[earlier] == attempt->tokens[later])
            length++;
        if (length >= takt_max(LOOP_TOKENS, LOOP_ROUNDS * period))
            return true;
    }
    return false;
}

bool takt_attempt_is_of_no_speech(const takt_attempt *attempt) {
    const float least = attempt->count <= PHRASE_TOKENS ? LEAST_PHRASE_LOGPROB : LEAST_MEAN_LOGPROB;
    return attempt->no_speech_probability > MOST_NO_SPEECH &&
           takt_attempt_mean_logprob(attempt) < least;
}

float takt_attempt_merit(const takt_attempt *attempt, const takt_markers *markers) {
    const float merit = takt_attempt_mean_logprob(attempt) - LEAST_MEAN_LOGPROB;
    /* A loop is never good enough, but it may be what was said, and so it can beat gibberish. */
    return takt_attempt_loops(attempt, markers) ? merit + LEAST_MEAN_LOGPROB - 0.01F : merit;
}

static size_t frame_of(const takt_markers *markers, takt_token timestamp) {
    return (size_t)(timestamp - markers->first_timestamp) * TAKT_TIMESTAMP_FRAMES;
}

bool takt_attempt_next_span(const takt_attempt *attempt, const takt_markers *markers,
                            takt_span *span) {
    const size_t first = span->end;
    if (first >= attempt->count)
        return false;
    size_t last = first + 1;
    while (last < attempt->count && attempt->tokens[last] < markers->first_timestamp)
        last++;
    /* One with no end is left for the next window, unless it is all that there is. */
    const bool has_end = last < attempt->count;
    if (!has_end && first > 0)
        return false;
    *span = (takt_span){
        .first = first,
        .end = has_end ? last + 1 : last,
        .start_frame = frame_of(markers, attempt->tokens[first]),
        .end_frame = has_end ? frame_of(markers, attempt->tokens[last]) : TAKT_MAX_WINDOW_FRAMES,
    };
    return true;
}

size_t takt_attempt_resume_frame(const takt_attempt *attempt, takt_span last) {
    return last.end < attempt->count ? last.end_frame : TAKT_MAX_WINDOW_FRAMES;
}
