/* Stands in for Vulkan's loader, and passes every call on to the real one, $SHIM_LOADER.
 *
 *   SHIM_LOG       a file in which it notes what is allocated, recorded, compiled and submitted
 *   SHIM_LOST      making this file loses the device once
 *   SHIM_FULL_AT   the allocation of this number finds the memory full
 *   SHIM_CUT_OFF   of submissions that share a fence, the last is refused
 *   SHIM_BROKEN    the driver fails to list its devices
 *   SHIM_KIND      the device claims to be of this type
 *   SHIM_OLD       it has only Vulkan 1.1
 *   SHIM_INEXACT   it cannot round to the nearest float
 *   SHIM_NO_BYTES  its shaders have no 8-bit integers */
#define VK_NO_PROTOTYPES
#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <vulkan/vulkan_core.h>

static PFN_vkVoidFunction find_real(const char *name) {
    const void *address = dlsym(dlopen(getenv("SHIM_LOADER"), RTLD_NOW), name);
    PFN_vkVoidFunction function;
    memcpy((void *)&function, (const void *)&address, sizeof function);
    return function;
}

#define REAL(name) ((PFN_##name)find_real(#name))

static void note(const char *what, unsigned long long amount) {
    const char *path = getenv("SHIM_LOG");
    FILE *log = path ? fopen(path, "a") : NULL;
    if (log) {
        fprintf(log, "%s %llu\n", what, amount);
        fclose(log);
    }
}

static long setting(const char *name) {
    const char *value = getenv(name);
    return value ? strtol(value, NULL, 10) : 0;
}

static VkResult allocate(VkDevice device, const VkMemoryAllocateInfo *wanted,
                         const VkAllocationCallbacks *hooks, VkDeviceMemory *memory) {
    static long count;
    if (++count == setting("SHIM_FULL_AT")) {
        /* What a failed call gives back is undefined. */
        *memory = (VkDeviceMemory)&count;
        return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    }
    note("allocate", wanted->allocationSize);
    return REAL(vkAllocateMemory)(device, wanted, hooks, memory);
}

static VkResult map(VkDevice device, VkDeviceMemory memory, VkDeviceSize offset, VkDeviceSize size,
                    VkMemoryMapFlags flags, void **bytes) {
    note("map", 1);
    return REAL(vkMapMemory)(device, memory, offset, size, flags, bytes);
}

static VkResult record(VkCommandBuffer commands, const VkCommandBufferBeginInfo *how) {
    note("record", 1);
    return REAL(vkBeginCommandBuffer)(commands, how);
}

static VkResult compile(VkDevice device, VkPipelineCache cache, uint32_t count,
                        const VkComputePipelineCreateInfo *wanted,
                        const VkAllocationCallbacks *hooks, VkPipeline *pipelines) {
    note("compile", count);
    return REAL(vkCreateComputePipelines)(device, cache, count, wanted, hooks, pipelines);
}

static VkResult submit(VkQueue queue, uint32_t count, const VkSubmitInfo *work, VkFence fence) {
    static bool follows_part;
    if (fence && follows_part && setting("SHIM_CUT_OFF"))
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    follows_part = !fence;
    note("submit", (unsigned long long)(uintptr_t)work->pCommandBuffers[0]);
    return REAL(vkQueueSubmit)(queue, count, work, fence);
}

static VkResult await(VkDevice device, uint32_t count, const VkFence *fences, VkBool32 all,
                      uint64_t timeout) {
    const VkResult result = REAL(vkWaitForFences)(device, count, fences, all, timeout);
    const char *path = getenv("SHIM_LOST");
    return path && unlink(path) == 0 ? VK_ERROR_DEVICE_LOST : result;
}

static VkResult list_devices(VkInstance instance, uint32_t *count, VkPhysicalDevice *devices) {
    if (setting("SHIM_BROKEN"))
        return VK_ERROR_UNKNOWN;
    return REAL(vkEnumeratePhysicalDevices)(instance, count, devices);
}

static void describe(VkPhysicalDevice device, VkPhysicalDeviceProperties *properties) {
    REAL(vkGetPhysicalDeviceProperties)(device, properties);
    if (setting("SHIM_KIND"))
        properties->deviceType = (VkPhysicalDeviceType)setting("SHIM_KIND");
    if (setting("SHIM_OLD"))
        properties->apiVersion = VK_API_VERSION_1_1;
}

static void *find_in_chain(void *first, VkStructureType type) {
    VkBaseOutStructure *link = first;
    while (link && link->sType != type)
        link = link->pNext;
    return link;
}

static void describe_more(VkPhysicalDevice device, VkPhysicalDeviceProperties2 *properties) {
    REAL(vkGetPhysicalDeviceProperties2)(device, properties);
    VkPhysicalDeviceVulkan12Properties *of_1_2 =
        find_in_chain(properties, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES);
    if (of_1_2 && setting("SHIM_INEXACT"))
        of_1_2->shaderRoundingModeRTEFloat32 = VK_FALSE;
}

static void list_features(VkPhysicalDevice device, VkPhysicalDeviceFeatures2 *features) {
    REAL(vkGetPhysicalDeviceFeatures2)(device, features);
    VkPhysicalDeviceVulkan12Features *of_1_2 =
        find_in_chain(features, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES);
    if (of_1_2 && setting("SHIM_NO_BYTES"))
        of_1_2->shaderInt8 = VK_FALSE;
}

__attribute__((visibility("default"))) PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance,
                                                                                const char *name);

PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance, const char *name) {
    static const struct {
        const char *name;
        PFN_vkVoidFunction function;
    } ours[] = {
        {"vkAllocateMemory", (PFN_vkVoidFunction)allocate},
        {"vkMapMemory", (PFN_vkVoidFunction)map},
        {"vkBeginCommandBuffer", (PFN_vkVoidFunction)record},
        {"vkCreateComputePipelines", (PFN_vkVoidFunction)compile},
        {"vkQueueSubmit", (PFN_vkVoidFunction)submit},
        {"vkWaitForFences", (PFN_vkVoidFunction)await},
        {"vkEnumeratePhysicalDevices", (PFN_vkVoidFunction)list_devices},
        {"vkGetPhysicalDeviceProperties", (PFN_vkVoidFunction)describe},
        {"vkGetPhysicalDeviceProperties2", (PFN_vkVoidFunction)describe_more},
        {"vkGetPhysicalDeviceFeatures2", (PFN_vkVoidFunction)list_features},
    };
    for (size_t i = 0; i < sizeof ours / sizeof ours[0]; i++)
        if (strcmp(name, ours[i].name) == 0)
            return ours[i].function;
    return REAL(vkGetInstanceProcAddr)(instance, name);
}
