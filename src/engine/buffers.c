#include "engine/buffers.h"

#include "engine/draft/drafters.h"

static void lay_out_tower(takt_model *model, size_t threads, takt_layout *layout) {
    takt_tower *tower = &model->encoding.tower;
    tower->config = &model->config.tower;
    tower->text_step = &model->step;
    tower->text_weights = &model->weights;
    model->weights.tower = &tower->weights;
    takt_tower_lay_out(tower, threads, layout);
}

void takt_lay_out_scratch(takt_model *model, const takt_blueprint *blueprint, takt_kv_type kv_type,
                          takt_layout *layout) {
    const takt_shape *shape = &model->config.shape;
    const takt_plan *plan = &model->plan;
    const size_t chunk = takt_min(blueprint->options.chunk_tokens, plan->context_tokens);
    model->most_undrafted_rows = takt_max(chunk, plan->streams);
    model->most_rows = takt_most_rows(&blueprint->options, plan->context_tokens);
    model->step.shape = *shape;
    uint8_t *pages = model->step.kv.pages;
    model->step.kv = takt_page_layout(shape, kv_type);
    model->step.kv.pages = pages;
    model->step.state = takt_state_layout_of(shape, kv_type, model->most_rows);
    takt_step_lay_out(&model->step, model->most_rows, plan->context_tokens,
                      blueprint->runtime->info.threads, layout);
    takt_sampler_lay_out(&model->sampler, shape->vocabulary, layout);
    model->weights.layers =
        takt_layout_take(layout, shape->layers + shape->has_draft_head, sizeof(takt_layer));
    if (model->config.tower.kind)
        lay_out_tower(model, blueprint->runtime->info.threads, layout);
}

void takt_lay_out_requests(takt_model *model, const takt_blueprint *blueprint,
                           takt_layout *layout) {
    const takt_plan *plan = &model->plan;
    model->prompt = takt_layout_take(layout, plan->context_tokens, sizeof(takt_token));
    model->batch = takt_layout_take(layout, plan->streams, sizeof(takt_request *));
    model->copies = takt_layout_take(layout, plan->streams, sizeof(takt_page_copy));
    takt_page_pool_lay_out(&model->pages, plan->kv_tokens / TAKT_PAGE_TOKENS, layout);
    model->states.count = plan->states;
    model->states.states = takt_layout_take(layout, plan->states, sizeof(takt_state));
    model->state_orders = takt_layout_take(layout, 2 * plan->states, sizeof(takt_state_order));
    const size_t state_pages = plan->states * takt_state_pages(&model->step.state, &model->step.kv);
    takt_prefix_list_lay_out(&model->prefixes, model->pages.page_count + state_pages, layout);
    model->prefix_piece = takt_layout_take(layout, 1, model->step.kv.head_bytes);
    takt_reply_cache_lay_out(&model->replies, blueprint->options.reply_cache_tokens, layout);
    takt_phrases_lay_out(&model->drafting, blueprint->options.phrase_bytes, layout);

    /* A second place for each stream: for a request that was freed during its step, or for an
     * urgent one that finds the queue full. */
    model->place_count = 2 * (size_t)plan->streams + blueprint->options.queue_requests;
    model->line = takt_layout_take(layout, model->place_count, sizeof(takt_request *));
    model->places = takt_layout_take(layout, model->place_count, sizeof(takt_request));
    const size_t pages = takt_pages_for(plan->context_tokens);
    for (size_t i = 0; i < model->place_count; i++) {
        takt_sequence sequence = {0};
        sequence.tokens = takt_layout_take(layout, plan->context_tokens, sizeof(takt_token));
        sequence.pages = takt_layout_take(layout, pages, sizeof(uint32_t));
        if (model->places)
            model->places[i].sequence = sequence;
    }
}
