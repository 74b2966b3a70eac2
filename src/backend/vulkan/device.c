#include "backend/vulkan/device.h"

static takt_status create(takt_vk_device *device, takt_error *error) {
    VkPhysicalDeviceVulkan13Features of_1_3 = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES, .shaderIntegerDotProduct = VK_TRUE};
    VkPhysicalDeviceVulkan12Features of_1_2 = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, &of_1_3,
        .bufferDeviceAddress = VK_TRUE};
    const VkPhysicalDeviceVulkan11Features of_1_1 = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES, &of_1_2,
        .storageBuffer16BitAccess = VK_TRUE};
    const float priority = 0.5F;
    const VkDeviceQueueCreateInfo queue = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                           .queueFamilyIndex = device->offer.queue_family,
                                           .queueCount = 1, .pQueuePriorities = &priority};
    VkDeviceCreateInfo wanted = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, &of_1_1,
                                 .queueCreateInfoCount = 1, .pQueueCreateInfos = &queue};
#if defined(TAKT_VK_MATRICES)
    const char *const extension = VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME;
    VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrices = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR,
        .cooperativeMatrix = VK_TRUE};
    if (device->offer.info.uses_matrices) {
        of_1_2.shaderInt8 = of_1_2.vulkanMemoryModel = of_1_2.vulkanMemoryModelDeviceScope =
            VK_TRUE;
        of_1_3.computeFullSubgroups = VK_TRUE;
        of_1_3.pNext = &matrices;
        wanted.enabledExtensionCount = 1;
        wanted.ppEnabledExtensionNames = &extension;
    }
#endif
    return takt_vk_check(
        device->vk.CreateDevice(device->offer.handle, &wanted, NULL, &device->handle),
        "open the GPU", error);
}

static takt_status start(takt_vk_device *device, const char *name, takt_error *error) {
    TAKT_TRY(takt_vk_open(&device->vk, error));
    TAKT_TRY(takt_vk_choose(&device->vk, name, &device->offer, error));
    device->gpu.info = device->offer.info;
    device->usual_buffer_bytes = takt_min(1024 * TAKT_MIB, device->offer.most_buffer_bytes);
    TAKT_TRY(create(device, error));
    device->vk.GetDeviceQueue(device->handle, device->offer.queue_family, 0, &device->queue);

    /* Shaders reach all memory by its address, so they need no descriptors. */
    const VkPushConstantRange range = {VK_SHADER_STAGE_COMPUTE_BIT, 0, TAKT_VK_PARAMETER_BYTES};
    const VkPipelineLayoutCreateInfo layout = {VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                               .pushConstantRangeCount = 1,
                                               .pPushConstantRanges = &range};
    return takt_vk_check(
        device->vk.CreatePipelineLayout(device->handle, &layout, NULL, &device->layout),
        "open the GPU", error);
}

takt_status takt_vk_device_open(const char *name, takt_gpu **out, takt_error *error) {
    takt_vk_device *device = takt_os_pages_take(sizeof *device);
    if (!device)
        return takt_fail(error, TAKT_ERR_SYSTEM, "the system refused memory for opening a GPU");
    takt_mutex_init(&device->queue_mutex);
    const takt_status status = start(device, name, error);
    if (status == TAKT_OK)
        *out = &device->gpu;
    else
        takt_vk_device_close(&device->gpu);
    return status;
}

void takt_vk_device_close(takt_gpu *gpu) {
    takt_vk_device *device = (takt_vk_device *)gpu;
    if (device->handle) {
        device->vk.DestroyPipelineLayout(device->handle, device->layout, NULL);
        device->vk.DestroyDevice(device->handle, NULL);
    }
    takt_vk_close(&device->vk);
    takt_mutex_destroy(&device->queue_mutex);
    takt_os_pages_free(device, sizeof *device);
}

/* ---- Memory ---- */

