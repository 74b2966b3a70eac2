#include "rig.h"

#include <stdio.h>

#include "kernels/scalar_math.h"

enum { RIG_BYTES = 256 * 1024 * 1024 };

takt_gpu *rig_gpu;
const takt_kernels *rig_kernels;
bool rig_distrusts_device;

static void expect_ok(takt_status status, const takt_error *error) {
    if (status != TAKT_OK)
        fail_msg("%s", error->message);
}

/* ---- Setting up ---- */

void rig_open(rig *r, takt_shape shape, takt_kv_type kv_type, size_t most_rows) {
    *r = (rig){.most_rows = most_rows, .chance = {2026}, .memory = takt_os_pages_take(RIG_BYTES)};
    r->layout.base = r->memory;
    takt_step *step = &r->step;
    step->shape = shape;
    step->kernels = rig_kernels;
    step->kv = takt_page_layout(&shape, kv_type);
    step->state = takt_state_layout_of(&shape, kv_type, most_rows);
    takt_step_lay_out(step, most_rows, RIG_CONTEXT, 1, &r->layout);
    for (size_t rope = 0; rope < TAKT_ROPES; rope++) {
        step->ropes[rope].gain = 1.125;
        for (size_t pair = 0; pair < shape.turned_size / 2; pair++)
            step->ropes[rope].frequencies[pair] = random_between(&r->chance, 0, 1);
    }

    /* The pages are out of order, and full of NaNs where nothing has been stored. */
    const size_t page_count = RIG_SEQUENCES * RIG_SEQUENCE_PAGES;
    step->kv.pages = takt_layout_take(&r->layout, page_count, step->kv.page_bytes);
    memset(step->kv.pages, 0xFF, page_count * step->kv.page_bytes);
    for (uint32_t page = 0; page < page_count; page++)
        r->pages[page % RIG_SEQUENCES][page / RIG_SEQUENCES] = (uint32_t)(page * 7 % page_count);
    for (size_t i = 0; i < RIG_SEQUENCES && step->state.bytes > 0; i++)
        r->states[i] = takt_layout_take(&r->layout, 1, takt_state_room(step));
    r->weights_offset = r->layout.bytes;
}

const float *rig_floats(rig *r, size_t count, float least, float most) {
    float *values = takt_layout_take(&r->layout, count, sizeof(float));
    for (size_t i = 0; i < count; i++)
        values[i] = random_between(&r->chance, least, most);
    return values;
}

/* Some are small enough to be subnormal halves. */
static uint16_t random_half(rig *r, takt_form_id form, float magnitude) {
    const float value = random_between(&r->chance, -magnitude, magnitude) *
                        (random_below(&r->chance, 7) ? 1 : 1e-4F);
    return form == TAKT_FORM_BF16 ? takt_bf16_from_float(value) : takt_f16_from_float(value);
}

/* Two rows have the extreme codes, with which a sum is most likely to overflow. */
static void fill_group(rig *r, takt_form_id id, size_t row, uint8_t *packed) {
    const takt_form *form = &takt_forms[id];
    const uint8_t lowest = form->levels == TAKT_LEVELS_SIGNED ? 0x80 : 0;
    takt_group group = {random_half(r, id, 0.02F), random_half(r, id, 0.02F)};
    for (size_t i = 0; i < TAKT_SUBSCALES; i++)
        group.subscales[i] = (uint8_t)random_below(&r->chance, 1U << form->subscale_bits);
    for (size_t i = 0; i < form->group_columns; i++) {
        const uint8_t code = row == 0   ? lowest
                             : row == 1 ? (uint8_t)~lowest
                                        : (uint8_t)random_bits(&r->chance);
        group.codes[i] = code & (uint8_t)((1U << form->bits) - 1);
    }
    takt_group_put(form, &group, row, packed);
}

