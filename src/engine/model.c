/* Loading and unloading. */
#include "engine/model.h"

#include "engine/buffers.h"
#include "engine/gpu.h"
#include "engine/model_cache.h"
#include "engine/options.h"
#include "model/blanks.h"
#include "model/pack.h"
#include "model/rope.h"

static takt_status open_tokenizer(takt_model *model, const char *path, takt_error *error) {
    model->text_budget.limit_bytes = takt_text_scratch_bytes(model->plan.context_tokens);
    TAKT_TRY(takt_tokenizer_open(&model->tokenizer, model->packed.tables, &model->arena,
                                 &model->text_budget, error));
    const takt_bpe *bpe = model->tokenizer.bpe;
    if (takt_bpe_token_count(bpe) > model->config.shape.vocabulary)
        return takt_fail(error, TAKT_ERR_FORMAT,
                         "%s is inconsistent: its tokenizer has %zu tokens, and its embedding %zu",
                         path, takt_bpe_token_count(bpe), model->config.shape.vocabulary);
    if (takt_bpe_longest_token_bytes(bpe) > TAKT_ANSWER_TOKEN_BYTES)
        return takt_fail(error, TAKT_ERR_LIMIT, "%s has a token of %zu bytes, and the limit is %d",
                         path, takt_bpe_longest_token_bytes(bpe), TAKT_ANSWER_TOKEN_BYTES);
    return TAKT_OK;
}

static size_t lay_out_buffers(takt_model *model, const takt_blueprint *blueprint) {
    takt_layout layout = {model->buffers};
    takt_lay_out_scratch(model, blueprint, blueprint->options.kv_type, &layout);
    takt_lay_out_requests(model, blueprint, &layout);
    return layout.bytes;
}

static bool touches_kv(const takt_blueprint *blueprint) {
    return blueprint->options.touch_kv || blueprint->runtime->locks_memory;
}

static takt_status take_memory(takt_model *model, const takt_blueprint *blueprint,
                               takt_error *error) {
    const takt_plan *plan = &model->plan;
    model->buffer_bytes = lay_out_buffers(model, blueprint);
    const size_t kv_bytes = plan->kv_tokens / TAKT_PAGE_TOKENS * model->step.kv.page_bytes;
    model->sequence_bytes = kv_bytes + plan->states * takt_state_room(&model->step);
    uint8_t *pages = model->step.kv.pages = takt_os_pages_take(model->sequence_bytes);
    if (pages)
        model->buffers = takt_os_pages_take(model->buffer_bytes);
    if (!pages || !model->buffers)
        return takt_fail(error, TAKT_ERR_SYSTEM, "the system refused %zu MiB for KV and scratch",
                         takt_mib(model->sequence_bytes + model->buffer_bytes));
    if (!blueprint->gpu)
        takt_os_pages_prefer_huge(pages, model->sequence_bytes);
    takt_os_pages_prefer_huge(model->buffers, model->buffer_bytes);

    /* Touched now, so that memory does not creep as requests try one option after another. */
    memset(model->buffers, 0, model->buffer_bytes);
    if (touches_kv(blueprint) && !blueprint->gpu)
        memset(pages, 0, model->sequence_bytes);
    lay_out_buffers(model, blueprint);
    for (size_t i = 0; i < plan->states; i++)
        model->states.states[i].bytes = pages + kv_bytes + i * takt_state_room(&model->step);
    for (size_t i = 0; i < model->place_count; i++) {
        model->places[i].model = model;
        takt_condition_init(&model->places[i].changed);
    }
    return TAKT_OK;
}

static takt_status lock_memory(const takt_model *model, takt_error *error) {
    const takt_packed *packed = &model->packed;
    TAKT_TRY(takt_os_pages_lock(packed->pages,
                                model->step.gpu ? packed->tables.size : packed->page_bytes, error));
    if (!model->step.gpu)
        TAKT_TRY(takt_os_pages_lock(model->step.kv.pages, model->sequence_bytes, error));
    return takt_os_pages_lock(model->buffers, model->buffer_bytes, error);
}

static void open_line(takt_model *model, const takt_blueprint *blueprint) {
    const takt_model_options *options = &blueprint->options;
    model->queue_requests = options->queue_requests;
    model->ageing_ns = takt_time_after(0, options->ageing_ms);
    model->cache_ttl_ns = takt_time_after(0, options->cache_ttl_ms);
    model->replies.ttl_ns = model->cache_ttl_ns;
    model->draft_depth = options->draft_depth;
    model->format_budget.limit_bytes = options->format_bytes;
    model->media_budget.limit_bytes = model->plan.media_bytes;
    model->formats.budget = options->format_bytes ? &model->format_budget : &model->runtime->budget;
    model->formats.tokens.bpe = model->tokenizer.bpe;
    takt_page_pool_open(&model->pages, touches_kv(blueprint) || blueprint->gpu);
}

