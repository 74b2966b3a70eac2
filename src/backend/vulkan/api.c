#include "backend/vulkan/api.h"

#include "base/os.h"

#if defined(_WIN32)
#define LOADER "vulkan-1.dll"
#else
#define LOADER "libvulkan.so.1"
#endif

takt_status takt_vk_check(VkResult result, const char *doing, takt_error *error) {
    static const struct {
        VkResult result;
        takt_status status;
        const char *cause;
    } failures[] = {
        {VK_ERROR_OUT_OF_HOST_MEMORY, TAKT_ERR_SYSTEM, "the system refused memory"},
        {VK_ERROR_OUT_OF_DEVICE_MEMORY, TAKT_ERR_SYSTEM, "the GPU's memory is full"},
        {VK_ERROR_DEVICE_LOST, TAKT_ERR_DEVICE, "the GPU was lost"},
        {VK_ERROR_INCOMPATIBLE_DRIVER, TAKT_ERR_DEVICE, "no Vulkan driver is installed"},
        {VK_ERROR_INITIALIZATION_FAILED, TAKT_ERR_DEVICE,
         "no driver found a GPU that this user may open"},
    };
    if (result == VK_SUCCESS || result == VK_INCOMPLETE)
        return TAKT_OK;
    for (size_t i = 0; i < TAKT_COUNT(failures); i++)
        if (failures[i].result == result)
            return takt_fail(error, failures[i].status, "cannot %s: %s", doing, failures[i].cause);
    return takt_fail(error, TAKT_ERR_SYSTEM, "cannot %s: Vulkan's error %d", doing, result);
}

static PFN_vkVoidFunction find(const takt_vk *vk, const char *name, const char **missing) {
    const PFN_vkVoidFunction function = vk->GetInstanceProcAddr(vk->instance, name);
    if (!function)
        *missing = name;
    return function;
}

takt_status takt_vk_open(takt_vk *vk, takt_error *error) {
    *vk = (takt_vk){0};
    takt_function entry = NULL;
    takt_error cause;
    if (takt_library_find(LOADER, "vkGetInstanceProcAddr", &entry, &cause) != TAKT_OK)
        return takt_fail(error, TAKT_ERR_DEVICE, "Vulkan is not installed: %s", cause.message);
    vk->GetInstanceProcAddr = (PFN_vkGetInstanceProcAddr)entry;

    const VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                           .pEngineName = "takt", .apiVersion = VK_API_VERSION_1_3};
    const VkInstanceCreateInfo wanted = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                         .pApplicationInfo = &application};
    const PFN_vkCreateInstance create =
        (PFN_vkCreateInstance)vk->GetInstanceProcAddr(NULL, "vkCreateInstance");
    TAKT_TRY(takt_vk_check(create(&wanted, NULL, &vk->instance), "start Vulkan", error));

    const char *missing = NULL;
#define FIND(name) vk->name = (PFN_vk##name)find(vk, "vk" #name, &missing);
    TAKT_VK_FUNCTIONS(FIND)
#undef FIND
    if (!missing)
        return TAKT_OK;
    takt_vk_close(vk);
    return takt_fail(error, TAKT_ERR_DEVICE, LOADER " is too old: it has no %s", missing);
}

void takt_vk_close(takt_vk *vk) {
    if (vk->instance)
        vk->DestroyInstance(vk->instance, NULL);
    vk->instance = VK_NULL_HANDLE;
}
