/* What differs for a model that runs on a GPU: its plan, its load, and the way to its bytes. */
#ifndef TAKT_ENGINE_GPU_H
#define TAKT_ENGINE_GPU_H

#include "engine/blueprint.h"
#include "engine/model.h"

/* Moves the weights, KV and states in the model's plan to the GPU. Its step has been laid out. */
void takt_gpu_plan(takt_model *model);

/* Once the model is whole in the host: takes the GPU's memory, fills it, and records the passes. */
takt_status takt_gpu_load(takt_model *model, const takt_blueprint *blueprint, takt_error *error);

static inline bool takt_gpu_is_lost(const takt_model *model) {
    return model->step.gpu && model->runtime->gpu->is_lost;
}

/* The rest do nothing for a model on the CPU. Call them under its `prefix_mutex`. */

/* Sends on a page's worth of keys and values or of a state, which the host has just written. */
takt_status takt_gpu_send_page(takt_model *model, const uint8_t *page, takt_error *error);

/* Gives back the host's copy of any pages and states that it has written. */
void takt_gpu_forget_pages(const takt_model *model);

/* Reads the GPU's weights back, and holds them against the packed ones. */
takt_status takt_gpu_check_weights(takt_model *model, takt_error *error);

#endif
