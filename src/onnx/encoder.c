/* The public calls: a text goes through the tokenizer and the graph, and is pooled or scored. */
#include "engine/options.h"
#include "engine/runtime.h"
#include "model/pooling.h"
#include "onnx/graph.h"
#include "onnx/outputs.h"
#include "onnx/text_reader.h"

enum {
    TEXT_BYTES_PER_TOKEN = 32, /* Prose has about 4. */
    LEAST_TEXT_BYTES = 16384,
};

struct takt_encoder {
    takt_encoder_info info;
    takt_runtime *runtime;
    takt_arena arena;
    size_t reserved_bytes; /* Beside the arena's. */

    takt_text_reader reader;
    size_t most_text_bytes;
    takt_onnx_session session;
    takt_pooling pooling;
    bool has_independent_labels;

    takt_mutex mutex; /* Guards the members below. */
    takt_onnx_graph graph;
    takt_budget text_budget;
    takt_token *tokens;
};

void takt_encoder_options_init(takt_encoder_options *options, size_t struct_size) {
    const takt_encoder_options defaults = {.pooling = TAKT_POOLING_MODEL, .threads = 1};
    takt_struct_write(options, struct_size, &defaults, sizeof defaults);
}

/* ---- Loading ---- */

static takt_status choose_length(takt_encoder *encoder, const takt_onnx_folder *folder,
                                 size_t wanted, takt_error *error) {
    if (wanted == 0 && folder->most_tokens == 0)
        return takt_fail(error, TAKT_ERR_FORMAT,
                         "%s/config.json has no max_position_embeddings, so max_tokens is needed",
                         folder->path.text);
    const size_t most = folder->most_tokens ? folder->most_tokens : TAKT_MAX_ENCODER_TOKENS;
    const size_t tokens = wanted ? wanted : most;
    TAKT_TRY(takt_check_range("max_tokens", (double)tokens, 1, (double)most, error));
    encoder->info.max_tokens = (uint32_t)tokens;
    encoder->most_text_bytes = takt_max(tokens * TEXT_BYTES_PER_TOKEN, LEAST_TEXT_BYTES);
    encoder->text_budget.limit_bytes = takt_text_reader_scratch_bytes(encoder->most_text_bytes);
    encoder->tokens = takt_arena_alloc(&encoder->arena, tokens, sizeof *encoder->tokens);
    return encoder->tokens ? TAKT_OK : takt_fail_memory(error, "loading the ONNX model");
}

static takt_status start_session(takt_encoder *encoder, const takt_onnx_folder *folder,
                                 const takt_encoder_options *options, takt_error *error) {
    takt_budget *budget = &encoder->runtime->budget;
    takt_onnx_plan plan;
    TAKT_TRY(takt_onnx_plan_memory(&plan, folder, encoder->info.max_tokens, options, error));
    const size_t peak_bytes = plan.peak_bytes + encoder->text_budget.limit_bytes;
    if (!takt_budget_reserve(budget, peak_bytes))
        return takt_fail(error, TAKT_ERR_BUDGET,
                         "%s needs %zu MiB with texts of up to %u tokens, and the budget has %zu "
                         "left",
                         folder->model_path.text, takt_mib(peak_bytes), encoder->info.max_tokens,
                         takt_budget_free(budget) / TAKT_MIB);
    const takt_status status = takt_onnx_session_open(&encoder->session, folder->model_path.text,
                                                      options, &plan, &encoder->arena, error);
    encoder->reserved_bytes = plan.steady_bytes + encoder->text_budget.limit_bytes;
    takt_budget_release(budget, peak_bytes - encoder->reserved_bytes);
    return status;
}

/* A model that cannot run its longest text within the plan fails now, and not in service. */
static takt_status try_longest_text(takt_encoder *encoder, takt_error *error) {
    takt_onnx_result result;
    const takt_status status = takt_onnx_graph_run(&encoder->graph, encoder->tokens,
                                                   encoder->info.max_tokens, &result, error);
    encoder->info.dimensions = (uint32_t)result.width;
    takt_onnx_result_free(&encoder->graph, &result);
    return status;
}