static void fill_row(rig *r, const takt_matrix *matrix, uint8_t *tile, size_t row) {
    const takt_form *form = &takt_forms[matrix->form];
    if (takt_form_is_dense(form)) {
        for (size_t column = 0; column < matrix->columns; column++)
            ((uint16_t *)tile)[column * TAKT_TILE_ROWS + row] = random_half(r, matrix->form, 0.2F);
        return;
    }
    if (form->scales_rows)
        ((float *)tile)[row] = random_between(&r->chance, 0.01F, 0.1F);
    for (size_t group = 0; group < matrix->columns / form->group_columns; group++)
        fill_group(r, matrix->form, row, tile + takt_group_offset(form, group));
}

takt_matrix rig_matrix(rig *r, takt_form_id form, size_t rows, size_t columns) {
    const size_t tile_bytes = takt_tile_bytes(&takt_forms[form], columns);
    uint8_t *tiles = takt_layout_take(&r->layout, takt_divide_up(rows, TAKT_TILE_ROWS), tile_bytes);
    const takt_matrix matrix = {form, rows, columns, tiles, tile_bytes, form == TAKT_FORM_TERNARY};
    for (size_t row = 0; row < rows; row++)
        fill_row(r, &matrix, tiles + row / TAKT_TILE_ROWS * tile_bytes, row % TAKT_TILE_ROWS);
    return matrix;
}

static void send_bytes(rig *r, const uint8_t *start, size_t bytes) {
    takt_error error;
    for (size_t at = 0; at < bytes; at += TAKT_GPU_PIECE_BYTES)
        expect_ok(takt_vulkan.write(&r->step, start + at,
                                    takt_min(bytes - at, TAKT_GPU_PIECE_BYTES), &error),
                  &error);
}

/* Pages and states lie in several buffers, as those of a large pool do. */
static void add_twins(rig *r) {
    takt_step *step = &r->step;
    takt_error error;
    step->gpu->device->usual_buffer_bytes = 5 * step->kv.page_bytes;
    expect_ok(takt_vulkan.add_twin(step, step->x.values, step->vector_bytes, &error), &error);
    for (uint32_t page = 0; page < RIG_SEQUENCES * RIG_SEQUENCE_PAGES; page++)
        expect_ok(takt_vulkan.add_twin(step, takt_kv_head(&step->kv, page, 0, 0),
                                       step->kv.page_bytes, &error),
                  &error);
    for (size_t i = 0; i < RIG_SEQUENCES && r->states[i]; i++)
        expect_ok(takt_vulkan.add_twin(step, r->states[i], takt_state_room(step), &error), &error);
    const size_t weight_bytes = r->layout.bytes - r->weights_offset;
    if (weight_bytes > 0)
        expect_ok(takt_vulkan.add_twin(step, r->memory + r->weights_offset, weight_bytes, &error),
                  &error);
    expect_ok(takt_vulkan.take_twins(step, &error), &error);
}

void rig_start(rig *r, takt_model_pass pass) {
    takt_step *step = &r->step;
    r->reference = *step;
    takt_error error;
    const takt_gpu_limits limits = {r->most_rows, takt_min(r->most_rows, TAKT_LOGIT_ROWS),
                                    RIG_CONTEXT};
    expect_ok(takt_vulkan.attach(rig_gpu, step, limits, &error), &error);
    if (rig_distrusts_device) {
        step->gpu->recorder.arithmetic.device_fuses = false;
        step->gpu->recorder.arithmetic.device_keeps_halves = false;
    }
    add_twins(r);
    send_bytes(r, step->kv.pages, (size_t)(r->memory + r->layout.bytes - step->kv.pages));
    expect_ok(takt_vulkan.record_pass(step, pass, NULL, &error), &error);
}

/* ---- Steps ---- */

takt_row *rig_add_rows(rig *r, size_t sequence, size_t position, size_t count, size_t draft_count) {
    takt_row *first = &r->step.rows[r->step.row_count];
    r->step.row_count += count;
    assert_in_range(r->step.row_count, 1, r->most_rows);
    for (size_t i = 0; i < count; i++)
        first[i] = (takt_row){
            .token = (takt_token)random_below(&r->chance, r->step.shape.vocabulary),
            .position = (uint32_t)(position + i),
            .pages = r->pages[sequence],
            .wants_logits = random_below(&r->chance, 2),
            .is_draft = i + draft_count >= count,
            .state = r->states[sequence],
        };
    return first;
}

