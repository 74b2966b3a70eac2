/* A file that remembers what the reference kernels made of a model, since they are slow. Like the
 * packed cache it is disposable: one that is stale or damaged is simply written again. */
#ifndef TAKT_FORMATS_KNOWN_ANSWER_H
#define TAKT_FORMATS_KNOWN_ANSWER_H

#include "base/error.h"

typedef struct takt_known_answer {
    uint64_t logits_hash;
    int64_t token;
} takt_known_answer;

/* False unless the file is there, whole, and for this key. */
bool takt_known_answer_read(const char *path, uint64_t key, takt_known_answer *answer);

takt_status takt_known_answer_write(const char *path, uint64_t key, takt_known_answer answer,
                                    takt_error *error);

#endif
