/* Where a model's bytes are on the device, and how they get there and back. */
#include "backend/vulkan/model.h"

/* ---- The backend's own ---- */

gpu_inputs takt_vk_inputs_of(const takt_step *step, takt_gpu_limits limits, gpu_address address) {
    const size_t blocks = takt_divide_up(takt_widest_row(&step->shape), TAKT_BLOCK_COLUMNS);
    return (gpu_inputs){address, (uint32_t)blocks,
                        (uint32_t)takt_round_up(limits.rows, GPU_MATRIX_INPUTS)};
}

static size_t take(takt_layout *layout, size_t count, size_t item_size) {
    const size_t offset = layout->bytes;
    takt_layout_take(layout, count, item_size);
    return offset;
}

static size_t table_data_bytes(const takt_shape *shape, takt_gpu_limits limits) {
    const size_t pages = takt_divide_up(limits.context_tokens, TAKT_PAGE_TOKENS);
    return limits.rows * TAKT_ROPES * shape->turned_size * sizeof(float) +
           takt_min(limits.rows, TAKT_MAX_STREAMS) * pages * sizeof(gpu_address);
}

takt_vk_places takt_vk_places_of(const takt_step *step, takt_gpu_limits limits) {
    const takt_shape *shape = &step->shape;
    takt_vk_places places;
    takt_layout device = {0};
    take(&device, 1 + limits.rows, sizeof(struct gpu_row));
    places.kept_rows = take(&device, 1 + limits.rows, sizeof(struct gpu_row));
    places.row_data = take(&device, 1, table_data_bytes(shape, limits));
    takt_layout host = device;

    const gpu_inputs inputs = takt_vk_inputs_of(step, limits, 0);
    const size_t spans = takt_divide_up(limits.context_tokens, GPU_SPAN_TOKENS);
    const size_t few_queries = takt_min(limits.rows, TAKT_VK_FEW_ROWS) * shape->heads;
    places.inputs =
        take(&device, (size_t)inputs.rows * inputs.blocks, TAKT_BLOCK_COLUMNS + 2 * sizeof(float));
    places.span_results =
        take(&device, few_queries * spans, (shape->head_size + 2) * sizeof(float));
    places.logits = take(&device, limits.logit_rows, step->logits.stride * sizeof(float));
    places.device_bytes = device.bytes;

    places.orders = take(&host, 2, TAKT_CACHE_LINE_BYTES);
    places.shortlists = take(&host, limits.logit_rows, sizeof(takt_shortlist));
    places.fetched = take(&host, takt_max(step->logits.stride, step->normed.stride), sizeof(float));
    places.piece = take(&host, 1, takt_max(TAKT_GPU_PIECE_BYTES, step->kv.page_bytes));
    places.host_bytes = host.bytes;
    return places;
}

/* ---- Twins ---- */

takt_status takt_vk_add_twin(takt_step *step, const void *start, size_t bytes, takt_error *error) {
    takt_gpu_model *model = step->gpu;
    takt_vk_buffer *last = &model->twins[takt_max(model->twin_count, 1) - 1];
    if (last->twin_of && last->twin_of + last->bytes == start &&
        last->bytes + bytes <= model->device->usual_buffer_bytes) {
        last->bytes += bytes;
        return TAKT_OK;
    }
    if (model->twin_count == TAKT_VK_MOST_TWINS)
        return takt_fail(error, TAKT_ERR_LIMIT, "the model needs more than %d of the GPU's buffers",
                         TAKT_VK_MOST_TWINS);
    model->twins[model->twin_count++] = (takt_vk_buffer){bytes, start};
    return TAKT_OK;
}

takt_status takt_vk_take_twins(takt_step *step, takt_error *error) {
    takt_gpu_model *model = step->gpu;
    for (takt_vk_buffer *twin = model->twins; twin < model->twins + model->twin_count; twin++) {
        TAKT_TRY(takt_vk_buffer_take(model->device, twin, false, error));
        TAKT_TRY(takt_vk_copy(model, &model->side, twin->address, 0, twin->bytes, error));
    }
    return TAKT_OK;
}