typedef struct vector_list {
    takt_vectors items[16];
} vector_list;

/* The last two are spoilt by a DeltaNet. */
static vector_list vectors_of(const takt_step *s) {
    return (vector_list){{s->x, s->normed, s->q, s->k, s->v, s->mixed, s->hidden, s->gated_q,
                          s->q_gates, s->triples, s->delta_inputs, s->delta_gates, s->delta_outputs,
                          s->gathered, s->times, s->rates}};
}

void rig_send(rig *r) {
    send_bytes(r, (const uint8_t *)r->step.x.values, r->step.vector_bytes);
}

void rig_fill(rig *r, float magnitude) {
    const vector_list list = vectors_of(&r->step);
    memset(r->step.x.values, 0, r->step.vector_bytes);
    for (size_t i = 0; i < TAKT_COUNT(list.items); i++)
        for (size_t row = 0; row < r->most_rows; row++)
            for (size_t column = 0; column < list.items[i].width; column++)
                takt_vector(list.items[i], row)[column] =
                    random_between(&r->chance, -magnitude, magnitude);
}

const float *rig_read(rig *r, const float *values, size_t count) {
    takt_error error;
    const uint8_t *bytes = NULL;
    takt_vulkan.begin_read(&r->step, (const uint8_t *)values, count * sizeof(float));
    expect_ok(takt_vulkan.end_read(&r->step, &bytes, &error), &error);
    return (const float *)bytes;
}

/* NaNs are all alike. So are values so small that a subnormal, which a device may flush, shows. */
void rig_expect_bits(const float *found, const float *expected, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const bool are_tiny = fabsf(found[i]) < 0x1p-96F && fabsf(expected[i]) < 0x1p-96F;
        const bool are_nans = isnan(found[i]) && isnan(expected[i]);
        if (!are_tiny && !are_nans && takt_float_bits(found[i]) != takt_float_bits(expected[i]))
            fail_msg("value %zu is %a, not %a", i, found[i], expected[i]);
    }
}

static void expect_same_sequences(rig *r) {
    const uint8_t *end = r->memory + r->weights_offset;
    for (const uint8_t *at = r->step.kv.pages; at < end; at += TAKT_GPU_PIECE_BYTES) {
        const size_t bytes = takt_min((size_t)(end - at), TAKT_GPU_PIECE_BYTES);
        assert_true(memcmp(rig_read(r, (const float *)at, bytes / sizeof(float)), at, bytes) == 0);
    }
}

void rig_expect_agreement(rig *r, takt_model_pass pass) {
    static takt_row rows[TAKT_MAX_CHUNK_TOKENS];
    r->reference.rows = memcpy(rows, r->step.rows, r->step.row_count * sizeof *rows);
    r->reference.row_count = r->step.row_count;
    rig_send(r);
    takt_run_pass(&r->step, pass, NULL);
    takt_run_pass(&r->reference, pass, NULL);
    assert_false(rig_gpu->is_lost);
    assert_int_equal(r->step.row_count, r->reference.row_count);

    const vector_list list = vectors_of(&r->step);
    for (size_t i = 0; i + 2 < TAKT_COUNT(list.items); i++) {
        const size_t count = r->most_rows * list.items[i].stride;
        if (count > 0)
            rig_expect_bits(rig_read(r, list.items[i].values, count), list.items[i].values, count);
    }
    expect_same_sequences(r);
    r->step.row_count = 0;
}

void rig_close(rig *r) {
    const takt_vk_recorder *recorder = &r->step.gpu->recorder;
    for (size_t i = 0; i < recorder->pipeline_count; i++)
        printf("ran %s\n", recorder->pipelines[i].shader->name);
    takt_vulkan.detach(&r->step);
    takt_os_pages_free(r->memory, RIG_BYTES);
}
