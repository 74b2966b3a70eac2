#include "engine/gpu.h"

#include "model/pack.h"

/* The most of the mapped weights that are resident at once: a few pieces, in huge pages. */
static const size_t passing_weight_bytes = 8 * (size_t)TAKT_PACKED_PIECE_BYTES;

/* The head is read once for all of a step's drafts, as far as that is worth the room. */
static takt_gpu_limits limits_of(const takt_model *model) {
    const size_t answer_rows = (size_t)model->plan.streams * (1 + TAKT_MAX_DRAFT_DEPTH);
    const size_t logit_rows =
        takt_min(takt_min(answer_rows, model->most_rows), TAKT_MOST_GPU_LOGIT_ROWS);
    return (takt_gpu_limits){model->most_rows, logit_rows, model->plan.context_tokens};
}

void takt_gpu_plan(takt_model *model) {
    takt_plan *plan = &model->plan;
    const takt_step *step = &model->step;
    plan->gpu_weight_bytes = plan->weight_bytes;
    plan->gpu_kv_bytes = plan->kv_bytes + plan->state_bytes;
    const size_t twin_bytes = plan->gpu_weight_bytes + plan->gpu_kv_bytes + step->vector_bytes;
    const takt_gpu_needs needs = takt_vulkan.needs(step, limits_of(model), twin_bytes);
    plan->gpu_scratch_bytes = step->vector_bytes + needs.device_bytes;
    plan->gpu_bytes = twin_bytes + needs.device_bytes;

    /* The self-check runs one short sequence on the CPU. */
    plan->scratch_bytes += needs.host_bytes + step->kv.page_bytes + step->state.bytes;
    plan->weight_bytes = takt_min(plan->weight_bytes, passing_weight_bytes);
    plan->kv_bytes = plan->state_bytes = 0;
}

/* ---- Weights ---- */

typedef takt_status (*piece_action)(takt_step *step, const uint8_t *piece, size_t bytes,
                                    takt_error *error);

static takt_status for_each_piece(takt_model *model, piece_action act, takt_error *error) {
    const takt_packed *packed = &model->packed;
    for (size_t at = 0; at < packed->weight_bytes; at += TAKT_GPU_PIECE_BYTES) {
        TAKT_TRY(act(&model->step, packed->weights + at,
                     takt_min(TAKT_GPU_PIECE_BYTES, packed->weight_bytes - at), error));
        takt_packed_forget(packed);
    }
    return TAKT_OK;
}

static takt_status compare_piece(takt_step *step, const uint8_t *piece, size_t bytes,
                                 takt_error *error) {
    const uint8_t *found = NULL;
    takt_vulkan.begin_read(step, piece, bytes);
    TAKT_TRY(takt_vulkan.end_read(step, &found, error));
    if (memcmp(found, piece, bytes) != 0)
        return takt_fail_check(error, "checksum", "%s",
                               "the weights in the GPU's memory have changed");
    return TAKT_OK;
}

takt_status takt_gpu_check_weights(takt_model *model, takt_error *error) {
    return model->step.gpu ? for_each_piece(model, compare_piece, error) : TAKT_OK;
}

/* ---- Loading ---- */

static takt_status add_twins(takt_model *model, const takt_blueprint *blueprint,
                             takt_error *error) {
    takt_step *step = &model->step;
    const takt_kv *kv = &step->kv;
    for (uint32_t page = 0; page < model->pages.page_count; page++)
        TAKT_TRY(takt_vulkan.add_twin(step, takt_kv_head(kv, page, 0, 0), kv->page_bytes, error));
    for (size_t i = 0; i < model->states.count; i++)
        TAKT_TRY(takt_vulkan.add_twin(step, model->states.states[i].bytes, takt_state_room(step),
                                      error));
    TAKT_TRY(takt_vulkan.add_twin(step, step->x.values, step->vector_bytes, error));

    const takt_description *description = &blueprint->description;
    const uint8_t *weights = model->packed.weights;
    for (size_t i = 0; i < description->tensor_count; i++) {
        const size_t bytes =
            takt_packed_tensor_bytes(description, blueprint->recipe, &description->tensors[i]);
        TAKT_TRY(takt_vulkan.add_twin(step, weights, bytes, error));
        weights += bytes;
    }
    return TAKT_OK;
}

takt_status takt_gpu_load(takt_model *model, const takt_blueprint *blueprint, takt_error *error) {
    takt_step *step = &model->step;
    TAKT_TRY(takt_vulkan.attach(blueprint->gpu, step, limits_of(model), error));
    TAKT_TRY(add_twins(model, blueprint, error));
    TAKT_TRY(takt_vulkan.take_twins(step, error));
    TAKT_TRY(for_each_piece(model, takt_vulkan.write, error));

    const takt_architecture *architecture = model->config.architecture;
    TAKT_TRY(takt_vulkan.record_pass(step, architecture->forward, &model->weights, error));
    if (step->shape.has_draft_head)
        TAKT_TRY(takt_vulkan.record_pass(step, architecture->guess, &model->weights, error));
    TAKT_TRY(takt_vulkan.record_head(step, &model->weights.head, error));
    /* The driver's compiler has left much behind. */
    takt_os_trim_heap();
    return TAKT_OK;
}

/* ---- Pages and states ---- */

void takt_gpu_forget_pages(const takt_model *model) {
    if (model->step.gpu)
        takt_os_pages_forget(model->step.kv.pages, model->sequence_bytes);
}

takt_status takt_gpu_send_page(takt_model *model, const uint8_t *page, takt_error *error) {
    if (!model->step.gpu)
        return TAKT_OK;
    const takt_status status =
        takt_vulkan.write(&model->step, page, model->step.kv.page_bytes, error);
    takt_gpu_forget_pages(model);
    return status;
}
