#include "backend/vulkan/survey.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/os.h"

enum {
    MOST_DEVICES = 32,
    MOST_QUEUE_FAMILIES = 32,
    MOST_EXTENSIONS = 1024,
    LEAST_SHARED_BYTES = 32 * 1024,
    LEAST_WORKGROUP = 256,
};

/* Shaders count a buffer's bytes in 32 bits. */
static const size_t most_addressed_bytes = 4095 * TAKT_MIB;

/* ---- One device ---- */

static bool has_extension(const takt_vk *vk, VkPhysicalDevice device, const char *name) {
    uint32_t count = MOST_EXTENSIONS;
    VkExtensionProperties *extensions = takt_os_pages_take(count * sizeof *extensions);
    if (!extensions || vk->EnumerateDeviceExtensionProperties(device, NULL, &count, extensions) < 0)
        count = 0;
    bool is_found = false;
    for (uint32_t i = 0; i < count; i++)
        is_found |= strcmp(extensions[i].extensionName, name) == 0;
    takt_os_pages_free(extensions, MOST_EXTENSIONS * sizeof *extensions);
    return is_found;
}

uint32_t takt_vk_memory_type(const takt_vk_offer *offer, uint32_t allowed,
                             VkMemoryPropertyFlags flags) {
    for (uint32_t type = 0; type < offer->memory.memoryTypeCount; type++)
        if (allowed >> type & 1 && (offer->memory.memoryTypes[type].propertyFlags & flags) == flags)
            return type;
    return UINT32_MAX;
}

static void survey_memory(const takt_vk *vk, takt_vk_offer *offer) {
    VkPhysicalDeviceMemoryBudgetPropertiesEXT budget = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT};
    VkPhysicalDeviceMemoryProperties2 memory = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2};
    if (has_extension(vk, offer->handle, VK_EXT_MEMORY_BUDGET_EXTENSION_NAME))
        memory.pNext = &budget;
    vk->GetPhysicalDeviceMemoryProperties2(offer->handle, &memory);
    offer->memory = memory.memoryProperties;

    /* Every device has such a type. */
    const uint32_t type =
        takt_vk_memory_type(offer, UINT32_MAX, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
    const uint32_t heap = offer->memory.memoryTypes[type].heapIndex;
    offer->info.memory_bytes = offer->info.free_bytes = offer->memory.memoryHeaps[heap].size;
    if (memory.pNext)
        offer->info.free_bytes =
            budget.heapBudget[heap] - takt_min(budget.heapBudget[heap], budget.heapUsage[heap]);
}

/* One that only computes, if there is such, since it waits less for the desktop's drawing. */
static void choose_queue(const takt_vk *vk, takt_vk_offer *offer) {
    VkQueueFamilyProperties families[MOST_QUEUE_FAMILIES];
    uint32_t count = MOST_QUEUE_FAMILIES;
    vk->GetPhysicalDeviceQueueFamilyProperties(offer->handle, &count, families);
    for (uint32_t i = 0; i < count; i++) {
        if (!(families[i].queueFlags & VK_QUEUE_COMPUTE_BIT) || families[i].timestampValidBits == 0)
            continue;
        offer->queue_family = i;
        offer->timestamp_bits = families[i].timestampValidBits;
        if (!(families[i].queueFlags & VK_QUEUE_GRAPHICS_BIT))
            return;
    }
}

#if defined(TAKT_VK_MATRICES)
static bool is_usable_product(const VkCooperativeMatrixPropertiesKHR *product) {
    const bool is_exact = product->AType == VK_COMPONENT_TYPE_SINT8_KHR &&
                          product->BType == VK_COMPONENT_TYPE_SINT8_KHR &&
                          product->CType == VK_COMPONENT_TYPE_SINT32_KHR &&
                          product->ResultType == VK_COMPONENT_TYPE_SINT32_KHR &&
                          !product->saturatingAccumulation;
    return is_exact && product->scope == VK_SCOPE_SUBGROUP_KHR &&
           (product->MSize == 8 || product->MSize == 16) &&
           (product->NSize == 8 || product->NSize == 16) &&
           (product->KSize == 8 || product->KSize == 16 || product->KSize == 32);
}

