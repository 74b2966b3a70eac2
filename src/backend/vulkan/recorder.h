/* Writes dispatches into command buffers, and compiles each pipeline when it is first needed. */
#ifndef TAKT_BACKEND_VULKAN_RECORDER_H
#define TAKT_BACKEND_VULKAN_RECORDER_H

#include "backend/vulkan/device.h"
#include "backend/vulkan/shaders.h"

/* A shader's specialisation constants, which shaders/common.glsl numbers in this order. */
typedef struct takt_vk_constants {
    VkBool32 fuses; /* The runtime's class of arithmetic does. */
    VkBool32 device_fuses;
    VkBool32 device_keeps_halves;
    /* These seven are a takt_form's. */
    uint32_t levels;
    uint32_t bits;
    uint32_t group_columns;
    uint32_t offset;
    VkBool32 has_minimum;
    VkBool32 scales_rows;
    uint32_t subscale_bits;
    VkBool32 is_bf16;
    uint32_t batch; /* The rows, or the queries, of a workgroup. */
    uint32_t head_size;
    takt_vk_matrices matrices;
} takt_vk_constants;

typedef struct takt_vk_pipeline {
    const takt_vk_shader *shader;
    takt_vk_constants constants;
    VkPipeline handle;
} takt_vk_pipeline;

/* Each form has a product for each batch, and there are a few dozen others. */
enum { TAKT_VK_MOST_PIPELINES = 192 };

typedef struct takt_vk_recorder {
    takt_vk_device *device;
    VkCommandPool pool;
    takt_vk_constants arithmetic; /* Only the first three are set. */
    takt_vk_pipeline pipelines[TAKT_VK_MOST_PIPELINES];
    size_t pipeline_count;

    VkCommandBuffer commands;
    takt_error fault; /* The first of this recording, after which nothing more is recorded. */
} takt_vk_recorder;

takt_status takt_vk_recorder_open(takt_vk_recorder *recorder, takt_vk_device *device,
                                  takt_error *error);
void takt_vk_recorder_close(takt_vk_recorder *recorder);

takt_vk_constants takt_vk_constants_of(const takt_vk_recorder *recorder, takt_form_id id);

typedef struct takt_vk_job {
    const takt_vk_shader *shader;
    size_t groups[3];                   /* 0 counts as 1. */
    const takt_vk_constants *constants; /* NULL for the arithmetic alone. */
    bool is_beside_last;                /* Neither touches what the other writes. */
} takt_vk_job;

void takt_vk_begin(takt_vk_recorder *recorder);
void takt_vk_dispatch(takt_vk_recorder *recorder, takt_vk_job job, const void *parameters,
                      size_t bytes);
/* Goes on in a new command buffer, and returns the old one, which must be submitted first. */
VkCommandBuffer takt_vk_cut(takt_vk_recorder *recorder);
takt_status takt_vk_end(takt_vk_recorder *recorder, VkCommandBuffer *commands, takt_error *error);

#endif