static takt_status load_folder(takt_encoder *encoder, const takt_onnx_folder *folder,
                               const takt_encoder_options *options, takt_error *error) {
    takt_encoder_info *info = &encoder->info;
    takt_onnx_graph *graph = &encoder->graph;
    const bool is_pooling_given = options->pooling != TAKT_POOLING_MODEL;
    TAKT_TRY(choose_length(encoder, folder, options->max_tokens, error));
    TAKT_TRY(takt_text_reader_open(&encoder->reader, folder->path.text, &encoder->arena, error));
    TAKT_TRY(start_session(encoder, folder, options, error));
    TAKT_TRY(takt_onnx_graph_open(graph, &encoder->session, info->max_tokens, is_pooling_given,
                                  &encoder->arena, error));
    if (graph->fixed_tokens > 0)
        info->max_tokens = (uint32_t)graph->fixed_tokens;
    TAKT_TRY(try_longest_text(encoder, error));

    encoder->pooling = is_pooling_given ? options->pooling : TAKT_POOLING_MEAN;
    if (graph->output == TAKT_ONNX_STATES && !is_pooling_given)
        TAKT_TRY(
            takt_pooling_read(folder->path.text, folder->config.budget, &encoder->pooling, error));
    if (graph->output == TAKT_ONNX_LOGITS)
        TAKT_TRY(takt_onnx_folder_read_labels(folder, info->dimensions, &encoder->arena,
                                              &info->labels, &encoder->has_independent_labels,
                                              error));
    info->provider = encoder->session.provider.name;
    info->runtime_version = encoder->session.ort.version;
    info->memory_bytes = encoder->reserved_bytes + encoder->arena.held_bytes;
    return TAKT_OK;
}

typedef struct load_job {
    takt_encoder *encoder;
    const char *path;
    const takt_encoder_options *options;
} load_job;

/* On a placed thread, which ONNX Runtime's threads take after. */
static takt_status load(void *argument, takt_error *error) {
    const load_job *job = argument;
    takt_onnx_folder folder;
    takt_status status =
        takt_onnx_folder_open(&folder, job->path, job->encoder->arena.budget, error);
    if (status == TAKT_OK)
        status = load_folder(job->encoder, &folder, job->options, error);
    takt_onnx_folder_close(&folder);
    return status;
}

takt_status takt_encoder_load(takt_runtime *runtime, const char *path,
                              const takt_encoder_options *options, takt_encoder **out,
                              takt_error *error) {
    TAKT_REQUIRE(out, error);
    *out = NULL;
    TAKT_REQUIRE(runtime, error);
    TAKT_REQUIRE(path, error);
    takt_encoder_options known;
    takt_encoder_options_init(&known, sizeof known);
    TAKT_TRY(takt_struct_read(&known, sizeof known, options, "takt_encoder_options", error));
    TAKT_TRY(takt_check_range("threads", known.threads, 1, TAKT_MAX_THREADS, error));
    TAKT_TRY(
        takt_check_range("pooling", known.pooling, TAKT_POOLING_MODEL, TAKT_POOLING_FIRST, error));

    takt_arena arena = {.budget = &runtime->budget};
    takt_encoder *encoder = takt_arena_alloc(&arena, 1, sizeof *encoder);
    if (!encoder)
        return takt_fail_memory(error, "loading the ONNX model");
    encoder->arena = arena;
    encoder->runtime = runtime;
    takt_runtime_retain(runtime);
    takt_mutex_init(&encoder->mutex);

    load_job job = {encoder, path, &known};
    const takt_status status = takt_runtime_call_placed(runtime, load, &job, error);
    if (status == TAKT_OK)
        *out = encoder;
    else
        takt_encoder_free(encoder);
    return status;
}

