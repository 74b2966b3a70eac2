#include "engine/blueprint.h"

#include "engine/options.h"

enum {
    DEFAULT_CHUNK_TOKENS = 64,
    DEFAULT_AGEING_MS = 5000,
    DEFAULT_PHRASE_BYTES = 256 * 1024,
    /* Headers are read before there is a plan. They get this much even from a budget that has
     * less, so that its refusal can say what the model needs. */
    LEAST_HEADER_BYTES = 2 * 1024 * 1024,
};

void takt_model_options_init(takt_model_options *options, size_t struct_size) {
    const takt_model_options defaults = {
        .streams = 1,
        .chunk_tokens = DEFAULT_CHUNK_TOKENS,
        .cache_ttl_ms = TAKT_UNLIMITED,
        .ageing_ms = DEFAULT_AGEING_MS,
        .draft_depth = TAKT_DRAFT_AUTO,
        .phrase_bytes = DEFAULT_PHRASE_BYTES,
        .kept_states = TAKT_UNLIMITED,
    };
    takt_struct_write(options, struct_size, &defaults, sizeof defaults);
}

static takt_status read_options(takt_blueprint *blueprint, const takt_model_options *given,
                                takt_error *error) {
    takt_model_options *options = &blueprint->options;
    takt_model_options_init(options, sizeof *options);
    TAKT_TRY(takt_struct_read(options, sizeof *options, given, "takt_model_options", error));
    TAKT_TRY(takt_check_range("the context", options->context_tokens, 0, TAKT_MAX_CONTEXT, error));
    TAKT_TRY(takt_check_range("the stream count", options->streams, 1, TAKT_MAX_STREAMS, error));
    if (options->kept_states != TAKT_UNLIMITED)
        TAKT_TRY(takt_check_range("the number of kept states", options->kept_states, 0,
                                  TAKT_MAX_KEPT_STATES, error));
    TAKT_TRY(takt_check_range("the chunk", options->chunk_tokens, 1, TAKT_MAX_CHUNK_TOKENS, error));
    TAKT_TRY(takt_check_range("the KV type", options->kv_type, TAKT_KV_F16, TAKT_KV_Q8, error));
    TAKT_TRY(takt_check_range("the queue", options->queue_requests, 0, TAKT_MAX_QUEUE, error));
    TAKT_TRY(takt_check_range("the reply cache, in tokens,", options->reply_cache_tokens, 0,
                              TAKT_MAX_REPLY_CACHE_TOKENS, error));
    TAKT_TRY(takt_check_draft_depth(options->draft_depth, error));
    TAKT_TRY(takt_check_range("the room for formats, in bytes,", (double)options->format_bytes, 0,
                              UINT32_MAX, error));
    if (options->kv_tokens > 0 && options->kv_tokens < options->context_tokens)
        return takt_fail(error, TAKT_ERR_ARGUMENT,
                         "a pool of %u tokens cannot hold the context of %u", options->kv_tokens,
                         options->context_tokens);
    if (options->device && strcmp(options->device, "cpu") != 0)
        return takt_fail(error, TAKT_ERR_ARGUMENT,
                         "a model's own device can only be cpu, not \"%.60s\"", options->device);
    blueprint->gpu = options->device ? NULL : blueprint->runtime->gpu;
    return takt_recipe_find(options->weights, &blueprint->recipe, error);
}

static takt_status open_alone(takt_blueprint *blueprint, const takt_runtime *runtime,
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
    const takt_config *config = &description->config;
    if (blueprint->gpu && config->tower.kind)
        return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                         "%s takes %s, and such models run only on the CPU", path,
                         takt_takes_speech(config) ? "speech" : "pictures");
    /* It has an embedding for each position, and so can go no further. */
    if (config->architecture->is_plain)
        TAKT_TRY(takt_check_range("a speech model's context", blueprint->options.context_tokens, 0,
                                  (double)config->trained_context, error));
    return takt_bpe_measure(&description->source, &blueprint->tokenizer_cost, error);
}

size_t takt_most_rows(const takt_model_options *options, size_t context_tokens) {
    const size_t depth = options->draft_depth == TAKT_DRAFT_AUTO ? 0 : options->draft_depth;
    const size_t answers = takt_min(options->streams * (1 + depth), TAKT_MAX_CHUNK_TOKENS);
    return takt_max(takt_min(options->chunk_tokens, context_tokens), answers);
}

/* It has rows for each of the main model's, and no requests of its own. */
static takt_status open_draft(takt_blueprint *blueprint, takt_error *error) {
    const takt_model_options *main = &blueprint->options;
    takt_model_options options;
    takt_model_options_init(&options, sizeof options);
    options.chunk_tokens = (uint32_t)takt_most_rows(main, TAKT_MAX_CONTEXT);
    options.kv_type = main->kv_type;
    options.weights = main->weights;
    options.progress = main->progress;
    options.progress_user = main->progress_user;
    options.touch_kv = main->touch_kv;
    options.phrase_bytes = 0;
    options.device = main->device;
    blueprint->draft = takt_arena_alloc(&blueprint->description.source.arena, 1, sizeof *blueprint);
    if (!blueprint->draft)
        return takt_fail_memory(error, "reading the draft model");
    TAKT_TRY(open_alone(blueprint->draft, blueprint->runtime, main->draft_model, &options, error));

    const takt_config *config = &blueprint->draft->description.config;
    if (config->tower.kind || blueprint->description.config.tower.kind)
        return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                         "a model that takes pictures or speech can neither draft nor have a draft "
                         "model");
    if (takt_state_layout_of(&config->shape, main->kv_type, 1).bytes > 0)
        return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                         "%s cannot be a draft model: it has recurrent layers or sliding windows",
                         main->draft_model);
    const size_t vocabulary = blueprint->description.config.shape.vocabulary;
    const size_t draft_vocabulary = config->shape.vocabulary;
    if (draft_vocabulary != vocabulary)
        return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                         "%s cannot draft for this model: it has %zu tokens, not the same %zu",
                         main->draft_model, draft_vocabulary, vocabulary);
    return TAKT_OK;
}

takt_status takt_blueprint_open(takt_blueprint *blueprint, const takt_runtime *runtime,
                                const char *path, const takt_model_options *options,
                                takt_error *error) {
    TAKT_TRY(open_alone(blueprint, runtime, path, options, error));
    return blueprint->options.draft_model ? open_draft(blueprint, error) : TAKT_OK;
}

void takt_blueprint_close(takt_blueprint *blueprint) {
    if (blueprint->draft)
        takt_description_close(&blueprint->draft->description);
    takt_description_close(&blueprint->description);
}
