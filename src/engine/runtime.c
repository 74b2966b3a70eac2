#include "engine/runtime.h"

#include "engine/line.h"
#include "engine/options.h"
#include "engine/scheduler.h"

enum {
    /* Our code and our dependencies' as far as they get paged in, a caller's stack at its deepest,
     * and what parsing small JSON files leaves in the heap. */
    CODE_BYTES = 3 * 1024 * 1024,
    STACK_BYTES = 64 * 1024,
    /* What a GPU's driver may come to take as it compiles and records, which takt cannot bound. */
    DRIVER_BYTES = 128 * 1024 * 1024,
};

void takt_runtime_options_init(takt_runtime_options *options, size_t struct_size) {
    const takt_runtime_options defaults = {0};
    takt_struct_write(options, struct_size, &defaults, sizeof defaults);
}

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

void takt_runtime_announce(takt_runtime *runtime) {
    runtime->news_count++;
    takt_condition_wake_all(&runtime->has_news);
}

void takt_runtime_wake(takt_runtime *runtime) {
    if (!runtime)
        return;
    takt_mutex_lock(&runtime->mutex);
    takt_runtime_announce(runtime);
    takt_mutex_unlock(&runtime->mutex);
}

void takt_runtime_set_alarm(takt_runtime *runtime, takt_alarm *alarm, uint64_t at_ns) {
    takt_mutex_lock(&runtime->mutex);
    if (alarm->link)
        *alarm->link = alarm->next;
    if (alarm->link && alarm->next)
        alarm->next->link = alarm->link;
    *alarm = (takt_alarm){0};
    if (at_ns != TAKT_NEVER) {
        *alarm = (takt_alarm){runtime->alarms, &runtime->alarms, at_ns};
        if (alarm->next)
            alarm->next->link = &alarm->next;
        runtime->alarms = alarm;
        takt_condition_wake_all(&runtime->has_news);
    }
    takt_mutex_unlock(&runtime->mutex);
}

/* Returns the time of the next one. */
static uint64_t ring_alarms(takt_runtime *runtime, uint64_t now_ns) {
    uint64_t next_ns = TAKT_NEVER;
    for (takt_alarm *alarm = runtime->alarms; alarm; alarm = alarm->next) {
        if (now_ns >= alarm->at_ns) {
            alarm->at_ns = TAKT_NEVER;
            takt_runtime_announce(runtime);
        }
        next_ns = takt_min(next_ns, alarm->at_ns);
    }
    return next_ns;
}

bool takt_runtime_wait(takt_runtime *runtime, uint64_t *seen, uint32_t timeout_ms) {
    if (!runtime || !seen)
        return false;
    takt_mutex_lock(&runtime->mutex);
    uint64_t now_ns = runtime->now_ns();
    const uint64_t timeout_ns = takt_time_after(now_ns, timeout_ms);
    for (;; now_ns = runtime->now_ns()) {
        uint64_t wake_ns = takt_min(timeout_ns, ring_alarms(runtime, now_ns));
        for (takt_model *model = runtime->models; model; model = model->next)
            wake_ns = takt_min(wake_ns, takt_line_keep_deadlines(model, now_ns));
        if (runtime->news_count != *seen || now_ns >= timeout_ns)
            break;
        takt_condition_wait_until(&runtime->has_news, &runtime->mutex, wake_ns);
    }
    const bool has_news = runtime->news_count != *seen;
    *seen = runtime->news_count;
    takt_mutex_unlock(&runtime->mutex);
    return has_news;
}

static takt_status set_cache_folder(takt_path *folder, const char *chosen, takt_error *error) {
    if (!chosen)
        chosen = takt_os_environment("TAKT_CACHE");
    if (chosen)
        return takt_path_format(folder, error, "%s", chosen);
    takt_path user_cache;
    if (!takt_path_user_cache(&user_cache))
        return TAKT_OK;
    return takt_path_format(folder, error, "%s/takt", user_cache.text);
}

takt_status takt_runtime_place_thread(const takt_runtime *runtime, takt_error *error) {
    return takt_thread_place(runtime->cpus, runtime->cpu_priority, error);
}

typedef struct thread_order {
    const takt_runtime *runtime;
    takt_thread *thread;
    void *(*run)(void *);
    void *argument;
    takt_error *error;
    takt_status status;
} thread_order;

