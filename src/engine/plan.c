#include "engine/plan.h"

#include <stdio.h>

#include "engine/options.h"
#include "model/pack.h"

enum {
    DEFAULT_CONTEXT = 4096,
    /* The plan shortens an open context no further: below this a model is of little use. */
    LEAST_OPEN_CONTEXT = 256,
    DEFAULT_CHUNK_TOKENS = 64,
    /* Headers are read before there is a plan. They get this much even from a budget that has
     * less, so that its refusal can say what the model needs. */
    LEAST_HEADER_BYTES = 2 * 1024 * 1024,
};

void takt_model_options_init(takt_model_options *options, size_t struct_size) {
    const takt_model_options defaults = {.streams = 1, .chunk_tokens = DEFAULT_CHUNK_TOKENS};
    takt_struct_write(options, struct_size, &defaults, sizeof defaults);
}

void takt_plan_init(takt_plan *plan, size_t struct_size) {
    const takt_plan empty = {0};
    takt_struct_write(plan, struct_size, &empty, sizeof empty);
}

static takt_status read_options(takt_blueprint *blueprint, const takt_model_options *given,
                                takt_error *error) {
    takt_model_options *options = &blueprint->options;
    takt_model_options_init(options, sizeof *options);
    TAKT_TRY(takt_struct_read(options, sizeof *options, given, "takt_model_options", error));
    TAKT_TRY(takt_check_range("the context", options->context_tokens, 0, TAKT_MAX_CONTEXT, error));
    TAKT_TRY(takt_check_range("the stream count", options->streams, 1, TAKT_MAX_STREAMS, error));
    TAKT_TRY(takt_check_range("the chunk", options->chunk_tokens, 1, TAKT_MAX_CHUNK_TOKENS, error));
    TAKT_TRY(takt_check_range("the KV type", options->kv_type, TAKT_KV_F16, TAKT_KV_Q8, error));
    return takt_recipe_find(options->weights, &blueprint->recipe, error);
}

takt_status takt_blueprint_open(takt_blueprint *blueprint, const takt_runtime *runtime,
                                const char *path, const takt_model_options *options,
                                takt_error *error) {
    *blueprint = (takt_blueprint){.runtime = runtime};
    TAKT_REQUIRE(runtime, error);
    blueprint->header_budget.limit_bytes =
        takt_max(LEAST_HEADER_BYTES, takt_budget_free(&runtime->budget));
    TAKT_REQUIRE(path, error);
    TAKT_TRY(read_options(blueprint, options, error));
    takt_description *description = &blueprint->description;
    TAKT_TRY(takt_description_open(description, path, &blueprint->header_budget, error));
    return takt_bpe_measure(&description->source, &blueprint->tokenizer_cost, error);
}

void takt_blueprint_close(takt_blueprint *blueprint) {
    takt_description_close(&blueprint->description);
}

static size_t pages_per_stream(const takt_plan *plan) {
    return takt_divide_up(plan->context_tokens, TAKT_PAGE_TOKENS);
}

void takt_lay_out_scratch(takt_model *model, const takt_blueprint *blueprint, takt_layout *layout) {
    const takt_shape *shape = &model->config.shape;
    const takt_plan *plan = &model->plan;
    const size_t chunk = takt_min(blueprint->options.chunk_tokens, plan->context_tokens);
    model->most_rows = takt_max(chunk, plan->streams);
    model->step.shape = *shape;
    takt_step_lay_out(&model->step, model->most_rows, plan->context_tokens,
                      blueprint->runtime->info.threads, layout);
    takt_sampler_lay_out(&model->sampler, shape->vocabulary, layout);
    model->weights.layers = takt_layout_take(layout, shape->layers, sizeof(takt_layer));
}

void takt_lay_out_streams(takt_model *model, takt_layout *layout) {
    const takt_plan *plan = &model->plan;
    const size_t pages = pages_per_stream(plan);
    model->prompt = takt_layout_take(layout, plan->context_tokens, sizeof(takt_token));
    model->free_pages = takt_layout_take(layout, plan->streams * pages, sizeof(uint32_t));
    model->running = takt_layout_take(layout, plan->streams, sizeof(takt_request *));
    model->streams = takt_layout_take(layout, plan->streams, sizeof(takt_request));
    for (size_t i = 0; i < plan->streams; i++) {
        takt_token *tokens = takt_layout_take(layout, plan->context_tokens, sizeof(takt_token));
        uint32_t *page_table = takt_layout_take(layout, pages, sizeof(uint32_t));
        if (model->streams) {
            model->streams[i].tokens = tokens;
            model->streams[i].pages = page_table;
        }
    }
}