void takt_encoder_free(takt_encoder *encoder) {
    if (!encoder)
        return;
    takt_runtime *runtime = encoder->runtime;
    takt_onnx_session_close(&encoder->session);
    takt_text_reader_close(&encoder->reader);
    takt_mutex_destroy(&encoder->mutex);
    takt_budget_release(&runtime->budget, encoder->reserved_bytes);
    takt_arena_release(&encoder->arena);
    takt_runtime_free(runtime);
}

const takt_encoder_info *takt_encoder_get_info(const takt_encoder *encoder) {
    return encoder ? &encoder->info : NULL;
}

/* ---- Running ---- */

static takt_status tokenize(takt_encoder *encoder, takt_text text, size_t *count,
                            takt_error *error) {
    if (text.size > encoder->most_text_bytes)
        return takt_fail(error, TAKT_ERR_CONTEXT,
                         "the text has %zu bytes, and the model takes %zu, or %u tokens", text.size,
                         encoder->most_text_bytes, encoder->info.max_tokens);
    takt_token_list list = {.tokens = encoder->tokens, .capacity = encoder->info.max_tokens};
    takt_arena scratch = {.budget = &encoder->text_budget};
    const takt_status status =
        takt_text_reader_encode(&encoder->reader, text, &scratch, &list, error);
    takt_arena_release(&scratch);
    TAKT_TRY(status);

    *count = list.count;
    if (list.count > list.capacity)
        return takt_fail(error, TAKT_ERR_CONTEXT,
                         "the text has %zu tokens, and the model takes %zu", list.count,
                         list.capacity);
    if (list.count == 0)
        return takt_fail(error, TAKT_ERR_ARGUMENT, "the text has no tokens");
    return TAKT_OK;
}

static takt_status finish(const takt_encoder *encoder, const takt_onnx_result *result,
                          size_t token_count, float *values, takt_error *error) {
    if (result->width != encoder->info.dimensions)
        return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                         "the ONNX model gave %zu values for this text, and %u for another",
                         result->width, encoder->info.dimensions);
    const size_t rows = encoder->graph.output == TAKT_ONNX_STATES ? token_count : 1;
    const bool is_finite =
        encoder->graph.output == TAKT_ONNX_LOGITS
            ? takt_label_probabilities(values, result->values, result->width,
                                       encoder->has_independent_labels)
            : takt_pool_rows(values, result->values, rows, result->width, encoder->pooling);
    if (!is_finite)
        return takt_fail(error, TAKT_ERR_NUMERIC, "the ONNX model's output is zero or not finite");
    return TAKT_OK;
}

static takt_status run(takt_encoder *encoder, takt_text text, float *values, size_t *token_count,
                       takt_error *error) {
    TAKT_TRY(tokenize(encoder, text, token_count, error));
    takt_onnx_result result;
    takt_status status =
        takt_onnx_graph_run(&encoder->graph, encoder->tokens, *token_count, &result, error);
    if (status == TAKT_OK)
        status = finish(encoder, &result, *token_count, values, error);
    takt_onnx_result_free(&encoder->graph, &result);
    return status;
}

takt_status takt_encoder_run(takt_encoder *encoder, takt_text text, float *values, size_t capacity,
                             uint32_t *token_count, takt_error *error) {
    TAKT_REQUIRE(encoder, error);
    TAKT_REQUIRE(values, error);
    if (!text.bytes && text.size > 0)
        return takt_fail(error, TAKT_ERR_ARGUMENT, "the text is NULL but has a size");
    if (capacity < encoder->info.dimensions)
        return takt_fail(error, TAKT_ERR_ARGUMENT, "there is room for %zu values of the model's %u",
                         capacity, encoder->info.dimensions);

    size_t count = 0;
    takt_mutex_lock(&encoder->mutex);
    const takt_float_modes modes = takt_float_modes_reset();
    const takt_status status =
        run(encoder, text.bytes ? text : takt_text_of(""), values, &count, error);
    takt_float_modes_restore(modes);
    takt_mutex_unlock(&encoder->mutex);
    if (token_count)
        *token_count = (uint32_t)count;
    return status;
}
