/* The rungs that take microseconds, and so run on the thread that submits a job. Their scratch is
 * shared, so all of this but opening and closing runs under `mutex`. */
#ifndef TAKT_TASKS_FAST_RUNGS_H
#define TAKT_TASKS_FAST_RUNGS_H

#include "base/os.h"
#include "tasks/drift.h"
#include "tasks/rules.h"

typedef struct takt_fast_rungs {
    takt_mutex mutex;
    takt_rules *rules;           /* Or NULL. */
    takt_classifier *classifier; /* Or NULL. */
    size_t *labels;              /* The task's, by the classifier's. */
    void *scratch;
    takt_recent lengths;
    takt_recent confidences;
} takt_fast_rungs;

/* Once `classifier` is loaded: refuses one that has a label that the task lacks. */
takt_status takt_classifier_rung_open(takt_fast_rungs *fast, const takt_spec *spec,
                                      size_t text_bytes, takt_arena *arena, takt_error *error);

/* Also adds the text to those that are tested for drift. */
void takt_classifier_rung_apply(takt_fast_rungs *fast, takt_text text, takt_finding *finding);

#endif
