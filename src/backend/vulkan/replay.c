/* Records each pass at load, and at each step writes down its rows and replays one recording. */
#include "backend/vulkan/model.h"

enum { TABLE_GROUPS = 8, LIST_HEADER_BYTES = 16 };

/* ---- The table ---- */

static struct gpu_row *list_at(const takt_gpu_model *model, size_t offset, size_t row_count) {
    const uint32_t count = (uint32_t)row_count;
    memcpy(model->host.mapped + offset, &count, sizeof count);
    return (struct gpu_row *)(model->host.mapped + offset + LIST_HEADER_BYTES);
}

/* These two write at `*end`, move that on, and return the address that the device will see. */
static gpu_address put_pages(const takt_step *step, const takt_row *last, size_t *end) {
    const takt_gpu_model *model = step->gpu;
    const gpu_address address = model->own.address + *end;
    gpu_address *pages = (gpu_address *)(model->host.mapped + *end);
    const size_t count = last->position / TAKT_PAGE_TOKENS + 1;
    for (size_t i = 0; i < count; i++)
        pages[i] = takt_vk_address(model, takt_kv_head(&step->kv, last->pages[i], 0, 0));
    *end += count * sizeof *pages;
    return address;
}

static gpu_address put_turns(const takt_step *step, const takt_row *row, size_t *end) {
    const gpu_address address = step->gpu->own.address + *end;
    const size_t size = step->shape.turned_size;
    for (size_t rope = 0; rope < TAKT_ROPES && step->turns[rope].values; rope++) {
        takt_find_turns(&step->ropes[rope], row->position, size / 2,
                        (float *)(step->gpu->host.mapped + *end));
        *end += size * sizeof(float);
    }
    return address;
}

static void put_run(const takt_step *step, takt_run run, struct gpu_row *rows, size_t *end) {
    const size_t last = run.first_row + run.end - run.start - 1;
    const gpu_address pages = put_pages(step, &step->rows[last], end);
    for (uint32_t index = run.first_row; index <= last; index++)
        rows[index] = (struct gpu_row){
            .pages = pages,
            .state = takt_vk_address(step->gpu, run.state),
            .turns = put_turns(step, &step->rows[index], end),
            .token = (uint32_t)step->rows[index].token,
            .position = step->rows[index].position,
            .source = index,
            .start = run.start,
            .drafts_start = run.drafts_start,
            .end = run.end,
            .unsettled_count = step->rows[run.first_row].unsettled_count,
        };
}

/* Returns its size. */
static size_t write_table(const takt_step *step) {
    const takt_gpu_model *model = step->gpu;
    struct gpu_row *rows = list_at(model, 0, step->row_count);
    takt_run runs[TAKT_MAX_STREAMS];
    const size_t run_count = takt_list_runs(step, runs);
    size_t end = model->places.row_data;
    for (size_t i = 0; i < run_count; i++)
        put_run(step, runs[i], rows, &end);

    struct gpu_row *kept = list_at(model, model->places.kept_rows, 0);
    size_t kept_count = 0;
    for (size_t i = 0; i < step->row_count; i++)
        if (step->rows[i].wants_logits)
            kept[kept_count++] = rows[i];
    list_at(model, model->places.kept_rows, kept_count);
    return end;
}

/* ---- Replaying ---- */

/* A recording starts by copying the table to the device, where its shaders read it faster. */
static takt_status replay(takt_gpu_model *model, const takt_vk_recording *recording,
                          size_t table_bytes, takt_error *error) {
    takt_vk_order(model, &model->steps, model->own.address, model->host.address, table_bytes);
    takt_vk_submit(model->device, recording->parts, recording->part_count, &model->steps.fence);
    return takt_vk_wait(model->device, &model->steps.fence, error);
}

static const takt_vk_recording *recording_for(const takt_gpu_model *model, takt_model_pass pass,
                                              size_t rows) {
    const takt_vk_recording *recording = model->recordings;
    while (recording->pass != pass || recording->rows < rows)
        recording++;
    return recording;
}

static uint64_t mixers_ns(const takt_gpu_model *model, uint32_t count) {
    const takt_vk_device *device = model->device;
    uint64_t times[2 * TAKT_MAX_LAYERS];
    if (count == 0 ||
        device->vk.GetQueryPoolResults(device->handle, model->timestamps, 0, count, sizeof times,
                                       times, sizeof *times, VK_QUERY_RESULT_64_BIT) != VK_SUCCESS)
        return 0;
    uint64_t ticks = 0;
    for (size_t i = 0; i < count; i += 2)
        ticks += (times[i + 1] - times[i]) & UINT64_MAX >> (64 - device->offer.timestamp_bits);
    return (uint64_t)((double)ticks * device->offer.limits.timestampPeriod);
}

