/* Gives a step to a device, and takes it back. */
#include "backend/vulkan/model.h"

#include "kernels/scalar_math.h"

enum {
    COPY_GROUPS = 256,
    /* A driver may round each buffer up to this. */
    BUFFER_GRAIN_BYTES = 64 * 1024,
    /* Two buffers that follow each other hold more than the usual size between them. */
    LEAST_MEAN_BUFFER_BYTES = 512 * 1024 * 1024,
    /* The pages with the states, the vectors, the weights, and the backend's own. */
    KINDS_OF_BUFFER = 4,
};

static takt_gpu_needs needs(const takt_step *step, takt_gpu_limits limits, size_t twin_bytes) {
    const takt_vk_places places = takt_vk_places_of(step, limits);
    const size_t buffers = KINDS_OF_BUFFER + twin_bytes / LEAST_MEAN_BUFFER_BYTES;
    return (takt_gpu_needs){places.device_bytes + buffers * BUFFER_GRAIN_BYTES,
                            places.host_bytes + BUFFER_GRAIN_BYTES + sizeof(takt_gpu_model)};
}

static takt_status open_channel(takt_gpu_model *model, takt_vk_channel *channel, size_t index,
                                takt_error *error) {
    const takt_vk_device *device = model->device;
    const VkFenceCreateInfo wanted = {VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    TAKT_TRY(
        takt_vk_check(device->vk.CreateFence(device->handle, &wanted, NULL, &channel->fence.handle),
                      "prepare the GPU", error));
    channel->order = model->places.orders + index * TAKT_CACHE_LINE_BYTES;
    takt_vk_begin(&model->recorder);
    takt_vk_record_copy(model, channel, COPY_GROUPS);
    return takt_vk_end(&model->recorder, &channel->copy, error);
}

static takt_status open_timestamps(takt_gpu_model *model, size_t layers, takt_error *error) {
    const takt_vk_device *device = model->device;
    const VkQueryPoolCreateInfo wanted = {VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                          .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                          .queryCount = (uint32_t)(2 * layers)};
    return takt_vk_check(
        device->vk.CreateQueryPool(device->handle, &wanted, NULL, &model->timestamps),
        "prepare the GPU", error);
}

/* Vulkan has no way to ask either, but a device must treat every such operation alike. */
static takt_status learn_arithmetic(takt_gpu_model *model, const takt_kernels *kernels,
                                    takt_error *error) {
    const float nearly_one = 1 + 0x1p-12F;
    const uint32_t smallest_half = 1;
    float *values = (float *)(model->host.mapped + model->places.piece);
    values[0] = values[1] = nearly_one;
    values[2] = -nearly_one * nearly_one;
    values[3] = takt_float_of_bits(smallest_half);

    const gpu_address questions = model->host.address + model->places.piece;
    VkCommandBuffer commands;
    takt_vk_begin(&model->recorder);
    takt_vk_dispatch(&model->recorder, (takt_vk_job){&takt_vk_traits_shader}, &questions,
                     sizeof questions);
    TAKT_TRY(takt_vk_end(&model->recorder, &commands, error));
    TAKT_TRY(takt_vk_run(model, &model->side, commands, error));
    model->recorder.arithmetic = (takt_vk_constants){
        .fuses = takt_isa_of(kernels)->reference == &takt_kernels_reference,
        .device_fuses = values[0] != 0,
        .device_keeps_halves = values[3] != 0,
    };
    return TAKT_OK;
}

static takt_status attach(takt_gpu *gpu, takt_step *step, takt_gpu_limits limits,
                          takt_error *error) {
    takt_gpu_model *model = takt_os_pages_take(sizeof *model);
    if (!model)
        return takt_fail(error, TAKT_ERR_SYSTEM, "the system refused memory for a model");
    step->gpu = model;
    step->backend = &takt_vk_backend;
    step->logit_rows = limits.logit_rows;
    model->device = (takt_vk_device *)gpu;
    model->limits = limits;
    model->places = takt_vk_places_of(step, limits);
    model->own.bytes = model->places.device_bytes;
    model->host.bytes = model->places.host_bytes;

    TAKT_TRY(takt_vk_recorder_open(&model->recorder, model->device, error));
    TAKT_TRY(takt_vk_buffer_take(model->device, &model->own, false, error));
    TAKT_TRY(takt_vk_buffer_take(model->device, &model->host, true, error));
    memset(model->host.mapped, 0, model->host.bytes);
    TAKT_TRY(open_channel(model, &model->steps, 0, error));
    TAKT_TRY(open_channel(model, &model->side, 1, error));
    TAKT_TRY(open_timestamps(model, step->shape.layers, error));
    TAKT_TRY(takt_vk_copy(model, &model->steps, model->own.address, 0, model->own.bytes, error));
    return learn_arithmetic(model, step->kernels, error);
}

/* Every submission has been waited for. */
static void detach(takt_step *step) {
    takt_gpu_model *model = step->gpu;
    const takt_vk_device *device = model->device;
    takt_vk_recorder_close(&model->recorder);
    device->vk.DestroyQueryPool(device->handle, model->timestamps, NULL);
    device->vk.DestroyFence(device->handle, model->steps.fence.handle, NULL);
    device->vk.DestroyFence(device->handle, model->side.fence.handle, NULL);
    for (size_t i = 0; i < model->twin_count; i++)
        takt_vk_buffer_free(device, &model->twins[i]);
    takt_vk_buffer_free(device, &model->own);
    takt_vk_buffer_free(device, &model->host);
    takt_os_pages_free(model, sizeof *model);
    step->gpu = NULL;
}

const takt_gpu_driver takt_vulkan = {
    .describe = takt_vk_describe,
    .open = takt_vk_device_open,
    .close = takt_vk_device_close,
    .needs = needs,
    .attach = attach,
    .add_twin = takt_vk_add_twin,
    .take_twins = takt_vk_take_twins,
    .record_pass = takt_vk_record_pass,
    .record_head = takt_vk_record_head,
    .detach = detach,
    .write = takt_vk_write,
    .begin_read = takt_vk_begin_read,
    .end_read = takt_vk_end_read,
    .measure = takt_vk_measure,
};
