#include "speech/steering.h"

#include "kernels/scalar_math.h"

/* A second, as in training. */
enum { LATEST_FIRST_TIMESTAMP = 50 };

static void ban(float *logits, takt_token first, takt_token end) {
    for (takt_token token = first; token < end; token++)
        logits[token] = -INFINITY;
}

static void force(const takt_markers *markers, float *logits, takt_token token) {
    ban(logits, 0, token);
    ban(logits, token + 1, markers->vocabulary);
}

static takt_token likeliest_language(const takt_markers *markers, const float *logits) {
    takt_token best = markers->start + 1;
    for (takt_token token = best; token < markers->translate; token++)
        best = logits[token] > logits[best] ? token : best;
    return best;
}

/* The time is spread over many tokens, so they are weighed together against each of the others. */
static bool is_time_likeliest(const takt_markers *markers, takt_sampler *sampler,
                              const float *logits, takt_token earliest) {
    if (earliest >= markers->vocabulary)
        return false;
    const size_t count = (size_t)(markers->vocabulary - earliest);
    const size_t padded = takt_round_up(count, TAKT_SUM_LANES);
    memcpy(sampler->weights, logits + earliest, count * sizeof(float));
    ban(sampler->weights, (takt_token)count, (takt_token)padded);
    float largest = 0;
    const float sum = sampler->kernels->exponentiate(sampler->weights, padded, &largest);
    const float together = largest + (float)takt_log(sum);

    int is_matched = 0;
    for (takt_token token = 0; token <= markers->end; token++)
        is_matched |= logits[token] >= together;
    return !is_matched;
}

/* `said` starts with a timestamp. Each segment has one on either side, and none goes back. */
static void keep_time(const takt_markers *markers, takt_sampler *sampler, const takt_token *said,
                      size_t count, float *logits) {
    const takt_token first_timestamp = markers->first_timestamp;
    const bool is_after_time = said[count - 1] >= first_timestamp;
    if (is_after_time && (count == 1 || said[count - 2] >= first_timestamp)) {
        ban(logits, first_timestamp, markers->vocabulary);
        return;
    }

    size_t latest = count - 1;
    while (latest > 0 && said[latest] < first_timestamp)
        latest--;
    /* A segment may start as the last one ends, but it takes some time. */
    const takt_token earliest = said[latest] + !is_after_time;
    ban(logits, first_timestamp, earliest);
    if (is_after_time)
        ban(logits, 0, markers->end);
    if (is_time_likeliest(markers, sampler, logits, earliest))
        ban(logits, 0, first_timestamp);
}

static void suppress(const takt_steering *steering, float *logits) {
    const takt_markers *markers = &steering->markers;
    ban(logits, markers->end + 1, markers->first_timestamp);
    for (size_t i = 0; i < steering->suppressed_count; i++)
        if (steering->suppressed[i] >= 0 && steering->suppressed[i] < markers->end)
            logits[steering->suppressed[i]] = -INFINITY;
}

void takt_steer(void *user, takt_sampler *sampler, takt_history history, float *logits) {
    takt_steering *steering = user;
    const takt_markers *markers = &steering->markers;
    const size_t count = history.count - history.prompt_count;
    const size_t preamble = takt_preamble_tokens(markers);
    if (count == 0)
        steering->no_speech_probability =
            takt_expf(takt_logprobs(sampler, logits, markers->no_speech, NULL, 0));

    if (count > preamble) {
        suppress(steering, logits);
        keep_time(markers, sampler, history.tokens + history.prompt_count + preamble,
                  count - preamble, logits);
    } else if (count == preamble) {
        ban(logits, 0, markers->first_timestamp);
        ban(logits, markers->first_timestamp + LATEST_FIRST_TIMESTAMP + 1, markers->vocabulary);
    } else if (count == 1) {
        force(markers, logits, steering->task);
    } else {
        const bool is_given = steering->language != TAKT_NO_TOKEN;
        force(markers, logits, is_given ? steering->language : likeliest_language(markers, logits));
    }
}