static bool has_matrices_of_bytes(const takt_vk *vk, VkPhysicalDevice device) {
    if (!has_extension(vk, device, VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME))
        return false;
    VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrices = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR};
    VkPhysicalDeviceVulkan12Features of_1_2 = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, &matrices};
    VkPhysicalDeviceFeatures2 features = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &of_1_2};
    vk->GetPhysicalDeviceFeatures2(device, &features);
    return matrices.cooperativeMatrix && of_1_2.shaderInt8;
}

static void choose_matrices(const takt_vk *vk, takt_vk_offer *offer, uint32_t subgroup) {
    if (!has_matrices_of_bytes(vk, offer->handle))
        return;
    VkCooperativeMatrixPropertiesKHR products[128];
    uint32_t count = TAKT_COUNT(products);
    for (uint32_t i = 0; i < count; i++)
        products[i] =
            (VkCooperativeMatrixPropertiesKHR){VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR};
    const PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR list =
        (PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR)vk->GetInstanceProcAddr(
            vk->instance, "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR");
    if (!list || list(offer->handle, &count, products) < 0)
        return;

    takt_vk_matrices *best = &offer->matrices;
    for (const VkCooperativeMatrixPropertiesKHR *next = products; next < products + count; next++)
        if (is_usable_product(next) &&
            next->MSize * next->NSize * next->KSize > best->m * best->n * best->k)
            *best = (takt_vk_matrices){subgroup, next->MSize, next->NSize, next->KSize};
    offer->info.uses_matrices = best->k > 0;
}
#endif

/* NULL if it has all that takt needs. Vulkan 1.3 brings the rest. */
static const char *find_lack(const takt_vk *vk, const takt_vk_offer *offer,
                             const VkPhysicalDeviceVulkan12Properties *of_1_2) {
    VkPhysicalDeviceVulkan11Features of_1_1 = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES};
    VkPhysicalDeviceFeatures2 features = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &of_1_1};
    vk->GetPhysicalDeviceFeatures2(offer->handle, &features);
    if (!of_1_1.storageBuffer16BitAccess)
        return "16-bit storage";
    if (!of_1_2->shaderRoundingModeRTEFloat32 || !of_1_2->shaderSignedZeroInfNanPreserveFloat32)
        return "IEEE 754's rounding, infinities and NaNs";
    if (offer->limits.maxComputeSharedMemorySize < LEAST_SHARED_BYTES)
        return "32 KiB of shared memory";
    if (offer->limits.maxComputeWorkGroupInvocations < LEAST_WORKGROUP ||
        offer->limits.maxComputeWorkGroupSize[0] < LEAST_WORKGROUP)
        return "workgroups of 256 threads";
    return offer->timestamp_bits == 0 ? "a compute queue with timestamps" : NULL;
}

static void survey_in_full(const takt_vk *vk, takt_vk_offer *offer) {
    VkPhysicalDeviceVulkan13Properties of_1_3 = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_PROPERTIES};
    VkPhysicalDeviceVulkan12Properties of_1_2 = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES, &of_1_3};
    VkPhysicalDeviceVulkan11Properties of_1_1 = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES, &of_1_2};
    VkPhysicalDeviceProperties2 all = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &of_1_1};
    vk->GetPhysicalDeviceProperties2(offer->handle, &all);
    snprintf(offer->info.driver, sizeof offer->info.driver, "%.100s %.150s", of_1_2.driverName,
             of_1_2.driverInfo);
    offer->most_buffer_bytes = takt_min(
        most_addressed_bytes, takt_min(of_1_1.maxMemoryAllocationSize, of_1_3.maxBufferSize));

    survey_memory(vk, offer);
    choose_queue(vk, offer);
#if defined(TAKT_VK_MATRICES)
    choose_matrices(vk, offer, of_1_1.subgroupSize);
#endif
    offer->info.lacks = find_lack(vk, offer, &of_1_2);
}

static takt_gpu_kind kind_of(VkPhysicalDeviceType type) {
    switch (type) {
    case VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU:
        return TAKT_GPU_DISCRETE;
    case VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU:
        return TAKT_GPU_INTEGRATED;
    case VK_PHYSICAL_DEVICE_TYPE_CPU:
        return TAKT_GPU_SOFTWARE;
    default:
        return TAKT_GPU_VIRTUAL;
    }
}