static void *place_and_start(void *argument) {
    thread_order *order = argument;
    takt_float_modes_reset();
    order->status = takt_runtime_place_thread(order->runtime, order->error);
    if (order->status == TAKT_OK)
        order->status = takt_thread_start(order->thread, order->run, order->argument, order->error);
    return NULL;
}

/* Through a thread in between, so that a failure is the caller's to report. */
takt_status takt_runtime_start_thread(const takt_runtime *runtime, takt_thread *thread,
                                      void *(*run)(void *), void *argument, takt_error *error) {
    thread_order order = {runtime, thread, run, argument, error};
    takt_thread starter;
    TAKT_TRY(takt_thread_start(&starter, place_and_start, &order, error));
    takt_thread_join(starter);
    return order.status;
}

/* A driver's libraries may stay loaded after an earlier runtime, so the most ever seen counts. */
static size_t driver_bytes(size_t resident_before) {
    static atomic_size_t most_growth;
    const size_t growth = takt_max(takt_os_resident_bytes(), resident_before) - resident_before;
    if (growth > most_growth)
        most_growth = growth;
    return DRIVER_BYTES + takt_round_up(most_growth, 16 * TAKT_MIB);
}

static takt_status open_device(takt_runtime *runtime, const takt_runtime_options *options,
                               takt_error *error) {
    const char *device = options->device ? options->device : "cpu";
    const bool is_named = strncmp(device, "gpu:", 4) == 0 && device[4];
    if (strcmp(device, "cpu") == 0)
        return options->gpu_memory_bytes == 0
                   ? TAKT_OK
                   : takt_fail(error, TAKT_ERR_ARGUMENT,
                               "a budget for the GPU is given, but the device is the CPU");
    if (!is_named && strcmp(device, "gpu") != 0)
        return takt_fail(error, TAKT_ERR_ARGUMENT,
                         "the device must be cpu, gpu or gpu:NAME, not \"%.60s\"", device);

    const size_t bytes_before = takt_os_resident_bytes();
    TAKT_TRY(takt_vulkan.open(is_named ? device + 4 : "", &runtime->gpu, error));
    runtime->info.runtime_bytes += driver_bytes(bytes_before);

    const takt_gpu_info *gpu = &runtime->gpu->info;
    runtime->info.gpu = gpu->name;
    runtime->info.gpu_memory_bytes = runtime->gpu_budget.limit_bytes =
        takt_min(options->gpu_memory_bytes ? options->gpu_memory_bytes : SIZE_MAX, gpu->free_bytes);
    return TAKT_OK;
}

static takt_status start_here(takt_runtime *runtime, const takt_runtime_options *options,
                              takt_error *error) {
    TAKT_TRY(takt_check_range("threads", options->threads, 0, TAKT_MAX_THREADS, error));
    TAKT_TRY(takt_kernels_choose(options->isa, &runtime->kernels, error));
    TAKT_TRY(set_cache_folder(&runtime->cache_folder, options->cache_folder, error));
    runtime->cpu_priority = options->cpu_priority;
    if (options->cpus)
        runtime->cpus = takt_arena_copy(&runtime->arena, takt_text_of(options->cpus));
    if (options->cpus && !runtime->cpus)
        return takt_fail_memory(error, "the list of CPUs");
    TAKT_TRY(takt_runtime_place_thread(runtime, error));
    runtime->step_ns = options->step_ms * TAKT_NS_PER_MS;
    runtime->locks_memory = options->lock_memory;

    const size_t threads =
        options->threads ? options->threads : takt_min(takt_os_core_count(), TAKT_MAX_THREADS);
    const size_t memory = options->memory_bytes ? options->memory_bytes : takt_os_available_bytes();
    runtime->info = (takt_runtime_info){runtime->kernels->name, (uint32_t)threads, memory};
    runtime->info.cache_folder = runtime->cache_folder.text;
    runtime->host_bytes = takt_min(options->host_bytes, SIZE_MAX / 4);
    runtime->info.runtime_bytes = CODE_BYTES + threads * STACK_BYTES;
    TAKT_TRY(open_device(runtime, options, error));
    /* A budget too small even for this is refused by the plan, which can say what is needed. */
    runtime->budget.limit_bytes =
        memory - takt_min(memory, runtime->host_bytes + runtime->info.runtime_bytes);

    TAKT_TRY(takt_pool_create(threads, &runtime->arena, &runtime->pool, error));
    TAKT_TRY(takt_thread_start(&runtime->engine, run_engine, runtime, error));
    runtime->has_engine = true;
    return TAKT_OK;
}

