/* What each of the machine's devices offers, and which one to take. */
#ifndef TAKT_BACKEND_VULKAN_SURVEY_H
#define TAKT_BACKEND_VULKAN_SURVEY_H

#include "backend/vulkan/api.h"

/* The sizes of a cooperative product of bytes. All 0 if there is none. */
typedef struct takt_vk_matrices {
    uint32_t subgroup;
    uint32_t m;
    uint32_t n;
    uint32_t k;
} takt_vk_matrices;

typedef struct takt_vk_offer {
    VkPhysicalDevice handle;
    takt_gpu_info info;
    VkPhysicalDeviceLimits limits;
    VkPhysicalDeviceMemoryProperties memory;
    size_t most_buffer_bytes;
    uint32_t queue_family;
    uint32_t timestamp_bits;
    takt_vk_matrices matrices;
} takt_vk_offer;

takt_status takt_vk_describe(uint32_t index, takt_gpu_info *info, takt_error *error);

/* `name` is as for takt_gpu_driver's open(). */
takt_status takt_vk_choose(const takt_vk *vk, const char *name, takt_vk_offer *offer,
                           takt_error *error);

/* The first type that `allowed` has and that has all these flags, or UINT32_MAX. */
uint32_t takt_vk_memory_type(const takt_vk_offer *offer, uint32_t allowed,
                             VkMemoryPropertyFlags flags);

#endif
