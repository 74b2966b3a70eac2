/* The engine thread, and the models whose steps it takes in turn. */
#include "engine/line.h"
#include "engine/scheduler.h"

static void append_model(takt_runtime *runtime, takt_model *model) {
    takt_model **link = &runtime->models;
    while (*link)
        link = &(*link)->next;
    *link = model;
    model->next = NULL;
}

static void unlink_model(takt_runtime *runtime, const takt_model *model) {
    takt_model **link = &runtime->models;
    while (*link != model)
        link = &(*link)->next;
    *link = model->next;
}

static takt_model *schedule_any_from(takt_runtime *runtime, int32_t least_priority) {
    takt_model *model = runtime->models;
    while (model && !(takt_line_ranks_with(model, least_priority) && takt_schedule_step(model)))
        model = model->next;
    return model;
}

/* The one that is chosen goes to the back of the line. */
takt_model *takt_runtime_schedule(takt_runtime *runtime) {
    int32_t highest = INT32_MIN;
    for (const takt_model *model = runtime->models; model; model = model->next)
        highest = takt_line_highest_priority(model, highest);
    takt_model *model = schedule_any_from(runtime, highest);
    if (!model)
        model = schedule_any_from(runtime, INT32_MIN);
    if (model) {
        unlink_model(runtime, model);
        append_model(runtime, model);
    }
    return model;
}

static void *run_engine(void *argument) {
    takt_runtime *runtime = argument;
    /* A thread inherits its creator's rounding and flush-to-zero modes. */
    takt_float_modes_reset();

    takt_mutex_lock(&runtime->mutex);
    while (!runtime->stopping) {
        takt_model *model = takt_runtime_schedule(runtime);
        runtime->busy_since_ns = model ? takt_os_now_ns() : 0;
        if (!model) {
            takt_condition_wait(&runtime->has_work, &runtime->mutex);
            continue;
        }
        runtime->stepping = model;
        takt_mutex_unlock(&runtime->mutex);
        takt_prepare_step(model);
        takt_run_step(model);
        takt_mutex_lock(&runtime->mutex);
        takt_publish_step(model);
        runtime->stepping = NULL;
        takt_condition_wake_all(&runtime->step_ended);
    }
    takt_mutex_unlock(&runtime->mutex);
    return NULL;
}

takt_status takt_runtime_start_engine(takt_runtime *runtime, takt_error *error) {
    TAKT_TRY(takt_thread_start(&runtime->engine, run_engine, runtime, error));
    runtime->has_engine = true;
    return TAKT_OK;
}

void takt_runtime_stop_engine(takt_runtime *runtime) {
    if (!runtime->has_engine)
        return;
    takt_mutex_lock(&runtime->mutex);
    runtime->stopping = true;
    takt_condition_wake_all(&runtime->has_work);
    takt_mutex_unlock(&runtime->mutex);
    takt_thread_join(runtime->engine);
    runtime->has_engine = false;
}

void takt_runtime_rouse(takt_runtime *runtime) {
    if (runtime->busy_since_ns == 0)
        runtime->busy_since_ns = takt_os_now_ns();
    takt_condition_wake_all(&runtime->has_work);
}

uint32_t takt_runtime_stalled_ms(const takt_runtime *runtime) {
    const uint64_t since_ns = runtime ? runtime->busy_since_ns : 0;
    if (since_ns == 0)
        return 0;
    return (uint32_t)takt_min((takt_os_now_ns() - since_ns) / TAKT_NS_PER_MS, UINT32_MAX);
}

void takt_runtime_add_model(takt_runtime *runtime, takt_model *model) {
    takt_mutex_lock(&runtime->mutex);
    append_model(runtime, model);
    takt_mutex_unlock(&runtime->mutex);
}

void takt_runtime_remove_model(takt_runtime *runtime, takt_model *model) {
    takt_mutex_lock(&runtime->mutex);
    unlink_model(runtime, model);
    while (runtime->stepping == model)
        takt_condition_wait(&runtime->step_ended, &runtime->mutex);
    takt_mutex_unlock(&runtime->mutex);
}