size_t takt_text_scratch_bytes(size_t context_tokens) {
    return TAKT_MIB + 256 * context_tokens;
}

size_t takt_plan_model_bytes(const takt_plan *plan) {
    return plan->total_bytes - plan->runtime_bytes - plan->host_bytes;
}

/* The choices that a plan's size turns on. */
typedef struct choices {
    const takt_recipe *recipe;
    takt_kv_type kv_type;
    size_t context_tokens;
} choices;

/* Packing builds the tokenizer first, and then the weights; no KV or scratch is in use yet. */
static size_t packing_bytes(const takt_blueprint *blueprint, const takt_plan *plan) {
    const takt_bpe_cost *cost = &blueprint->tokenizer_cost;
    const takt_shape *shape = &blueprint->description.config.shape;
    const size_t weights = plan->weight_bytes + cost->table_bytes + takt_pack_scratch_bytes(shape);
    const size_t header = plan->tokenizer_bytes - cost->table_bytes;
    const size_t tokenizer = takt_max(cost->build_bytes, 2 * cost->table_bytes);
    return header + takt_max(tokenizer, weights) + TAKT_PACKED_PIECE_BYTES;
}

static takt_plan plan_for(const takt_blueprint *blueprint, choices chosen) {
    const takt_description *description = &blueprint->description;
    const takt_shape *shape = &description->config.shape;
    const takt_bpe_cost *cost = &blueprint->tokenizer_cost;
    takt_model model = {.config = description->config};
    takt_plan *plan = &model.plan;
    takt_plan_init(plan, sizeof *plan);
    plan->context_tokens = (uint32_t)chosen.context_tokens;
    plan->streams = blueprint->options.streams;

    takt_layout scratch = {0};
    takt_layout streams = {0};
    takt_lay_out_scratch(&model, blueprint, &scratch);
    takt_lay_out_streams(&model, &streams);
    const takt_kv kv =
        takt_kv_layout(chosen.kv_type, shape->layers, shape->kv_heads, shape->head_size);

    plan->weight_bytes = takt_packed_weight_bytes(description, chosen.recipe);
    plan->kv_bytes = plan->streams * pages_per_stream(plan) * kv.page_bytes;
    plan->scratch_bytes = scratch.bytes + sizeof model;
    plan->tokenizer_bytes = cost->table_bytes + cost->open_bytes + TAKT_PACKED_PADDING_BYTES +
                            description->source.arena.held_bytes;
    plan->request_bytes = streams.bytes + takt_text_scratch_bytes(chosen.context_tokens);
    plan->runtime_bytes = blueprint->runtime->own_bytes;
    plan->host_bytes = blueprint->runtime->host_bytes;

    const size_t steady = plan->weight_bytes + plan->kv_bytes + plan->scratch_bytes +
                          plan->tokenizer_bytes + plan->request_bytes;
    plan->first_load_bytes = takt_max(packing_bytes(blueprint, plan), steady) - steady;
    plan->total_bytes = steady + plan->first_load_bytes + plan->runtime_bytes + plan->host_bytes;
    return *plan;
}

static bool fits(const takt_blueprint *blueprint, choices chosen, size_t free_bytes) {
    const takt_plan plan = plan_for(blueprint, chosen);
    return takt_plan_model_bytes(&plan) <= free_bytes;
}

/* The chosen context if it fits, else the most whole pages that do. 0 if none does. */
static size_t longest_context(const takt_blueprint *blueprint, choices chosen, size_t free_bytes) {
    if (fits(blueprint, chosen, free_bytes))
        return chosen.context_tokens;
    size_t fitting_pages = 0;
    size_t too_many_pages = takt_divide_up(chosen.context_tokens, TAKT_PAGE_TOKENS);
    while (too_many_pages - fitting_pages > 1) {
        const size_t pages = (fitting_pages + too_many_pages) / 2;
        chosen.context_tokens = pages * TAKT_PAGE_TOKENS;
        if (fits(blueprint, chosen, free_bytes))
            fitting_pages = pages;
        else
            too_many_pages = pages;
    }
    return fitting_pages * TAKT_PAGE_TOKENS;
}

