/* A task's answer in a chat completion, and how sure the endpoint's model was of it. */
#ifndef TAKT_REMOTE_ANSWER_H
#define TAKT_REMOTE_ANSWER_H

#include <jansson.h>

#include "base/memory.h"

typedef struct remote_answer {
    takt_text text;   /* In the completion or the arena. */
    float confidence; /* NaN without logprobs that spell the answer. */
} remote_answer;

bool remote_find_answer(const json_t *completion, bool is_label, takt_arena *arena,
                        remote_answer *answer);

#endif