static void survey(const takt_vk *vk, VkPhysicalDevice device, takt_vk_offer *offer) {
    VkPhysicalDeviceProperties properties;
    vk->GetPhysicalDeviceProperties(device, &properties);
    *offer = (takt_vk_offer){device, .limits = properties.limits};
    offer->info =
        (takt_gpu_info){sizeof offer->info, kind_of(properties.deviceType), .lacks = "Vulkan 1.3"};
    snprintf(offer->info.name, sizeof offer->info.name, "%s", properties.deviceName);
    if (properties.apiVersion >= VK_API_VERSION_1_3)
        survey_in_full(vk, offer);
}

/* ---- All of them ---- */

typedef struct device_list {
    VkPhysicalDevice items[MOST_DEVICES];
    uint32_t count;
} device_list;

static takt_status list_devices(const takt_vk *vk, device_list *devices, takt_error *error) {
    devices->count = MOST_DEVICES;
    const VkResult result =
        vk->EnumeratePhysicalDevices(vk->instance, &devices->count, devices->items);
    TAKT_TRY(takt_vk_check(result, "list the GPUs", error));
    if (devices->count == 0)
        return takt_fail(error, TAKT_ERR_DEVICE,
                         "no Vulkan driver found a GPU that this user may open");
    return TAKT_OK;
}

static takt_status describe(const takt_vk *vk, uint32_t index, takt_gpu_info *info,
                            takt_error *error) {
    device_list devices;
    TAKT_TRY(list_devices(vk, &devices, error));
    if (index >= devices.count)
        return takt_fail(error, TAKT_ERR_DEVICE, "there is no GPU %u: the last is %u", index,
                         devices.count - 1);
    takt_vk_offer offer;
    survey(vk, devices.items[index], &offer);
    *info = offer.info;
    return TAKT_OK;
}

takt_status takt_vk_describe(uint32_t index, takt_gpu_info *info, takt_error *error) {
    takt_vk vk;
    TAKT_TRY(takt_vk_open(&vk, error));
    const takt_status status = describe(&vk, index, info, error);
    takt_vk_close(&vk);
    return status;
}

static bool contains_in_any_case(const char *whole, const char *part) {
    for (; *whole; whole++) {
        size_t same = 0;
        while (part[same] && takt_ascii_lower(whole[same]) == takt_ascii_lower(part[same]))
            same++;
        if (!part[same])
            return true;
    }
    return false;
}

/* A longer number, such as 4090, is part of a name. */
static bool answers_to(const takt_gpu_info *info, uint32_t index, const char *name) {
    const size_t digits = strspn(name, "0123456789");
    if (digits > 0 && digits <= 2 && !name[digits])
        return strtoul(name, NULL, 10) == index;
    return contains_in_any_case(info->name, name);
}

/* Hardware comes first even if it lacks something, since that is what the user needs to hear. */
static bool is_better(const takt_gpu_info *one, const takt_gpu_info *other) {
    const bool are_hardware = one->kind != TAKT_GPU_SOFTWARE && other->kind != TAKT_GPU_SOFTWARE;
    if (are_hardware && !one->lacks != !other->lacks)
        return !one->lacks;
    return one->kind < other->kind;
}

takt_status takt_vk_choose(const takt_vk *vk, const char *name, takt_vk_offer *offer,
                           takt_error *error) {
    device_list devices;
    TAKT_TRY(list_devices(vk, &devices, error));
    char names[256] = "";
    uint32_t chosen = UINT32_MAX;
    for (uint32_t index = 0; index < devices.count; index++) {
        takt_vk_offer next;
        survey(vk, devices.items[index], &next);
        takt_append_name(names, sizeof names, next.info.name);
        if (answers_to(&next.info, index, name) &&
            (chosen == UINT32_MAX || is_better(&next.info, &offer->info))) {
            *offer = next;
            chosen = index;
        }
    }

    if (chosen == UINT32_MAX)
        return takt_fail(error, TAKT_ERR_DEVICE, "no GPU is called \"%.60s\"; this machine has %s",
                         name, names);
    if (offer->info.lacks)
        return takt_fail(error, TAKT_ERR_DEVICE,
                         "the GPU (%s) lacks %s; a newer driver may have that", offer->info.name,
                         offer->info.lacks);
    if (!*name && offer->info.kind == TAKT_GPU_SOFTWARE)
        return takt_fail(error, TAKT_ERR_DEVICE,
                         "there is no GPU, only the software driver %s, which is far slower than "
                         "the CPU; to use it all the same, name it, as gpu:%u",
                         offer->info.name, chosen);
    return TAKT_OK;
}
