/* What one rung made of a text. */
#ifndef TAKT_TASKS_FINDING_H
#define TAKT_TASKS_FINDING_H

#include "base/error.h"

typedef struct takt_finding {
    bool has_answer;
    size_t label;
    const char *fields; /* Borrowed. */
    float confidence;
    takt_error note; /* What the answer rests on, or why there is none. May be empty. */
} takt_finding;

#define takt_finding_note(finding, ...) takt_error_set(&(finding)->note, TAKT_OK, __VA_ARGS__)

#endif