typedef struct advice {
    char text[160];
} advice;

/* Gives up precision a step at a time, until a context fits that is worth having. */
static advice what_would_fit(const takt_blueprint *blueprint, choices chosen, size_t free_bytes) {
    const takt_recipe *small_weights = NULL;
    takt_recipe_find("q4_0", &small_weights, NULL);
    const size_t context = chosen.context_tokens;
    const size_t worth_having = takt_min(context, LEAST_OPEN_CONTEXT);
    const struct {
        choices chosen;
        const char *change;
    } options[] = {
        {chosen, ""},
        {{chosen.recipe, TAKT_KV_Q8, context}, " with q8 KV"},
        {{small_weights, chosen.kv_type, context}, " with q4_0 weights"},
        {{small_weights, TAKT_KV_Q8, context}, " with q4_0 weights and q8 KV"},
    };

    advice result;
    size_t least_bytes = SIZE_MAX;
    for (size_t i = 0; i < TAKT_COUNT(options); i++) {
        choices option = options[i].chosen;
        const size_t longest = longest_context(blueprint, option, free_bytes);
        if (longest >= worth_having) {
            snprintf(result.text, sizeof result.text, "a context of %zu tokens would fit%s",
                     longest, options[i].change);
            return result;
        }
        option.context_tokens = worth_having;
        least_bytes = takt_min(least_bytes, plan_for(blueprint, option).total_bytes);
    }
    snprintf(result.text, sizeof result.text,
             "with the smallest weights and KV, %zu tokens would fit in %zu MiB", worth_having,
             takt_mib(least_bytes));
    return result;
}

takt_status takt_plan_to_fit(const takt_blueprint *blueprint, takt_plan *plan, takt_error *error) {
    const takt_runtime *runtime = blueprint->runtime;
    const size_t free_bytes = takt_budget_free(&runtime->budget);
    const takt_model_options *options = &blueprint->options;
    choices wanted = {blueprint->recipe, options->kv_type, options->context_tokens};
    choices chosen = wanted;
    if (options->context_tokens == 0) {
        wanted.context_tokens =
            takt_min(DEFAULT_CONTEXT, blueprint->description.config.trained_context);
        chosen.context_tokens = takt_max(longest_context(blueprint, wanted, free_bytes),
                                         takt_min(wanted.context_tokens, LEAST_OPEN_CONTEXT));
    }
    *plan = plan_for(blueprint, chosen);
    if (takt_plan_model_bytes(plan) <= free_bytes)
        return TAKT_OK;

    const size_t in_use = runtime->budget.limit_bytes - free_bytes;
    return takt_fail(error, TAKT_ERR_BUDGET,
                     "the model needs %zu bytes (%zu MiB) with a context of %zu tokens, but the "
                     "budget %s %zu MiB; %s",
                     (size_t)plan->total_bytes, takt_mib(plan->total_bytes), chosen.context_tokens,
                     in_use ? "leaves it" : "is", (runtime->info.memory_bytes - in_use) / TAKT_MIB,
                     what_would_fit(blueprint, wanted, free_bytes).text);
}

takt_status takt_model_plan(takt_runtime *runtime, const char *path,
                            const takt_model_options *options, takt_plan *plan, takt_error *error) {
    TAKT_REQUIRE(plan, error);
    takt_plan known = {0};
    TAKT_TRY(takt_struct_read(&known, sizeof known, plan, "takt_plan", error));

    takt_blueprint blueprint;
    takt_status status = takt_blueprint_open(&blueprint, runtime, path, options, error);
    if (status == TAKT_OK) {
        status = takt_plan_to_fit(&blueprint, &known, error);
        takt_struct_write(plan, plan->struct_size, &known, sizeof known);
    }
    takt_blueprint_close(&blueprint);
    return status;
}
