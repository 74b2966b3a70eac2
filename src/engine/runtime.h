/* The budget, the threads, and the one engine thread that owns all sequence state. */
#ifndef TAKT_ENGINE_RUNTIME_H
#define TAKT_ENGINE_RUNTIME_H

#include "base/os.h"
#include "base/pool.h"
#include "kernels/kernels.h"

struct takt_runtime {
    takt_runtime_info info;
    size_t host_bytes;
    size_t own_bytes;   /* Code, stacks and this struct. */
    takt_budget budget; /* What those two leave for models. */
    takt_budget own_budget;
    takt_arena arena;
    atomic_size_t references;

    const takt_kernels *kernels;
    takt_pool *pool;
    takt_path cache_folder; /* Empty if there is none. */
    uint64_t step_ns;       /* 0 if no bound was given. */
    bool locks_memory;
    uint64_t (*now_ns)(void); /* The system's clock, or a simulation's. */

    /* Guards the members below, and what a request shares with the engine thread. */
    takt_mutex mutex;
    takt_condition has_work;
    takt_condition step_ended;
    takt_condition has_news;
    uint64_t news_count;
    takt_model *models;
    const takt_model *stepping;
    bool stopping;
    bool has_engine;
    takt_thread engine;
};

void takt_runtime_retain(takt_runtime *runtime);

/* Under the mutex: ends every takt_runtime_wait(). */
void takt_runtime_announce(takt_runtime *runtime);

void takt_runtime_add_model(takt_runtime *runtime, takt_model *model);
/* Returns once the engine thread has let go of the model. */
void takt_runtime_remove_model(takt_runtime *runtime, takt_model *model);

#endif
