/* Threads that have the runtime's CPUs and priority, while the caller's keeps its own. */
#include "engine/runtime.h"

typedef struct placed_call {
    const takt_runtime *runtime;
    takt_placed_fn *call;
    void *argument;
    takt_error *error;
    takt_status status;
} placed_call;

static void *place_and_call(void *argument) {
    placed_call *job = argument;
    takt_float_modes_reset();
    job->status = takt_thread_place(job->runtime->cpus, job->runtime->cpu_priority, job->error);
    if (job->status == TAKT_OK)
        job->status = job->call(job->argument, job->error);
    return NULL;
}

takt_status takt_runtime_call_placed(const takt_runtime *runtime, takt_placed_fn *call,
                                     void *argument, takt_error *error) {
    placed_call job = {runtime, call, argument, error};
    takt_thread thread;
    TAKT_TRY(takt_thread_start(&thread, place_and_call, &job, error));
    takt_thread_join(thread);
    return job.status;
}

typedef struct thread_order {
    takt_thread *thread;
    void *(*run)(void *);
    void *argument;
} thread_order;

static takt_status start_thread(void *argument, takt_error *error) {
    const thread_order *order = argument;
    return takt_thread_start(order->thread, order->run, order->argument, error);
}

/* Through a thread in between, so that a failure to place it is the caller's to report. */
takt_status takt_runtime_start_thread(const takt_runtime *runtime, takt_thread *thread,
                                      void *(*run)(void *), void *argument, takt_error *error) {
    thread_order order = {thread, run, argument};
    return takt_runtime_call_placed(runtime, start_thread, &order, error);
}