/* Bytes before a twin's start wrap round to a distance past its end. */
static const takt_vk_buffer *twin_with(const takt_gpu_model *model, const void *pointer) {
    const takt_vk_buffer *twin = model->twins;
    while ((uintptr_t)pointer - (uintptr_t)twin->twin_of >= twin->bytes)
        twin++;
    return twin;
}

gpu_address takt_vk_address(const takt_gpu_model *model, const void *pointer) {
    if (!pointer)
        return 0;
    const takt_vk_buffer *twin = twin_with(model, pointer);
    return twin->address + (size_t)((const uint8_t *)pointer - twin->twin_of);
}

gpu_vectors takt_vk_vectors(const takt_gpu_model *model, takt_vectors vectors) {
    return (gpu_vectors){takt_vk_address(model, vectors.values), (uint32_t)vectors.width,
                         (uint32_t)vectors.stride};
}

/* ---- Copies ---- */

void takt_vk_record_copy(takt_gpu_model *model, const takt_vk_channel *channel, size_t groups) {
    const gpu_address order = model->host.address + channel->order;
    takt_vk_dispatch(&model->recorder, (takt_vk_job){&takt_vk_copy_shader, {groups}}, &order,
                     sizeof order);
}

void takt_vk_order(takt_gpu_model *model, const takt_vk_channel *channel, gpu_address to,
                   gpu_address from, size_t bytes) {
    const struct gpu_order order = {to, from, (uint32_t)takt_divide_up(bytes, 16)};
    memcpy(model->host.mapped + channel->order, &order, sizeof order);
}

takt_status takt_vk_run(takt_gpu_model *model, takt_vk_channel *channel, VkCommandBuffer commands,
                        takt_error *error) {
    takt_vk_submit(model->device, &commands, 1, &channel->fence);
    return takt_vk_wait(model->device, &channel->fence, error);
}

takt_status takt_vk_copy(takt_gpu_model *model, takt_vk_channel *channel, gpu_address to,
                         gpu_address from, size_t bytes, takt_error *error) {
    takt_vk_order(model, channel, to, from, bytes);
    return takt_vk_run(model, channel, channel->copy, error);
}

/* Between the host's room for a piece and the twins, all but the last of which it waits for. */
static void start_piece(takt_gpu_model *model, const uint8_t *start, size_t bytes, bool to_twins) {
    for (size_t done = 0; done < bytes;) {
        if (done > 0)
            takt_vk_wait(model->device, &model->side.fence, NULL);
        const takt_vk_buffer *twin = twin_with(model, start + done);
        const size_t part =
            takt_min(bytes - done, (size_t)(twin->twin_of + twin->bytes - (start + done)));
        const gpu_address in_host = model->host.address + model->places.piece + done;
        const gpu_address in_twin = takt_vk_address(model, start + done);
        takt_vk_order(model, &model->side, to_twins ? in_twin : in_host,
                      to_twins ? in_host : in_twin, part);
        takt_vk_submit(model->device, &model->side.copy, 1, &model->side.fence);
        done += part;
    }
}

takt_status takt_vk_write(takt_step *step, const uint8_t *start, size_t bytes, takt_error *error) {
    takt_gpu_model *model = step->gpu;
    memcpy(model->host.mapped + model->places.piece, start, bytes);
    start_piece(model, start, bytes, true);
    return takt_vk_wait(model->device, &model->side.fence, error);
}

void takt_vk_begin_read(takt_step *step, const uint8_t *start, size_t bytes) {
    start_piece(step->gpu, start, bytes, false);
}

takt_status takt_vk_end_read(takt_step *step, const uint8_t **bytes, takt_error *error) {
    takt_gpu_model *model = step->gpu;
    *bytes = model->host.mapped + model->places.piece;
    return takt_vk_wait(model->device, &model->side.fence, error);
}
