#ifndef TAKT_BENCH_TARGETS_ENGINE_H
#define TAKT_BENCH_TARGETS_ENGINE_H

#include "bench/targets/target.h"

typedef struct bench_engine {
    bench_target target;
    takt_runtime *runtime;
    takt_model *model;
    uint64_t seen;
} bench_engine;

/* Borrows a model that was loaded with these options. */
bench_engine bench_engine_of(takt_runtime *runtime, takt_model *model,
                             const takt_model_options *options);

#endif