/* The host reads uncached memory many times more slowly. */
static uint32_t memory_type(const takt_vk_offer *offer, uint32_t allowed, bool in_host) {
    if (!in_host)
        return takt_vk_memory_type(offer, allowed, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
    const VkMemoryPropertyFlags visible =
        VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    const uint32_t cached =
        takt_vk_memory_type(offer, allowed, visible | VK_MEMORY_PROPERTY_HOST_CACHED_BIT);
    return cached != UINT32_MAX ? cached : takt_vk_memory_type(offer, allowed, visible);
}

static VkResult back_buffer(const takt_vk_device *device, takt_vk_buffer *buffer, bool in_host) {
    const takt_vk *vk = &device->vk;
    VkMemoryRequirements needs;
    vk->GetBufferMemoryRequirements(device->handle, buffer->handle, &needs);
    const VkMemoryAllocateFlagsInfo flags = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                             .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    const VkMemoryAllocateInfo wanted = {
        VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags, needs.size,
        memory_type(&device->offer, needs.memoryTypeBits, in_host)};
    /* What a failed call gives back is undefined, and must not be freed. */
    VkDeviceMemory memory;
    VkResult result = vk->AllocateMemory(device->handle, &wanted, NULL, &memory);
    if (result != VK_SUCCESS)
        return result;
    buffer->memory = memory;
    result = vk->BindBufferMemory(device->handle, buffer->handle, memory, 0);
    void *mapped = NULL;
    if (result == VK_SUCCESS && in_host)
        result = vk->MapMemory(device->handle, buffer->memory, 0, VK_WHOLE_SIZE, 0, &mapped);
    buffer->mapped = mapped;
    return result;
}

takt_status takt_vk_buffer_take(const takt_vk_device *device, takt_vk_buffer *buffer, bool in_host,
                                takt_error *error) {
    if (buffer->bytes > device->offer.most_buffer_bytes)
        return takt_fail(error, TAKT_ERR_LIMIT,
                         "the model needs %zu MiB in one piece, and the GPU (%s) gives at most %zu",
                         takt_mib(buffer->bytes), device->gpu.info.name,
                         device->offer.most_buffer_bytes / TAKT_MIB);
    const VkBufferCreateInfo wanted = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = buffer->bytes,
                                       .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                                VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT};
    VkBuffer handle;
    VkResult result = device->vk.CreateBuffer(device->handle, &wanted, NULL, &handle);
    if (result == VK_SUCCESS) {
        buffer->handle = handle;
        result = back_buffer(device, buffer, in_host);
    }
    TAKT_TRY(takt_vk_check(result, "take the planned memory", error));
    const VkBufferDeviceAddressInfo asked = {VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                             .buffer = buffer->handle};
    buffer->address = device->vk.GetBufferDeviceAddress(device->handle, &asked);
    return TAKT_OK;
}

void takt_vk_buffer_free(const takt_vk_device *device, takt_vk_buffer *buffer) {
    device->vk.DestroyBuffer(device->handle, buffer->handle, NULL);
    device->vk.FreeMemory(device->handle, buffer->memory, NULL);
}

/* ---- The queue ---- */

/* Each on its own, since a system times a whole submission. The fence covers them all. */
static bool submit_parts(const takt_vk_device *device, const VkCommandBuffer *parts, size_t count,
                         VkFence fence) {
    for (size_t i = 0; i < count; i++) {
        const VkSubmitInfo work = {VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1,
                                   .pCommandBuffers = &parts[i]};
        VkFence signal = i + 1 == count ? fence : VK_NULL_HANDLE;
        if (device->vk.QueueSubmit(device->queue, 1, &work, signal) != VK_SUCCESS) {
            /* Or the earlier parts might still be running when their memory is freed. */
            device->vk.QueueWaitIdle(device->queue);
            return false;
        }
    }
    return true;
}

void takt_vk_submit(takt_vk_device *device, const VkCommandBuffer *parts, size_t count,
                    takt_vk_fence *fence) {
    takt_mutex_lock(&device->queue_mutex);
    fence->is_pending = !device->gpu.is_lost && submit_parts(device, parts, count, fence->handle);
    takt_mutex_unlock(&device->queue_mutex);
}

/* A driver resets a GPU that hangs, which ends the wait. */
takt_status takt_vk_wait(takt_vk_device *device, takt_vk_fence *fence, takt_error *error) {
    const takt_vk *vk = &device->vk;
    if (fence->is_pending &&
        vk->WaitForFences(device->handle, 1, &fence->handle, VK_TRUE, UINT64_MAX) == VK_SUCCESS &&
        vk->ResetFences(device->handle, 1, &fence->handle) == VK_SUCCESS)
        return TAKT_OK;
    device->gpu.is_lost = true;
    return takt_fail_lost(error, &device->gpu);
}
