/* For a build that had no Vulkan headers, or no glslc. */
#include "backend/gpu.h"

static takt_status refuse(takt_error *error) {
    return takt_fail(error, TAKT_ERR_DEVICE,
                     "this takt was built without Vulkan; install glslc and the Vulkan headers, "
                     "and build it again");
}

static takt_status describe(uint32_t index, takt_gpu_info *info, takt_error *error) {
    (void)index;
    (void)info;
    return refuse(error);
}

static takt_status open_gpu(const char *name, takt_gpu **out, takt_error *error) {
    (void)name;
    (void)out;
    return refuse(error);
}

const takt_gpu_driver takt_vulkan = {.describe = describe, .open = open_gpu};
