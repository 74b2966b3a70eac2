/* An open device, its memory and its queue. A runtime's models share it. */
#ifndef TAKT_BACKEND_VULKAN_DEVICE_H
#define TAKT_BACKEND_VULKAN_DEVICE_H

#include "backend/gpu.h"
#include "backend/vulkan/parameters.h"
#include "backend/vulkan/survey.h"
#include "base/os.h"

enum { TAKT_VK_PARAMETER_BYTES = 128 }; /* The least room for push constants that a device has. */

typedef struct takt_vk_device {
    takt_gpu gpu;
    takt_vk vk;
    takt_vk_offer offer;
    VkDevice handle;
    VkPipelineLayout layout;
    takt_mutex queue_mutex;
    VkQueue queue;
    size_t usual_buffer_bytes; /* Twins that follow each other share a buffer, up to this size. */
} takt_vk_device;

takt_status takt_vk_device_open(const char *name, takt_gpu **out, takt_error *error);
void takt_vk_device_close(takt_gpu *gpu);

typedef struct takt_vk_buffer {
    size_t bytes;
    const uint8_t *twin_of; /* Or NULL. */
    VkBuffer handle;
    VkDeviceMemory memory;
    gpu_address address;
    uint8_t *mapped; /* If it is in the host's memory. */
} takt_vk_buffer;

/* Set `bytes` first. Free it whether this succeeds or not. */
takt_status takt_vk_buffer_take(const takt_vk_device *device, takt_vk_buffer *buffer, bool in_host,
                                takt_error *error);
void takt_vk_buffer_free(const takt_vk_device *device, takt_vk_buffer *buffer);

typedef struct takt_vk_fence {
    VkFence handle;
    bool is_pending;
} takt_vk_fence;

/* If either fails the device is lost. Nothing more is then submitted, and every wait fails. */
void takt_vk_submit(takt_vk_device *device, const VkCommandBuffer *parts, size_t count,
                    takt_vk_fence *fence);
takt_status takt_vk_wait(takt_vk_device *device, takt_vk_fence *fence, takt_error *error);

#endif
