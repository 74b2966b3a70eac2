/* A GPU as a backend.
 *
 * A model's weights, pages, states and vectors keep their addresses in the host, and each gets a
 * twin on the device. Operations name the host's address and act on the twin, so nothing above this
 * folder has a second layout. The host's copy of pages and states stays untouched, and costs
 * nothing.
 *
 * At load each pass is recorded for 1, 2, 4 and more rows. A step then writes down its rows, and
 * replays the smallest recording that holds them. */
#ifndef TAKT_BACKEND_GPU_H
#define TAKT_BACKEND_GPU_H

#include "backend/backend.h"

/* The part of an open device that the engine sees. */
typedef struct takt_gpu {
    takt_gpu_info info;
    /* It has failed a step or a copy, and takes no more. What those gave is meaningless. */
    atomic_bool is_lost;
} takt_gpu;

/* With the step's shape, all that the backend's own buffers depend on. */
typedef struct takt_gpu_limits {
    size_t rows;
    size_t logit_rows;
    size_t context_tokens;
} takt_gpu_limits;

typedef struct takt_gpu_needs {
    size_t device_bytes; /* Beyond the twins. */
    size_t host_bytes;
} takt_gpu_needs;

/* The most that is written or read at once, unless a page is more. */
enum { TAKT_GPU_PIECE_BYTES = 2 * 1024 * 1024 };

typedef struct takt_gpu_driver {
    takt_status (*describe)(uint32_t index, takt_gpu_info *info, takt_error *error);
    /* `name` is a number, or part of a name. With "", the best that is not a software driver. */
    takt_status (*open)(const char *name, takt_gpu **out, takt_error *error);
    void (*close)(takt_gpu *gpu);

    takt_gpu_needs (*needs)(const takt_step *step, takt_gpu_limits limits, size_t twin_bytes);

    /* Loading, in this order. The step has its layout and kernels, and is the GPU's after this. */
    takt_status (*attach)(takt_gpu *gpu, takt_step *step, takt_gpu_limits limits,
                          takt_error *error);
    /* For bytes that must lie together. Both the address and the size are multiples of 16. */
    takt_status (*add_twin)(takt_step *step, const void *start, size_t bytes, takt_error *error);
    /* Takes the twins' memory, and zeroes it. */
    takt_status (*take_twins)(takt_step *step, takt_error *error);
    /* These two also run what they record, so that no request is the first to. */
    takt_status (*record_pass)(takt_step *step, takt_model_pass pass,
                               const struct takt_weights *weights, takt_error *error);
    takt_status (*record_head)(takt_step *step, const takt_matrix *head, takt_error *error);
    void (*detach)(takt_step *step);

    /* One thread at a time may use these three, even while steps run. */
    takt_status (*write)(takt_step *step, const uint8_t *start, size_t bytes, takt_error *error);
    /* It sees nothing of a step that is submitted later. For a page, it does not wait. */
    void (*begin_read)(takt_step *step, const uint8_t *start, size_t bytes);
    takt_status (*end_read)(takt_step *step, const uint8_t **bytes, takt_error *error);

    /* Between steps. It reads the twins of these bytes. */
    takt_status (*measure)(takt_step *step, const uint8_t *start, size_t bytes, takt_rates *rates,
                           takt_error *error);
} takt_gpu_driver;

/* In a build without Vulkan, the first two say so and the rest are NULL. */
extern const takt_gpu_driver takt_vulkan;

#define takt_fail_lost(error, gpu)                                                                 \
    takt_fail(                                                                                     \
        error, TAKT_ERR_DEVICE,                                                                    \
        "the GPU (%s) was lost: its driver reset it or failed, and only a restart mends that",     \
        (gpu)->info.name)

#endif
