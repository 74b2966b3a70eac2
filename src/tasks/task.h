/* A loaded task, and the places of its jobs. */
#ifndef TAKT_TASKS_TASK_H
#define TAKT_TASKS_TASK_H

#include "engine/runtime.h"
#include "tasks/fast_rungs.h"
#include "tasks/prompt.h"

enum { TAKT_WHY_BYTES = 1536 };

typedef enum takt_job_state { TAKT_JOB_FREE, TAKT_JOB_CLIMBING, TAKT_JOB_DONE } takt_job_state;

/* Under its task's mutex. A slow rung works on a copy of the text and names the job by a ticket, so
 * one that is stuck keeps no job from its verdict and no place from its next job. */
struct takt_job {
    takt_task *task;
    takt_job_state state;
    uint64_t serial;
    takt_job_options options; /* Its text is in `text_room`. */
    char *text_room;
    uint64_t submitted_ns;
    uint64_t deadline_ns;

    takt_rung rung; /* The last that it has reached. */
    bool is_taken;  /* That rung has begun on it. */
    uint64_t rung_ends_ns;
    bool has_alarm;
    takt_alarm alarm;

    takt_verdict verdict; /* The best so far. */
    takt_fields *fields;  /* NULL with labels. */
    char why[TAKT_WHY_BYTES];
};

struct takt_task {
    takt_runtime *runtime;
    atomic_size_t references;
    takt_arena arena;
    size_t reserved_bytes; /* Beside the arena's. */
    takt_spec spec;
    takt_prompt prompt;
    takt_task_info info;

    takt_fast_rungs fast;
    takt_budget offer_budget;      /* For parsing offered fields, under the fast rungs' mutex. */
    struct takt_onnx_rung *onnx;   /* Or NULL. */
    struct takt_model_rung *model; /* Or NULL. */

    /* Guards the members below. It is taken after a rung's own mutex, and before the runtime's. */
    takt_mutex mutex;
    takt_condition changed;
    takt_job *jobs;
    size_t job_count;
    uint64_t serials;
    takt_task_stats stats;
    bool has_model;
    bool is_stopping;
};

static inline bool takt_task_uses(const takt_task *task, takt_rung rung) {
    return task->info.rungs >> rung & 1;
}

#endif
