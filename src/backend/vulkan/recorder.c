#include "backend/vulkan/recorder.h"

#include <stdio.h>

takt_status takt_vk_recorder_open(takt_vk_recorder *recorder, takt_vk_device *device,
                                  takt_error *error) {
    recorder->device = device;
    const VkCommandPoolCreateInfo wanted = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                            .queueFamilyIndex = device->offer.queue_family};
    return takt_vk_check(
        device->vk.CreateCommandPool(device->handle, &wanted, NULL, &recorder->pool),
        "prepare the GPU", error);
}

void takt_vk_recorder_close(takt_vk_recorder *recorder) {
    const takt_vk_device *device = recorder->device;
    device->vk.DestroyCommandPool(device->handle, recorder->pool, NULL);
    for (size_t i = 0; i < recorder->pipeline_count; i++)
        device->vk.DestroyPipeline(device->handle, recorder->pipelines[i].handle, NULL);
}

static bool succeeds(takt_vk_recorder *recorder, VkResult result, const char *doing) {
    return takt_vk_check(result, doing, &recorder->fault) == TAKT_OK;
}

/* ---- Pipelines ---- */

_Static_assert(TAKT_LEVELS_TABLE == 3 && TAKT_LEVELS_SIGN == 4, "shaders/forms.glsl has these");

takt_vk_constants takt_vk_constants_of(const takt_vk_recorder *recorder, takt_form_id id) {
    const takt_form *form = &takt_forms[id];
    takt_vk_constants constants = recorder->arithmetic;
    constants.levels = form->levels;
    constants.bits = (uint32_t)form->bits;
    constants.group_columns = (uint32_t)form->group_columns;
    constants.offset = (uint32_t)form->offset;
    constants.has_minimum = form->has_minimum;
    constants.scales_rows = form->scales_rows;
    constants.subscale_bits = (uint32_t)form->subscale_bits;
    constants.is_bf16 = id == TAKT_FORM_BF16;
    return constants;
}

static VkResult compile(const takt_vk_device *device, takt_vk_pipeline *pipeline) {
    VkSpecializationMapEntry entries[sizeof pipeline->constants / sizeof(uint32_t)];
    for (uint32_t i = 0; i < TAKT_COUNT(entries); i++)
        entries[i] = (VkSpecializationMapEntry){i, i * 4, sizeof(uint32_t)};
    const VkSpecializationInfo constants = {TAKT_COUNT(entries), entries,
                                            sizeof pipeline->constants, &pipeline->constants};
    VkComputePipelineCreateInfo wanted = {
        VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT, .pName = "main",
                  .pSpecializationInfo = &constants},
        .layout = device->layout,
    };
    if (pipeline->constants.matrices.subgroup > 0)
        wanted.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;

    const takt_vk *vk = &device->vk;
    const VkShaderModuleCreateInfo code = {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                           .codeSize = pipeline->shader->bytes,
                                           .pCode = pipeline->shader->words};
    VkResult result = vk->CreateShaderModule(device->handle, &code, NULL, &wanted.stage.module);
    if (result != VK_SUCCESS)
        return result;
    result = vk->CreateComputePipelines(device->handle, VK_NULL_HANDLE, 1, &wanted, NULL,
                                        &pipeline->handle);
    vk->DestroyShaderModule(device->handle, wanted.stage.module, NULL);
    return result;
}

static VkPipeline pipeline_for(takt_vk_recorder *recorder, takt_vk_job job) {
    takt_vk_pipeline wanted = {job.shader, job.constants ? *job.constants : recorder->arithmetic};
    for (size_t i = 0; i < recorder->pipeline_count; i++) {
        const takt_vk_pipeline *known = &recorder->pipelines[i];
        if (known->shader == wanted.shader &&
            memcmp(&known->constants, &wanted.constants, sizeof wanted.constants) == 0)
            return known->handle;
    }
    char doing[64];
    snprintf(doing, sizeof doing, "compile the shader %s", job.shader->name);
    if (recorder->pipeline_count == TAKT_VK_MOST_PIPELINES)
        takt_error_set(&recorder->fault, TAKT_ERR_LIMIT, "the model needs more than %d pipelines",
                       TAKT_VK_MOST_PIPELINES);
    else if (succeeds(recorder, compile(recorder->device, &wanted), doing))
        recorder->pipelines[recorder->pipeline_count++] = wanted;
    return wanted.handle;
}

/* ---- Commands ---- */

void takt_vk_begin(takt_vk_recorder *recorder) {
    const takt_vk_device *device = recorder->device;
    const VkCommandBufferAllocateInfo wanted = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                                .commandPool = recorder->pool,
                                                .commandBufferCount = 1};
    const VkCommandBufferBeginInfo reusable = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    recorder->fault.status = TAKT_OK;
    if (succeeds(recorder,
                 device->vk.AllocateCommandBuffers(device->handle, &wanted, &recorder->commands),
                 "record a step"))
        succeeds(recorder, device->vk.BeginCommandBuffer(recorder->commands, &reusable),
                 "record a step");
}

/* It covers what earlier submissions wrote, too. */
static void await_shaders(const takt_vk_recorder *recorder, VkPipelineStageFlags stage,
                          VkAccessFlags access) {
    const VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL,
                                     VK_ACCESS_SHADER_WRITE_BIT, access};
    recorder->device->vk.CmdPipelineBarrier(recorder->commands,
                                            VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, stage, 0, 1,
                                            &barrier, 0, NULL, 0, NULL);
}

void takt_vk_dispatch(takt_vk_recorder *recorder, takt_vk_job job, const void *parameters,
                      size_t bytes) {
    const takt_vk_device *device = recorder->device;
    uint32_t groups[3];
    for (size_t axis = 0; axis < TAKT_COUNT(groups); axis++) {
        groups[axis] = (uint32_t)takt_max(job.groups[axis], 1);
        if (groups[axis] > device->offer.limits.maxComputeWorkGroupCount[axis])
            takt_error_set(&recorder->fault, TAKT_ERR_LIMIT,
                           "the model has a matrix with too many rows for the GPU (%s)",
                           device->gpu.info.name);
    }
    VkPipeline pipeline =
        recorder->fault.status == TAKT_OK ? pipeline_for(recorder, job) : VK_NULL_HANDLE;
    if (!pipeline)
        return;

    if (!job.is_beside_last)
        await_shaders(recorder, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                      VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT);
    device->vk.CmdBindPipeline(recorder->commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    device->vk.CmdPushConstants(recorder->commands, device->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                (uint32_t)bytes, parameters);
    device->vk.CmdDispatch(recorder->commands, groups[0], groups[1], groups[2]);
}

VkCommandBuffer takt_vk_cut(takt_vk_recorder *recorder) {
    VkCommandBuffer ended = recorder->commands;
    if (recorder->fault.status == TAKT_OK &&
        succeeds(recorder, recorder->device->vk.EndCommandBuffer(ended), "record a step"))
        takt_vk_begin(recorder);
    return ended;
}

takt_status takt_vk_end(takt_vk_recorder *recorder, VkCommandBuffer *commands, takt_error *error) {
    if (recorder->fault.status != TAKT_OK)
        return takt_fail(error, recorder->fault.status, "%s", recorder->fault.message);
    await_shaders(recorder, VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT);
    *commands = recorder->commands;
    return takt_vk_check(recorder->device->vk.EndCommandBuffer(*commands), "record a step", error);
}
