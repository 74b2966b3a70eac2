/* Stands in front of Vulkan's loader, whose path is in REAL_VULKAN. If the file that LOSE_GPU names
 * is there, the next submission removes it and finds the GPU lost. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { VK_ERROR_DEVICE_LOST = -4 };

static int (*real_submit)(void *queue, uint32_t count, const void *work, void *fence);

static int submit(void *queue, uint32_t count, const void *work, void *fence) {
    const char *trigger = getenv("LOSE_GPU");
    if (trigger && unlink(trigger) == 0)
        return VK_ERROR_DEVICE_LOST;
    return real_submit(queue, count, work, fence);
}

void *vkGetInstanceProcAddr(void *instance, const char *name) {
    void *loader = dlopen(getenv("REAL_VULKAN"), RTLD_NOW);
    __typeof__(&vkGetInstanceProcAddr) find = dlsym(loader, "vkGetInstanceProcAddr");
    if (strcmp(name, "vkQueueSubmit") != 0)
        return find(instance, name);
    real_submit = find(instance, name);
    return submit;
}