/* Sorts the weights into those that every step reads, and those of a draft head. */
static void weigh(takt_model *model, const takt_blueprint *blueprint) {
    const takt_description *description = &blueprint->description;
    const takt_config *config = &model->config;
    takt_model_info *info = &model->info;
    takt_model_info head = {0};
    for (size_t i = 0; i < description->tensor_count; i++) {
        const takt_tensor *tensor = &description->tensors[i];
        const size_t weights = tensor->source->rows * tensor->source->columns;
        const size_t bytes = takt_packed_tensor_bytes(description, blueprint->recipe, tensor);
        const bool is_head =
            tensor->role == (config->tied_head ? TAKT_ROLE_EMBEDDING : TAKT_ROLE_HEAD);
        info->parameters += weights;
        if (tensor->in_tower || (tensor->role == TAKT_ROLE_EMBEDDING && !is_head))
            continue;
        takt_model_info *part = takt_tensor_is_draft_head(config, tensor) ? &head : info;
        part->layer_weights += takt_tensor_is_projection(tensor) ? weights : 0;
        part->step_weight_bytes += bytes;
        head.step_weight_bytes += is_head ? bytes : 0;
    }
    const takt_kv *kv = &model->step.kv;
    info->head_weights = head.head_weights = config->shape.vocabulary * config->shape.width;
    info->kv_token_bytes = kv->page_bytes / TAKT_PAGE_TOKENS;
    head.kv_token_bytes = info->kv_token_bytes / kv->layers;

    const size_t attending = kv->layers - config->shape.has_draft_head;
    model->cost = takt_step_cost_of(info, &model->step, attending);
    takt_step_cost_add_state(&model->cost, &config->shape, &model->step.state);
    model->calm_cost = model->cost;
    model->head_cost = takt_step_cost_of(&head, &model->step, 1);
}

static void describe(takt_model *model, const takt_blueprint *blueprint) {
    takt_model_info *info = &model->info;
    info->architecture = model->config.architecture->name;
    info->weights = takt_main_weight_type(&blueprint->description, blueprint->recipe)->name;
    info->takes_pictures = takt_takes_pictures(&model->config);
    info->takes_speech = takt_takes_speech(&model->config);
    info->has_draft_head = model->config.shape.has_draft_head;
    info->dimensions = (uint32_t)model->config.shape.width;
    info->vocabulary_tokens = (uint32_t)model->config.shape.vocabulary;
    info->trained_context_tokens = (uint32_t)model->config.trained_context;
    info->kv_type = blueprint->options.kv_type;
    info->cache_note = model->cache_note.text;
    info->plan = &model->plan;
    info->weights_hash = takt_config_hash(&model->config, model->packed.checksum);
}

/* Those after the last ordinary token are markers, spares or padding, and may have zero rows. */
static size_t count_trained_tokens(const takt_bpe *bpe) {
    size_t count = takt_max(takt_bpe_token_count(bpe), 1);
    while (count > 1 && !takt_bpe_is_ordinary(bpe, (takt_token)count - 1))
        count--;
    return count;
}

/* No text is being prepared yet, so its scratch is free. */
static takt_status note_blanks(takt_model *model, const takt_description *description,
                               takt_error *error) {
    takt_arena scratch = {.budget = &model->text_budget};
    const size_t width = description->widest_row + TAKT_MAX_GROUP_COLUMNS;
    float *row = takt_arena_alloc(&scratch, width, sizeof(float));
    if (!row)
        return takt_fail_memory(error, "looking over the weights");
    takt_refuse_blanks(description, &model->packed, &model->weights,
                       count_trained_tokens(model->tokenizer.bpe), row, &model->blanks);
    takt_arena_release(&scratch);
    return TAKT_OK;
}

static takt_status fill(takt_model *model, const takt_blueprint *blueprint, takt_error *error) {
    const takt_description *description = &blueprint->description;
    model->config = description->config;
    TAKT_TRY(takt_model_get_packed(model, blueprint, error));
    TAKT_TRY(open_tokenizer(model, description->source.path, error));
    TAKT_TRY(take_memory(model, blueprint, error));

    takt_attach_weights(description, blueprint->recipe, model->packed.weights, &model->weights);
    TAKT_TRY(note_blanks(model, description, error));
    takt_find_ropes(&model->config, model->step.ropes);
    model->step.pool = model->encoding.tower.step.pool = model->runtime->pool;
    model->step.kernels = model->encoding.tower.step.kernels = model->runtime->kernels;
    model->sampler.kernels = model->runtime->kernels;
    if (blueprint->gpu)
        TAKT_TRY(takt_gpu_load(model, blueprint, error));
    weigh(model, blueprint);
    describe(model, blueprint);
    open_line(model, blueprint);
    return model->runtime->locks_memory ? lock_memory(model, error) : TAKT_OK;
}

