/* Whether recent values still look like those that a classifier was trained on. */
#ifndef TAKT_TASKS_DRIFT_H
#define TAKT_TASKS_DRIFT_H

#include "classic/classifier.h"

enum { TAKT_RECENT_VALUES = 512 };

typedef struct takt_recent {
    float values[TAKT_RECENT_VALUES];
    size_t added_count;
} takt_recent;

static inline void takt_recent_add(takt_recent *recent, float value) {
    recent->values[recent->added_count++ % TAKT_RECENT_VALUES] = value;
}

/* Sorts the recent values, so give it a copy. */
takt_drift takt_drift_between(takt_recent *recent, takt_sample_values trained);

#endif
