/* Rounds each new key and value, on its own, into its place in a page. */
#include "backend/cpu/operations.h"
#include "base/limits.h"
#include "kernels/scalar_math.h"

typedef struct append_job {
    const takt_step *step;
    const takt_kv *kv;
    size_t layer;
    takt_vectors k;
    takt_vectors v;
} append_job;

/* Where one position of one head goes. */
typedef struct slot {
    const takt_kv *kv;
    uint8_t *head;
    uint8_t *key_tile;
    size_t key_row;
    size_t column; /* Of the value tiles. */
} slot;

static slot slot_in(const takt_kv *kv, uint8_t *head, size_t position) {
    const size_t column = position % TAKT_PAGE_TOKENS;
    uint8_t *key_tile = head + column / TAKT_TILE_ROWS * kv->key_tile_bytes;
    return (slot){kv, head, key_tile, column % TAKT_TILE_ROWS, column};
}

static void store_value(slot at, size_t tile, const void *values, size_t size) {
    uint8_t *tiles = at.head + at.kv->values_offset;
    memcpy(tiles + tile * at.kv->value_tile_bytes + at.column * size, values, size);
}

static void append_f16(const takt_step *step, slot at, const float *key, const float *value) {
    const size_t head_size = step->shape.head_size;
    uint16_t halves[TAKT_MAX_HEAD_SIZE];
    step->kernels->round_to_f16(key, head_size, halves);
    uint16_t *key_tile = (uint16_t *)at.key_tile;
    for (size_t i = 0; i < head_size; i++)
        key_tile[i * TAKT_TILE_ROWS + at.key_row] = halves[i];

    step->kernels->round_to_f16(value, head_size, halves);
    for (size_t tile = 0; tile < head_size / TAKT_TILE_ROWS; tile++)
        store_value(at, tile, halves + tile * TAKT_TILE_ROWS, 2 * TAKT_TILE_ROWS);
}

/* Returns the number of blocks. With `one_scale`, the whole head shares it. */
static size_t quantize_head(const takt_step *step, const float *head, bool one_scale,
                            takt_input_block *blocks) {
    const size_t head_size = step->shape.head_size;
    const size_t count = takt_round_up(head_size, TAKT_BLOCK_COLUMNS);
    float padded[TAKT_MAX_HEAD_SIZE];
    memcpy(padded, head, head_size * sizeof(float));
    memset(padded + head_size, 0, (count - head_size) * sizeof(float));
    step->kernels->quantize(padded, count, one_scale ? count : TAKT_BLOCK_COLUMNS, blocks, 1);
    return count / TAKT_BLOCK_COLUMNS;
}

static void append_q8(const takt_step *step, slot at, const float *key, const float *value) {
    const takt_form *form = &takt_forms[TAKT_FORM_Q8];
    takt_input_block blocks[TAKT_MAX_HEAD_SIZE / TAKT_BLOCK_COLUMNS];
    const size_t block_count = quantize_head(step, key, false, blocks);
    for (size_t i = 0; i < block_count; i++) {
        takt_group group;
        group.scale = takt_f16_from_float(blocks[i].scale);
        memcpy(group.codes, blocks[i].codes, TAKT_BLOCK_COLUMNS);
        takt_group_put(form, &group, at.key_row, at.key_tile + takt_group_offset(form, i));
    }

    quantize_head(step, value, true, blocks);
    for (size_t tile = 0; tile < step->shape.head_size / TAKT_TILE_ROWS; tile++) {
        const int8_t *codes = blocks[tile / 2].codes + tile % 2 * TAKT_TILE_ROWS;
        store_value(at, tile, codes, TAKT_TILE_ROWS);
    }
    float *scales = (float *)(at.head + at.kv->scales_offset);
    scales[at.column] = blocks[0].scale;
}

static void append(const takt_step *step, slot at, const float *key, const float *value) {
    if (at.kv->key_form == TAKT_FORM_Q8)
        append_q8(step, at, key, value);
    else
        append_f16(step, at, key, value);
}

void takt_kv_clear_from(const takt_step *step, uint8_t *head, size_t first) {
    const float zeros[TAKT_MAX_HEAD_SIZE] = {0};
    for (size_t position = first; position < TAKT_PAGE_TOKENS; position++)
        append(step, slot_in(&step->kv, head, position), zeros, zeros);
}

/* Threads share out heads, since neighbouring positions share cache lines. */
static void append_head(const void *argument, size_t head, size_t thread) {
    (void)thread;
    const append_job *job = argument;
    const takt_step *step = job->step;
    for (size_t row = 0; row < step->row_count; row++) {
        const size_t position = step->rows[row].position;
        const size_t page = position / TAKT_PAGE_TOKENS;
        uint8_t *stored = takt_row_kv(job->kv, &step->rows[row], page, job->layer, head);
        const float *key = takt_vector(job->k, row) + head * step->shape.head_size;
        const float *value = takt_vector(job->v, row) + head * step->shape.head_size;
        append(step, slot_in(job->kv, stored, position), key, value);
    }
}

void takt_cpu_kv_append(takt_step *step, const takt_kv *kv, size_t layer, takt_vectors k,
                        takt_vectors v) {
    const append_job job = {step, kv, layer, k, v};
    takt_pool_run(step->pool, step->shape.kv_heads, append_head, &job);
}
