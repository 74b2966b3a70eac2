#include "engine/runtime.h"

#include "engine/options.h"

enum {
    /* Our code and our dependencies' as far as they get paged in, a caller's stack at its deepest,
     * and what parsing small JSON files leaves in the heap. */
    CODE_BYTES = 3 * 1024 * 1024,
    STACK_BYTES = 64 * 1024,
    /* What a GPU's driver may come to take as it compiles and records, which takt cannot bound. */
    DRIVER_BYTES = 128 * 1024 * 1024,
};

const char *takt_version(void) {
    return TAKT_VERSION;
}

void takt_runtime_options_init(takt_runtime_options *options, size_t struct_size) {
    const takt_runtime_options defaults = {0};
    takt_struct_write(options, struct_size, &defaults, sizeof defaults);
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

typedef struct start_job {
    takt_runtime *runtime;
    const takt_runtime_options *options;
} start_job;

/* On a placed thread, so that it counts the runtime's cores, and so that the pool's threads, the
 * engine's and a software driver's all take after it. */
static takt_status start_threads(void *argument, takt_error *error) {
    const start_job *job = argument;
    takt_runtime *runtime = job->runtime;
    const takt_runtime_options *options = job->options;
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
    return takt_runtime_start_engine(runtime, error);
}

static takt_status start(takt_runtime *runtime, const takt_runtime_options *options,
                         takt_error *error) {
    TAKT_TRY(takt_check_range("threads", options->threads, 0, TAKT_MAX_THREADS, error));
    TAKT_TRY(takt_kernels_choose(options->isa, &runtime->kernels, error));
    TAKT_TRY(set_cache_folder(&runtime->cache_folder, options->cache_folder, error));
    runtime->cpu_priority = options->cpu_priority;
    if (options->cpus)
        runtime->cpus = takt_arena_copy(&runtime->arena, takt_text_of(options->cpus));
    if (options->cpus && !runtime->cpus)
        return takt_fail_memory(error, "the list of CPUs");
    runtime->step_ns = options->step_ms * TAKT_NS_PER_MS;
    runtime->locks_memory = options->lock_memory;
    return takt_runtime_call_placed(runtime, start_threads, &(start_job){runtime, options}, error);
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
    takt_runtime_stop_engine(runtime);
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
