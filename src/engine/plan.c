#include "engine/plan.h"

#include <stdio.h>

#include "engine/buffers.h"
#include "engine/gpu.h"
#include "engine/options.h"
#include "model/pack.h"

enum {
    DEFAULT_CONTEXT = 4096,
    /* The plan shortens an open context no further: below this a model is of little use. */
    LEAST_OPEN_CONTEXT = 256,
    /* Beside one for each stream's prompt: one for their instruction, and one to start from it. */
    EXTRA_KEPT_STATES = 2,
    PICTURE_BYTES = 160 * 1024 * 1024,
    SPEECH_BYTES = 64 * 1024 * 1024,
};

void takt_plan_init(takt_plan *plan, size_t struct_size) {
    const takt_plan empty = {0};
    takt_struct_write(plan, struct_size, &empty, sizeof empty);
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
    size_t most_pool_tokens; /* The pool has one context even if this is less. */
    size_t kept_states;
} choices;

static size_t pool_pages(const takt_model_options *options, choices chosen) {
    const size_t context_pages = takt_pages_for(chosen.context_tokens);
    const size_t wanted = options->kv_tokens > 0 ? takt_pages_for(options->kv_tokens)
                                                 : options->streams * context_pages;
    return takt_max(context_pages, takt_min(wanted, chosen.most_pool_tokens / TAKT_PAGE_TOKENS));
}

/* Packing builds the tokenizer first, and then the weights; no KV or scratch is in use yet. */
static size_t packing_bytes(const takt_blueprint *blueprint, const takt_plan *plan) {
    const takt_bpe_cost *cost = &blueprint->tokenizer_cost;
    const size_t weights =
        plan->weight_bytes + cost->table_bytes + takt_pack_scratch_bytes(&blueprint->description);
    const size_t header = plan->tokenizer_bytes - cost->table_bytes;
    const size_t tokenizer = takt_max(cost->build_bytes, 2 * cost->table_bytes);
    return header + takt_max(tokenizer, weights) + TAKT_PACKED_PIECE_BYTES;
}

static size_t media_bytes(const takt_blueprint *blueprint) {
    const takt_config *config = &blueprint->description.config;
    if (!config->tower.kind)
        return 0;
    if (blueprint->options.media_bytes > 0)
        return takt_min(blueprint->options.media_bytes, SIZE_MAX / 4);
    return takt_takes_pictures(config) ? PICTURE_BYTES : SPEECH_BYTES;
}

static takt_plan plan_alone(const takt_blueprint *blueprint, choices chosen, size_t pages) {
    const takt_description *description = &blueprint->description;
    const takt_bpe_cost *cost = &blueprint->tokenizer_cost;
    takt_model model = {.config = description->config};
    takt_plan *plan = &model.plan;
    takt_plan_init(plan, sizeof *plan);
    plan->context_tokens = (uint32_t)chosen.context_tokens;
    plan->streams = blueprint->options.streams;
    plan->kv_tokens = pages * TAKT_PAGE_TOKENS;

    takt_layout scratch = {0};
    takt_layout requests = {0};
    takt_lay_out_scratch(&model, blueprint, chosen.kv_type, &scratch);
    const takt_kv *kv = &model.step.kv;
    if (model.step.state.bytes > 0)
        plan->states = plan->streams + (takt_takes_speech(&model.config) ? 0 : chosen.kept_states);
    takt_lay_out_requests(&model, blueprint, &requests);

    plan->weight_bytes = takt_packed_weight_bytes(description, chosen.recipe);
    plan->kv_bytes = pages * kv->page_bytes;
    plan->state_bytes = plan->states * takt_state_room(&model.step);
    plan->media_bytes = media_bytes(blueprint);
    plan->scratch_bytes = scratch.bytes + sizeof model;
    plan->tokenizer_bytes = cost->table_bytes + cost->open_bytes + TAKT_PACKED_PADDING_BYTES +
                            description->source.arena.held_bytes;
    plan->request_bytes = requests.bytes + takt_text_scratch_bytes(chosen.context_tokens);
    plan->format_bytes = blueprint->options.format_bytes;
    plan->runtime_bytes = blueprint->runtime->info.runtime_bytes;
    plan->host_bytes = blueprint->runtime->host_bytes;
    if (blueprint->gpu)
        takt_gpu_plan(&model);

    const size_t steady = plan->weight_bytes + plan->kv_bytes + plan->scratch_bytes +
                          plan->tokenizer_bytes + plan->request_bytes + plan->format_bytes +
                          plan->state_bytes + plan->media_bytes;
    plan->first_load_bytes = takt_max(packing_bytes(blueprint, plan), steady) - steady;
    plan->total_bytes = steady + plan->first_load_bytes + plan->runtime_bytes + plan->host_bytes;
    return *plan;
}