/* Here and below, a failure leaves the device lost, which the engine sees as it ends the step. */
void takt_vk_run_pass(takt_step *step, takt_model_pass pass, const struct takt_weights *weights) {
    (void)weights;
    const takt_vk_recording *recording = recording_for(step->gpu, pass, step->row_count);
    if (replay(step->gpu, recording, write_table(step), NULL) == TAKT_OK)
        step->attention_ns += mixers_ns(step->gpu, recording->timestamp_count);
    if (recording->drops_rows)
        takt_drop_from_list(step);
}

void takt_vk_logits(takt_step *step, const size_t *rows, size_t row_count,
                    const takt_matrix *head) {
    (void)head;
    takt_gpu_model *model = step->gpu;
    struct gpu_row *list = list_at(model, 0, row_count);
    for (size_t i = 0; i < row_count; i++)
        list[i].source = (uint32_t)rows[i];
    replay(model, recording_for(model, NULL, row_count),
           LIST_HEADER_BYTES + row_count * sizeof *list, NULL);
}

/* The whole head costs a GPU little more than the trip there and back. */
void takt_vk_some_logits(takt_step *step, size_t row, const uint64_t *mask,
                         const takt_matrix *head) {
    (void)mask;
    takt_vk_logits(step, &row, 1, head);
}

static float *fetch(takt_gpu_model *model, gpu_address from, size_t count) {
    takt_vk_copy(model, &model->steps, model->host.address + model->places.fetched, from,
                 count * sizeof(float), NULL);
    return (float *)(model->host.mapped + model->places.fetched);
}

float *takt_vk_logits_of(takt_step *step, size_t slot) {
    const size_t offset = step->gpu->places.logits + slot * step->logits.stride * sizeof(float);
    return fetch(step->gpu, step->gpu->own.address + offset, step->logits.width);
}

const float *takt_vk_hidden_of(takt_step *step, size_t row) {
    return fetch(step->gpu, takt_vk_address(step->gpu, takt_vector(step->normed, row)),
                 step->normed.width);
}

_Static_assert(TAKT_SHORTLIST == GPU_SHORTLIST, "shaders/select.comp fills one");

const takt_shortlist *takt_vk_shortlist_of(takt_step *step, size_t slot) {
    const takt_gpu_model *model = step->gpu;
    const takt_shortlist *shortlist =
        (const takt_shortlist *)(model->host.mapped + model->places.shortlists) + slot;
    return !model->device->gpu.is_lost && shortlist->count > 0 ? shortlist : NULL;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): its twin is written. */
void takt_vk_copy_twin(takt_step *step, uint8_t *to, const uint8_t *from, size_t bytes) {
    takt_gpu_model *model = step->gpu;
    takt_vk_copy(model, &model->steps, takt_vk_address(model, to), takt_vk_address(model, from),
                 bytes, NULL);
}

/* ---- Recording ---- */

static void begin_recording(takt_step *step, takt_model_pass pass, size_t rows) {
    takt_gpu_model *model = step->gpu;
    model->recordings[model->recording_count] = (takt_vk_recording){pass, rows};
    takt_vk_begin(&model->recorder);
    takt_vk_record_copy(model, &model->steps, TABLE_GROUPS);
}

/* With no rows every shader returns at once, but the driver has had to get them all ready. */
static takt_status end_recording(takt_gpu_model *model, takt_error *error) {
    takt_vk_recording *recording = &model->recordings[model->recording_count];
    TAKT_TRY(takt_vk_end(&model->recorder, &recording->parts[recording->part_count++], error));
    model->recording_count++;
    list_at(model, 0, 0);
    list_at(model, model->places.kept_rows, 0);
    return replay(model, recording, model->places.row_data, error);
}

takt_status takt_vk_record_pass(takt_step *step, takt_model_pass pass,
                                const struct takt_weights *weights, takt_error *error) {
    const size_t most_rows = step->gpu->limits.rows;
    for (size_t rows = 1; rows < 2 * most_rows; rows *= 2) {
        begin_recording(step, pass, takt_min(rows, most_rows));
        pass(step, weights);
        TAKT_TRY(end_recording(step->gpu, error));
    }
    return TAKT_OK;
}

takt_status takt_vk_record_head(takt_step *step, const takt_matrix *head, takt_error *error) {
    for (size_t rows = 1; rows < 2 * step->logit_rows; rows *= 2) {
        begin_recording(step, NULL, takt_min(rows, step->logit_rows));
        takt_vk_record_logits(step, head);
        TAKT_TRY(end_recording(step->gpu, error));
    }
    return TAKT_OK;
}