typedef struct start_job {
    takt_runtime *runtime;
    const takt_runtime_options *options;
    takt_error *error;
    takt_status status;
} start_job;

static void *run_start_job(void *argument) {
    start_job *job = argument;
    /* A software driver's threads start here too, and do not set their own. */
    takt_float_modes_reset();
    job->status = start_here(job->runtime, job->options, job->error);
    return NULL;
}

/* On a thread of its own, whose CPUs and priority ours inherit while the caller's keeps its own. */
static takt_status start(takt_runtime *runtime, const takt_runtime_options *options,
                         takt_error *error) {
    start_job job = {runtime, options, error};
    takt_thread starter;
    TAKT_TRY(takt_thread_start(&starter, run_start_job, &job, error));
    takt_thread_join(starter);
    return job.status;
}

takt_status takt_runtime_create(const takt_runtime_options *options, takt_runtime **out,
                                takt_error *error) {
    TAKT_REQUIRE(out, error);
    *out = NULL;
    takt_runtime_options known = {0};
    TAKT_TRY(takt_struct_read(&known, sizeof known, options, "takt_runtime_options", error));

    takt_runtime *runtime = takt_os_pages_take(sizeof *runtime);
    if (!runtime)
        return takt_fail(error, TAKT_ERR_SYSTEM, "the system refused memory for a runtime");
    runtime->own_budget.limit_bytes = CODE_BYTES;
    runtime->arena.budget = &runtime->own_budget;
    runtime->references = 1;
    runtime->now_ns = takt_os_now_ns;
    takt_mutex_init(&runtime->mutex);
    takt_condition_init(&runtime->has_work);
    takt_condition_init(&runtime->step_ended);
    takt_condition_init(&runtime->has_news);

    const takt_status status = start(runtime, &known, error);
    if (status == TAKT_OK)
        *out = runtime;
    else
        takt_runtime_free(runtime);
    return status;
}

void takt_runtime_retain(takt_runtime *runtime) {
    atomic_fetch_add(&runtime->references, 1);
}

void takt_runtime_free(takt_runtime *runtime) {
    if (!runtime || atomic_fetch_sub(&runtime->references, 1) > 1)
        return;
    takt_mutex_lock(&runtime->mutex);
    runtime->stopping = true;
    takt_condition_wake_all(&runtime->has_work);
    takt_mutex_unlock(&runtime->mutex);
    if (runtime->has_engine)
        takt_thread_join(runtime->engine);

    takt_pool_destroy(runtime->pool);
    if (runtime->gpu)
        takt_vulkan.close(runtime->gpu);
    takt_condition_destroy(&runtime->has_news);
    takt_condition_destroy(&runtime->step_ended);
    takt_condition_destroy(&runtime->has_work);
    takt_mutex_destroy(&runtime->mutex);
    takt_arena_release(&runtime->arena);
    takt_os_pages_free(runtime, sizeof *runtime);
}

const takt_runtime_info *takt_runtime_get_info(const takt_runtime *runtime) {
    return runtime ? &runtime->info : NULL;
}

takt_status takt_runtime_device_status(const takt_runtime *runtime, takt_error *error) {
    TAKT_REQUIRE(runtime, error);
    return runtime->gpu && runtime->gpu->is_lost ? takt_fail_lost(error, runtime->gpu) : TAKT_OK;
}

void takt_gpu_info_init(takt_gpu_info *info, size_t struct_size) {
    const takt_gpu_info empty = {0};
    takt_struct_write(info, struct_size, &empty, sizeof empty);
}

takt_status takt_gpu_describe(uint32_t index, takt_gpu_info *info, takt_error *error) {
    TAKT_REQUIRE(info, error);
    takt_gpu_info known = {0};
    TAKT_TRY(takt_struct_read(&known, sizeof known, info, "takt_gpu_info", error));
    TAKT_TRY(takt_vulkan.describe(index, &known, error));
    takt_struct_write(info, info->struct_size, &known, sizeof known);
    return TAKT_OK;
}