takt_plan takt_plan_of_draft(const takt_blueprint *blueprint, const takt_plan *plan) {
    const choices chosen = {blueprint->recipe, blueprint->options.kv_type, plan->context_tokens};
    return plan_alone(blueprint->draft, chosen, plan->kv_tokens / TAKT_PAGE_TOKENS);
}

static takt_plan plan_for(const takt_blueprint *blueprint, choices chosen) {
    const size_t pages =
        pool_pages(&blueprint->options, chosen) + takt_pages_for(blueprint->options.pinned_tokens);
    takt_plan plan = plan_alone(blueprint, chosen, pages);
    if (blueprint->draft) {
        const takt_plan draft = plan_alone(blueprint->draft, chosen, pages);
        plan.draft_bytes = takt_plan_model_bytes(&draft);
        plan.total_bytes += plan.draft_bytes;
        plan.gpu_bytes += draft.gpu_bytes;
        plan.gpu_weight_bytes += draft.gpu_weight_bytes;
        plan.gpu_kv_bytes += draft.gpu_kv_bytes;
        plan.gpu_scratch_bytes += draft.gpu_scratch_bytes;
    }
    return plan;
}

/* What the budgets have free. */
typedef struct room {
    size_t bytes;
    size_t gpu_bytes;
} room;

static bool fits(const takt_blueprint *blueprint, choices chosen, room left) {
    const takt_plan plan = plan_for(blueprint, chosen);
    return takt_plan_model_bytes(&plan) <= left.bytes && plan.gpu_bytes <= left.gpu_bytes;
}

/* Lowers `tokens`, a member of `chosen`, to the most whole pages that fit, which may be none. */
static void shrink_to_fit(const takt_blueprint *blueprint, choices *chosen, size_t *tokens,
                          room left) {
    if (fits(blueprint, *chosen, left))
        return;
    size_t fitting_pages = 0;
    size_t too_many_pages = takt_pages_for(*tokens);
    while (too_many_pages - fitting_pages > 1) {
        const size_t pages = (fitting_pages + too_many_pages) / 2;
        *tokens = pages * TAKT_PAGE_TOKENS;
        if (fits(blueprint, *chosen, left))
            fitting_pages = pages;
        else
            too_many_pages = pages;
    }
    *tokens = fitting_pages * TAKT_PAGE_TOKENS;
}

static size_t longest_context(const takt_blueprint *blueprint, choices chosen, room left) {
    shrink_to_fit(blueprint, &chosen, &chosen.context_tokens, left);
    return chosen.context_tokens;
}

static size_t most_kept_states(const takt_blueprint *blueprint, choices chosen, room left) {
    if (plan_for(blueprint, chosen).states == 0)
        return 0;
    chosen.kept_states = blueprint->options.streams + EXTRA_KEPT_STATES;
    while (chosen.kept_states > 0 && !fits(blueprint, chosen, left))
        chosen.kept_states--;
    return chosen.kept_states;
}

typedef struct advice {
    char text[160];
} advice;

