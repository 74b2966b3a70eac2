/* The budget, the threads, and the one engine thread that owns all sequence state. */
#ifndef TAKT_ENGINE_RUNTIME_H
#define TAKT_ENGINE_RUNTIME_H

#include "backend/gpu.h"
#include "base/os.h"

/* A time that counts as news when it comes, whatever any thread is doing then. */
typedef struct takt_alarm {
    struct takt_alarm *next;
    struct takt_alarm **link; /* What points to it. NULL while it is not set. */
    uint64_t at_ns;
} takt_alarm;

struct takt_runtime {
    takt_runtime_info info;
    size_t host_bytes;
    takt_budget budget; /* What the host and the runtime itself leave for models. */
    takt_budget own_budget;
    takt_arena arena;
    atomic_size_t references;

    const takt_kernels *kernels;
    takt_pool *pool;
    takt_gpu *gpu; /* Or NULL. */
    takt_budget gpu_budget;
    takt_path cache_folder; /* Empty if there is none. */
    uint64_t step_ns;       /* 0 if no bound was given. */
    bool locks_memory;
    const char *cpus; /* Or NULL. */
    takt_cpu_priority cpu_priority;
    uint64_t (*now_ns)(void);       /* The system's clock, or a simulation's. */
    _Atomic uint64_t busy_since_ns; /* The end of the last step or rest. 0 while it rests. */

    /* Guards the members below, and what a request shares with the engine thread. */
    takt_mutex mutex;
    takt_condition has_work;
    takt_condition step_ended;
    takt_condition has_news;
    uint64_t news_count;
    takt_model *models;
    takt_alarm *alarms;
    const takt_model *stepping;
    bool stopping;
    bool has_engine;
    takt_thread engine;
};

void takt_runtime_retain(takt_runtime *runtime);

/* ---- loop.c ---- */

takt_status takt_runtime_start_engine(takt_runtime *runtime, takt_error *error);
/* Returns once the engine thread has ended. Does nothing if there is none. */
void takt_runtime_stop_engine(takt_runtime *runtime);

void takt_runtime_add_model(takt_runtime *runtime, takt_model *model);
/* Returns once the engine thread has let go of the model. */
void takt_runtime_remove_model(takt_runtime *runtime, takt_model *model);

/* Under the mutex: plans the next step, and returns its model, or NULL if there is no work. The
 * models with the most urgent requests take turns. */
takt_model *takt_runtime_schedule(takt_runtime *runtime);

/* Under the mutex: tells the engine that there is work. */
void takt_runtime_rouse(takt_runtime *runtime);

/* ---- news.c ---- */

/* Under the mutex: ends every takt_runtime_wait(). */
void takt_runtime_announce(takt_runtime *runtime);

/* Sets, moves or with TAKT_NEVER removes an alarm. */
void takt_runtime_set_alarm(takt_runtime *runtime, takt_alarm *alarm, uint64_t at_ns);

/* ---- placement.c ---- */

typedef takt_status takt_placed_fn(void *argument, takt_error *error);

/* Makes the call on a thread with the runtime's CPUs and priority and the default floating-point
 * modes, and waits for it. Any thread that the call starts has those too. */
takt_status takt_runtime_call_placed(const takt_runtime *runtime, takt_placed_fn *call,
                                     void *argument, takt_error *error);

/* Starts such a thread. */
takt_status takt_runtime_start_thread(const takt_runtime *runtime, takt_thread *thread,
                                      void *(*run)(void *), void *argument, takt_error *error);

#endif
