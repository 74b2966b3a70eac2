/* The most that a device can read and multiply. */
#include "backend/vulkan/model.h"

enum { PASSES = 3, READ_GROUPS = 4096, LEAST_GROUPS = 16, MOST_GROUPS = 65535 };

/* Far longer than the trip to the device and back. */
static const double long_enough_ns = 20e6;

static void add_job(takt_gpu_model *model, gpu_address bytes, size_t size, size_t groups) {
    const struct gpu_rates p = {bytes, model->host.address + model->places.fetched,
                                (uint32_t)(size / 16)};
    takt_vk_dispatch(&model->recorder, (takt_vk_job){&takt_vk_rates_shader, {groups}}, &p,
                     sizeof p);
}

/* Ends the recording at hand, and gives the time of its best run. */
static takt_status time_recording(takt_gpu_model *model, double *least_ns, takt_error *error) {
    VkCommandBuffer commands;
    TAKT_TRY(takt_vk_end(&model->recorder, &commands, error));
    takt_status status = TAKT_OK;
    uint64_t best_ns = UINT64_MAX;
    for (size_t pass = 0; pass < PASSES && status == TAKT_OK; pass++) {
        const uint64_t start_ns = takt_os_now_ns();
        status = takt_vk_run(model, &model->steps, commands, error);
        best_ns = takt_min(best_ns, takt_os_now_ns() - start_ns);
    }
    model->device->vk.FreeCommandBuffers(model->device->handle, model->recorder.pool, 1, &commands);
    *least_ns = (double)takt_max(best_ns, 1);
    return status;
}

static takt_status measure_reading(takt_gpu_model *model, const uint8_t *start, size_t bytes,
                                   takt_rates *rates, takt_error *error) {
    takt_vk_begin(&model->recorder);
    for (const takt_vk_buffer *twin = model->twins; twin < model->twins + model->twin_count;
         twin++) {
        const uintptr_t first = takt_max((uintptr_t)twin->twin_of, (uintptr_t)start);
        const uintptr_t end =
            takt_min((uintptr_t)twin->twin_of + twin->bytes, (uintptr_t)start + bytes);
        if (first < end)
            add_job(model, twin->address + (first - (uintptr_t)twin->twin_of), end - first,
                    READ_GROUPS);
    }
    double ns = 0;
    TAKT_TRY(time_recording(model, &ns, error));
    rates->read_bytes_per_second = 1e9 * (double)bytes / ns;
    return TAKT_OK;
}

takt_status takt_vk_measure(takt_step *step, const uint8_t *start, size_t bytes, takt_rates *rates,
                            takt_error *error) {
    takt_gpu_model *model = step->gpu;
    TAKT_TRY(measure_reading(model, start, bytes, rates, error));
    double ns = 0;
    for (size_t groups = LEAST_GROUPS; groups <= MOST_GROUPS && ns < long_enough_ns; groups *= 2) {
        takt_vk_begin(&model->recorder);
        add_job(model, model->own.address, 0, groups);
        TAKT_TRY(time_recording(model, &ns, error));
        rates->multiply_adds_per_second =
            1e9 * (double)(groups * GPU_THREADS * GPU_FLAT_OUT_DOTS * 4) / ns;
    }
    return TAKT_OK;
}
