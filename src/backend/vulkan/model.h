/* All that one model has on a device. */
#ifndef TAKT_BACKEND_VULKAN_MODEL_H
#define TAKT_BACKEND_VULKAN_MODEL_H

#include "backend/vulkan/recorder.h"

enum {
    TAKT_VK_MOST_TWINS = 256,
    /* A forward pass, a draft head and the output head, each for up to 11 numbers of rows. */
    TAKT_VK_MOST_RECORDINGS = 33,
    /* With up to so many rows, workgroups share out each row's spans of attention, and a pass is
     * brief enough to be submitted whole. */
    TAKT_VK_FEW_ROWS = 8,
};

/* Where the backend's own things are, as offsets. */
typedef struct takt_vk_places {
    /* A step's table is at the start of both buffers: two lists of rows, and what they point to. */
    size_t kept_rows;
    size_t row_data;

    /* On the device. */
    size_t inputs;
    size_t span_results;
    size_t logits;
    size_t device_bytes;

    /* In the host. */
    size_t orders;
    size_t shortlists;
    size_t fetched;
    size_t piece;
    size_t host_bytes;
} takt_vk_places;

/* A way to the queue, for one thread. */
typedef struct takt_vk_channel {
    takt_vk_fence fence;
    size_t order;         /* Its offset in the host's buffer. */
    VkCommandBuffer copy; /* Carries that out. */
} takt_vk_channel;

typedef struct takt_vk_recording {
    takt_model_pass pass; /* NULL for the output head. */
    size_t rows;          /* The most that it takes. */
    VkCommandBuffer parts[TAKT_MAX_LAYERS + 1];
    size_t part_count;
    uint32_t timestamp_count;
    bool drops_rows;
} takt_vk_recording;

typedef struct takt_gpu_model {
    takt_vk_device *device;
    takt_gpu_limits limits;
    takt_vk_places places;
    takt_vk_buffer own;
    takt_vk_buffer host;
    takt_vk_buffer twins[TAKT_VK_MOST_TWINS];
    size_t twin_count;

    takt_vk_channel steps; /* The engine thread's. */
    takt_vk_channel side;
    VkQueryPool timestamps; /* Before and after each mixer. */

    takt_vk_recorder recorder;
    takt_vk_recording recordings[TAKT_VK_MOST_RECORDINGS];
    size_t recording_count; /* The one after these is being made. */
} takt_gpu_model;

extern const takt_backend takt_vk_backend;

/* ---- memory.c ---- */

takt_vk_places takt_vk_places_of(const takt_step *step, takt_gpu_limits limits);
gpu_inputs takt_vk_inputs_of(const takt_step *step, takt_gpu_limits limits, gpu_address address);

takt_status takt_vk_add_twin(takt_step *step, const void *start, size_t bytes, takt_error *error);
takt_status takt_vk_take_twins(takt_step *step, takt_error *error);

/* Of the twin. 0 for NULL. */
gpu_address takt_vk_address(const takt_gpu_model *model, const void *pointer);
gpu_vectors takt_vk_vectors(const takt_gpu_model *model, takt_vectors vectors);

void takt_vk_record_copy(takt_gpu_model *model, const takt_vk_channel *channel, size_t groups);
/* Leaves an order for the next recording that the channel runs. With no `from`, it zeroes. */
void takt_vk_order(takt_gpu_model *model, const takt_vk_channel *channel, gpu_address to,
                   gpu_address from, size_t bytes);
takt_status takt_vk_run(takt_gpu_model *model, takt_vk_channel *channel, VkCommandBuffer commands,
                        takt_error *error);
takt_status takt_vk_copy(takt_gpu_model *model, takt_vk_channel *channel, gpu_address to,
                         gpu_address from, size_t bytes, takt_error *error);

takt_status takt_vk_write(takt_step *step, const uint8_t *start, size_t bytes, takt_error *error);
void takt_vk_begin_read(takt_step *step, const uint8_t *start, size_t bytes);
takt_status takt_vk_end_read(takt_step *step, const uint8_t **bytes, takt_error *error);

/* ---- operations.c ---- */

void takt_vk_record_logits(takt_step *step, const takt_matrix *head);

/* ---- replay.c ---- */

takt_status takt_vk_record_pass(takt_step *step, takt_model_pass pass,
                                const struct takt_weights *weights, takt_error *error);
takt_status takt_vk_record_head(takt_step *step, const takt_matrix *head, takt_error *error);

void takt_vk_run_pass(takt_step *step, takt_model_pass pass, const struct takt_weights *weights);
void takt_vk_logits(takt_step *step, const size_t *rows, size_t row_count, const takt_matrix *head);
void takt_vk_some_logits(takt_step *step, size_t row, const uint64_t *mask,
                         const takt_matrix *head);
float *takt_vk_logits_of(takt_step *step, size_t slot);
const takt_shortlist *takt_vk_shortlist_of(takt_step *step, size_t slot);
const float *takt_vk_hidden_of(takt_step *step, size_t row);
void takt_vk_copy_twin(takt_step *step, uint8_t *to, const uint8_t *from, size_t bytes);

/* ---- rates.c ---- */

takt_status takt_vk_measure(takt_step *step, const uint8_t *start, size_t bytes, takt_rates *rates,
                            takt_error *error);

#endif
