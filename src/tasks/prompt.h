/* What a language model is told of a task, before each text. */
#ifndef TAKT_TASKS_PROMPT_H
#define TAKT_TASKS_PROMPT_H

#include "tasks/spec.h"

typedef struct takt_prompt {
    takt_message *messages;
    size_t count;
    size_t bytes; /* Of their contents. */
} takt_prompt;

/* False if the arena is full. */
bool takt_prompt_build(takt_prompt *prompt, const takt_spec *spec, takt_arena *arena);

#endif
