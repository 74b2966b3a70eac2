#ifndef TAKT_BENCH_MODEL_HASH_H
#define TAKT_BENCH_MODEL_HASH_H

#include "base/error.h"

typedef struct bench_model_hash {
    char hex[65];
} bench_model_hash;

/* The SHA-256 of a model's weights, as sha256sum and model hubs give it. The parts of a split GGUF,
 * or a folder's weight files, are hashed as one, in the order of their names. */
takt_status bench_hash_model(bench_model_hash *hash, const char *path, takt_progress_fn progress,
                             void *progress_user, takt_error *error);

#endif