/* Gives up precision a step at a time, until a context fits that is worth having. */
static advice what_would_fit(const takt_blueprint *blueprint, choices chosen, room left,
                             bool of_gpu) {
    const takt_recipe *small_weights = NULL;
    takt_recipe_find("q4_0", &small_weights, NULL);
    const size_t context = chosen.context_tokens;
    const size_t pool = chosen.most_pool_tokens;
    const size_t kept = chosen.kept_states;
    const size_t worth_having = takt_min(context, LEAST_OPEN_CONTEXT);
    const struct {
        choices chosen;
        const char *change;
    } options[] = {
        {chosen, ""},
        {{chosen.recipe, TAKT_KV_Q8, context, pool, kept}, " with q8 KV"},
        {{small_weights, chosen.kv_type, context, pool, kept}, " with q4_0 weights"},
        {{small_weights, TAKT_KV_Q8, context, pool, kept}, " with q4_0 weights and q8 KV"},
    };

    advice result;
    size_t least_bytes = SIZE_MAX;
    for (size_t i = 0; i < TAKT_COUNT(options); i++) {
        choices option = options[i].chosen;
        const size_t longest = longest_context(blueprint, option, left);
        if (longest >= worth_having) {
            snprintf(result.text, sizeof result.text, "a context of %zu tokens would fit%s",
                     longest, options[i].change);
            return result;
        }
        option.context_tokens = worth_having;
        const takt_plan plan = plan_for(blueprint, option);
        least_bytes = takt_min(least_bytes, of_gpu ? plan.gpu_bytes : plan.total_bytes);
    }
    snprintf(result.text, sizeof result.text,
             "with the smallest weights and KV, %zu tokens would fit in %zu MiB", worth_having,
             takt_mib(least_bytes));
    return result;
}

static takt_status refuse(const takt_blueprint *blueprint, const takt_plan *plan, choices wanted,
                          room left, takt_error *error) {
    const takt_runtime *runtime = blueprint->runtime;
    const bool of_gpu = plan->gpu_bytes > left.gpu_bytes;
    const size_t needed = of_gpu ? plan->gpu_bytes : plan->total_bytes;
    const size_t budget = of_gpu ? runtime->info.gpu_memory_bytes : runtime->info.memory_bytes;
    const size_t in_use =
        of_gpu ? budget - left.gpu_bytes : runtime->budget.limit_bytes - left.bytes;
    return takt_fail(error, TAKT_ERR_BUDGET,
                     "the model needs %zu bytes (%zu MiB) with a context of %u tokens, but the "
                     "%s %s %zu MiB; %s",
                     needed, takt_mib(needed), plan->context_tokens,
                     of_gpu ? "GPU's budget" : "budget", in_use ? "leaves it" : "is",
                     (budget - in_use) / TAKT_MIB,
                     what_would_fit(blueprint, wanted, left, of_gpu).text);
}

takt_status takt_plan_to_fit(const takt_blueprint *blueprint, takt_plan *plan, takt_error *error) {
    const takt_runtime *runtime = blueprint->runtime;
    const room left = {takt_budget_free(&runtime->budget), takt_budget_free(&runtime->gpu_budget)};
    const takt_model_options *options = &blueprint->options;
    const size_t whole_pool = UINT32_MAX + (size_t)1;
    choices wanted = {blueprint->recipe, options->kv_type, options->context_tokens,
                      options->shrink_kv ? 0 : whole_pool,
                      options->kept_states == TAKT_UNLIMITED ? 1 : options->kept_states};
    choices chosen = wanted;
    if (options->context_tokens == 0) {
        wanted.context_tokens =
            takt_min(DEFAULT_CONTEXT, blueprint->description.config.trained_context);
        if (options->kv_tokens > 0)
            wanted.context_tokens = takt_min(wanted.context_tokens, options->kv_tokens);
        chosen.context_tokens = takt_max(longest_context(blueprint, wanted, left),
                                         takt_min(wanted.context_tokens, LEAST_OPEN_CONTEXT));
    }
    if (options->shrink_kv) {
        chosen.most_pool_tokens = whole_pool;
        shrink_to_fit(blueprint, &chosen, &chosen.most_pool_tokens, left);
    }
    if (options->kept_states == TAKT_UNLIMITED)
        chosen.kept_states = most_kept_states(blueprint, chosen, left);
    *plan = plan_for(blueprint, chosen);
    return fits(blueprint, chosen, left) ? TAKT_OK : refuse(blueprint, plan, wanted, left, error);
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
