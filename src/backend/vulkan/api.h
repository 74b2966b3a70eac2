/* Vulkan's functions, found at run time. */
#ifndef TAKT_BACKEND_VULKAN_API_H
#define TAKT_BACKEND_VULKAN_API_H

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#include "base/error.h"

/* clang-format off */
#define TAKT_VK_FUNCTIONS(X)                                                                       \
    X(DestroyInstance) X(EnumeratePhysicalDevices) X(EnumerateDeviceExtensionProperties)           \
    X(GetPhysicalDeviceProperties) X(GetPhysicalDeviceProperties2) X(GetPhysicalDeviceFeatures2)   \
    X(GetPhysicalDeviceMemoryProperties2) X(GetPhysicalDeviceQueueFamilyProperties)                \
    X(CreateDevice) X(DestroyDevice) X(GetDeviceQueue) X(QueueSubmit) X(QueueWaitIdle)             \
    X(CreateBuffer) X(DestroyBuffer) X(GetBufferMemoryRequirements) X(GetBufferDeviceAddress)      \
    X(AllocateMemory) X(FreeMemory) X(BindBufferMemory) X(MapMemory)                               \
    X(CreateShaderModule) X(DestroyShaderModule) X(CreatePipelineLayout) X(DestroyPipelineLayout)  \
    X(CreateComputePipelines) X(DestroyPipeline)                                                   \
    X(CreateCommandPool) X(DestroyCommandPool) X(AllocateCommandBuffers) X(FreeCommandBuffers)     \
    X(BeginCommandBuffer) X(EndCommandBuffer)                                                      \
    X(CmdBindPipeline) X(CmdPushConstants) X(CmdDispatch) X(CmdPipelineBarrier)                    \
    X(CreateQueryPool) X(DestroyQueryPool) X(CmdResetQueryPool) X(CmdWriteTimestamp)               \
    X(GetQueryPoolResults)                                                                         \
    X(CreateFence) X(DestroyFence) X(ResetFences) X(WaitForFences)
/* clang-format on */

typedef struct takt_vk {
    VkInstance instance;
    PFN_vkGetInstanceProcAddr GetInstanceProcAddr;
#define TAKT_VK_MEMBER(name) PFN_vk##name name;
    TAKT_VK_FUNCTIONS(TAKT_VK_MEMBER)
#undef TAKT_VK_MEMBER
} takt_vk;

takt_status takt_vk_open(takt_vk *vk, takt_error *error);
void takt_vk_close(takt_vk *vk);

/* `doing` reads like "compile a shader". */
takt_status takt_vk_check(VkResult result, const char *doing, takt_error *error);

#endif
