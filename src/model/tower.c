#include "model/tower.h"

void takt_tower_lay_out(takt_tower *tower, size_t threads, takt_layout *layout) {
    const takt_tower_config *config = tower->config;
    const takt_shape *shape = &config->shape;
    tower->weights.layers = takt_layout_take(layout, shape->layers, sizeof(takt_layer));
    tower->step.shape = *shape;
    takt_step_lay_out(&tower->step, TAKT_SLICE_ROWS, config->positions, threads, layout);
    tower->stream = takt_vectors_take(layout, config->positions, shape->width);
    if (config->shrink)
        tower->embeddings =
            takt_vectors_take(layout, takt_tower_outputs(config), tower->text_step->shape.width);

    /* A layer is done with its keys and values before the next has any. */
    const size_t page_count = takt_divide_up(config->positions, TAKT_PAGE_TOKENS);
    takt_kv *kv = &tower->step.kv;
    *kv = takt_kv_layout(TAKT_KV_F16, 1, shape->kv_heads, shape->head_size);
    kv->length = config->positions;
    kv->pages = takt_layout_take(layout, page_count, kv->page_bytes);
    tower->pages = takt_layout_take(layout, page_count, sizeof(uint32_t));
    for (uint32_t page = 0; page < page_count && tower->pages; page++)
        tower->pages[page] = page;
}

/* ---- A layer ---- */

void takt_plain_feed_forward(takt_step *s, const takt_layer *w, const takt_curve *curve) {
    takt_layer_norm(s, s->normed, s->x, w->ffn_norm);
    takt_matmul(s, s->hidden, s->normed, &w->up);
    takt_gate(s, s->hidden, s->hidden, curve);
    takt_matmul_add(s, s->x, s->hidden, &w->down);
}

static void store_keys(takt_step *s, const takt_layer *w) {
    const takt_projection projections[] = {{s->k, &w->k}, {s->v, &w->v}};
    takt_layer_norm(s, s->normed, s->x, w->attention_norm);
    takt_matmul_each(s, s->normed, projections, TAKT_COUNT(projections));
    takt_kv_append(s, &s->kv, 0, s->k, s->v);
}

static void finish_layer(takt_step *s, const takt_layer *w, const takt_curve *activation) {
    takt_layer_norm(s, s->normed, s->x, w->attention_norm);
    takt_matmul(s, s->q, s->normed, &w->q);
    takt_attention(s, &s->kv, 0, s->mixed, s->q);
    takt_matmul_add(s, s->x, s->mixed, &w->mixer_out);
    takt_plain_feed_forward(s, w, activation);
}

/* ---- Slices ---- */

static size_t last_stage(const takt_tower_config *config) {
    return 2 * config->shape.layers + 1;
}

static size_t stage_rows(const takt_tower_config *config, size_t stage) {
    return stage == last_stage(config) ? takt_tower_outputs(config) : config->positions;
}

static size_t slice_rows(const takt_tower_config *config, size_t stage) {
    return stage == 0 ? config->kind->stem_rows : TAKT_SLICE_ROWS;
}

size_t takt_tower_slice_count(const takt_tower_config *config) {
    size_t count = 0;
    for (size_t stage = 0; stage <= last_stage(config); stage++)
        count += takt_divide_up(stage_rows(config, stage), slice_rows(config, stage));
    return count;
}

bool takt_tower_is_done(const takt_tower *tower) {
    return tower->stage > last_stage(tower->config);
}

static void run_stage(takt_tower *tower) {
    const takt_tower_config *config = tower->config;
    takt_step *s = &tower->step;
    if (tower->stage == 0) {
        config->kind->stem(tower);
        takt_add_positions(s, s->x, &tower->weights.positions);
    } else if (tower->stage == last_stage(config)) {
        config->kind->hand_over(tower);
    } else if (tower->stage % 2 == 1) {
        store_keys(s, &tower->weights.layers[tower->stage / 2]);
    } else {
        finish_layer(s, &tower->weights.layers[tower->stage / 2 - 1], config->kind->activation);
        if (tower->stage + 1 == last_stage(config))
            takt_layer_norm(s, s->x, s->x, tower->weights.final_norm);
    }
}

void takt_tower_run_slice(takt_tower *tower) {
    const size_t rows = stage_rows(tower->config, tower->stage);
    takt_step *s = &tower->step;
    s->row_count = takt_min(slice_rows(tower->config, tower->stage), rows - tower->done_rows);
    s->x.values = takt_vector(tower->stream, tower->done_rows);
    for (size_t row = 0; row < s->row_count; row++)
        s->rows[row] = (takt_row){
            .position = (uint32_t)(tower->done_rows + row),
            .pages = tower->pages,
            .state = tower->input.state,
        };
    run_stage(tower);

    tower->done_rows += s->row_count;
    if (tower->done_rows == rows) {
        tower->stage++;
        tower->done_rows = 0;
    }
}