static void destroy(takt_model *model) {
    if (model->step.gpu)
        takt_vulkan.detach(&model->step);
    for (size_t i = 0; i < model->place_count && model->buffers; i++)
        takt_condition_destroy(&model->places[i].changed);
    takt_mutex_destroy(&model->submit_mutex);
    takt_mutex_destroy(&model->prefix_mutex);
    takt_mutex_destroy(&model->media_mutex);
    takt_format_cache_close(&model->formats);
    takt_tokenizer_close(&model->tokenizer);
    takt_arena_release(&model->arena);
    takt_packed_close(&model->packed);
    takt_budget_release(&model->runtime->budget, model->unplanned_bytes);
    takt_os_pages_free(model->step.kv.pages, model->sequence_bytes);
    takt_os_pages_free(model->buffers, model->buffer_bytes);
    takt_os_pages_free(model, sizeof *model);
}

/* Its plan has been reserved. */
static takt_status create(takt_runtime *runtime, const takt_blueprint *blueprint,
                          const takt_plan *plan, takt_model **out, takt_error *error) {
    takt_model *model = takt_os_pages_take(sizeof *model);
    if (!model)
        return takt_fail(error, TAKT_ERR_SYSTEM, "the system refused memory for a model");
    model->runtime = runtime;
    model->references = 1;
    model->plan = *plan;
    model->budget.limit_bytes = takt_plan_model_bytes(plan);
    model->arena.budget = &model->budget;
    takt_mutex_init(&model->submit_mutex);
    takt_mutex_init(&model->prefix_mutex);
    takt_mutex_init(&model->media_mutex);
    *out = model;
    return fill(model, blueprint, error);
}

static takt_status create_draft(takt_model *model, const takt_blueprint *blueprint,
                                takt_error *error) {
    const takt_plan plan = takt_plan_of_draft(blueprint, &model->plan);
    TAKT_TRY(create(model->runtime, blueprint->draft, &plan, &model->draft_model, error));
    /* Models of one family may differ in a few spare tokens, which costs only some guesses. */
    size_t differing = 0;
    const size_t vocabulary = model->config.shape.vocabulary;
    for (takt_token token = 0; (size_t)token < vocabulary; token++)
        differing +=
            !takt_text_equal(takt_bpe_token_text(model->tokenizer.bpe, token),
                             takt_bpe_token_text(model->draft_model->tokenizer.bpe, token));
    if (differing > vocabulary / 100)
        return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                         "%s cannot draft for this model: %zu of their tokens differ",
                         blueprint->options.draft_model, differing);
    return TAKT_OK;
}

static bool reserve(takt_runtime *runtime, const takt_plan *plan) {
    if (!takt_budget_reserve(&runtime->gpu_budget, plan->gpu_bytes))
        return false;
    const bool is_reserved = takt_budget_reserve(&runtime->budget, takt_plan_model_bytes(plan));
    if (!is_reserved)
        takt_budget_release(&runtime->gpu_budget, plan->gpu_bytes);
    return is_reserved;
}

static void unload(takt_runtime *runtime, takt_model *model, takt_plan plan) {
    if (model && model->draft_model)
        destroy(model->draft_model);
    if (model)
        destroy(model);
    takt_budget_release(&runtime->budget, takt_plan_model_bytes(&plan));
    takt_budget_release(&runtime->gpu_budget, plan.gpu_bytes);
    takt_runtime_free(runtime);
}

static takt_status load(takt_runtime *runtime, const takt_blueprint *blueprint, takt_model **out,
                        takt_error *error) {
    /* Another load may take the room between the plan and the reservation. */
    takt_plan plan;
    do
        TAKT_TRY(takt_plan_to_fit(blueprint, &plan, error));
    while (!reserve(runtime, &plan));
    takt_runtime_retain(runtime);

    takt_model *model = NULL;
    takt_status status = create(runtime, blueprint, &plan, &model, error);
    if (status == TAKT_OK && blueprint->draft)
        status = create_draft(model, blueprint, error);
    if (status != TAKT_OK) {
        unload(runtime, model, plan);
        return status;
    }
    takt_runtime_add_model(runtime, model);
    *out = model;
    return TAKT_OK;
}

takt_status takt_model_load(takt_runtime *runtime, const char *path,
                            const takt_model_options *options, takt_model **out,
                            takt_error *error) {
    TAKT_REQUIRE(out, error);
    *out = NULL;
    /* Weights are rounded on this thread, and the host may have changed how it rounds. */
    const takt_float_modes host_modes = takt_float_modes_reset();

    takt_blueprint blueprint;
    takt_status status = takt_blueprint_open(&blueprint, runtime, path, options, error);
    if (status == TAKT_OK)
        status = load(runtime, &blueprint, out, error);
    takt_blueprint_close(&blueprint);
    takt_float_modes_restore(host_modes);
    return status;
}

void takt_model_free(takt_model *model) {
    if (!model || atomic_fetch_sub(&model->references, 1) > 1)
        return;
    takt_runtime_remove_model(model->runtime, model);
    unload(model->runtime, model, model->plan);
}

const takt_model_info *takt_model_get_info(const takt_model *model) {
    return model ? &model->info : NULL;
}

takt_tokenizer *takt_model_tokenizer(takt_model *model) {
    return model ? &model->tokenizer : NULL;
}
