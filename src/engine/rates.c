/* The two limits that a step's speed is held against. */
#include "engine/model.h"
#include "engine/options.h"

enum {
    PASSES = 3,
    /* Not a power of two, which would put the streams in the same sets of the caches. */
    READ_ITEM_BYTES = 251 * TAKT_OS_PAGE_BYTES,
    MULTIPLY_ITEM = 16 * 1024 * 1024,
    MULTIPLY_ITEMS_PER_THREAD = 32,
};

/* A small model is read in whole pages, and a large one in whole items. */
static size_t read_item_bytes(const takt_model *model) {
    const size_t page_bytes = model->plan.weight_bytes / TAKT_OS_PAGE_BYTES * TAKT_OS_PAGE_BYTES;
    return takt_min(READ_ITEM_BYTES, page_bytes);
}

static void read_item(const void *job, size_t item, size_t thread) {
    (void)thread;
    const takt_model *model = job;
    const size_t bytes = read_item_bytes(model);
    model->runtime->kernels->read_through(model->packed.weights + item * bytes, bytes);
}

static void multiply_item(const void *job, size_t item, size_t thread) {
    (void)item;
    (void)thread;
    const takt_model *model = job;
    model->runtime->kernels->multiply_flat_out(model->packed.weights, MULTIPLY_ITEM);
}

/* The best pass, since whatever disturbs a pass can only slow it. */
static double items_per_second(const takt_model *model, size_t items, takt_pool_task task) {
    uint64_t least_ns = UINT64_MAX;
    for (size_t pass = 0; pass < PASSES; pass++) {
        const uint64_t start_ns = takt_os_now_ns();
        takt_pool_run(model->runtime->pool, items, task, model);
        least_ns = takt_min(least_ns, takt_os_now_ns() - start_ns);
    }
    return 1e9 * (double)items / (double)takt_max(least_ns, 1);
}

static takt_rates measure(const takt_model *model) {
    takt_pool_unpark(model->runtime->pool);
    const size_t item_bytes = read_item_bytes(model);
    const size_t read_items = model->plan.weight_bytes / takt_max(item_bytes, 1);
    const size_t multiply_items = (size_t)MULTIPLY_ITEMS_PER_THREAD * model->runtime->info.threads;
    return (takt_rates){
        .read_bytes_per_second =
            (double)item_bytes * items_per_second(model, read_items, read_item),
        .multiply_adds_per_second =
            (double)MULTIPLY_ITEM * items_per_second(model, multiply_items, multiply_item),
    };
}

void takt_rates_init(takt_rates *rates, size_t struct_size) {
    const takt_rates empty = {0};
    takt_struct_write(rates, struct_size, &empty, sizeof empty);
}

takt_status takt_model_measure_rates(takt_model *model, takt_rates *rates, takt_error *error) {
    TAKT_REQUIRE(model, error);
    TAKT_REQUIRE(rates, error);
    takt_rates known = {0};
    TAKT_TRY(takt_struct_read(&known, sizeof known, rates, "takt_rates", error));

    /* The engine thread needs the mutex to start a step, so the pool is ours while we hold it. */
    takt_runtime *runtime = model->runtime;
    takt_mutex_lock(&runtime->mutex);
    while (runtime->stepping && runtime->stepping->line_count == 0)
        takt_condition_wait(&runtime->step_ended, &runtime->mutex);
    const bool is_idle = !runtime->stepping;
    takt_status status = TAKT_OK;
    if (is_idle && model->step.gpu)
        status = takt_vulkan.measure(&model->step, model->packed.weights,
                                     model->packed.weight_bytes, &known, error);
    else if (is_idle)
        known = measure(model);
    takt_mutex_unlock(&runtime->mutex);
    if (!is_idle)
        return takt_fail(error, TAKT_ERR_BUSY, "rates cannot be measured while a request runs");
    TAKT_TRY(status);
    takt_struct_write(rates, rates->struct_size, &known, sizeof known);
    return TAKT_OK;
}
