#include "models.h"

#include "engine/runtime.h"

static takt_runtime *runtime;
static size_t idle_bytes;

takt_runtime *fuzz_runtime(bool keeps_cache) {
    if (runtime)
        return runtime;
    takt_runtime_options options;
    takt_runtime_options_init(&options, sizeof options);
    options.threads = 1;
    options.memory_bytes = FUZZ_BUDGET_BYTES;
    options.cache_folder = keeps_cache ? fuzz_folder() : "";
    fuzz_must(takt_runtime_create(&options, &runtime, &fuzz_error));
    idle_bytes = takt_budget_free(&runtime->budget);
    return runtime;
}

void fuzz_check_runtime_is_idle(void) {
    FUZZ_CHECK(takt_budget_free(&runtime->budget) == idle_bytes);
}

takt_model_options fuzz_model_options(void) {
    takt_model_options options;
    takt_model_options_init(&options, sizeof options);
    options.context_tokens = TAKT_PAGE_TOKENS;
    options.chunk_tokens = 8;
    options.phrase_bytes = 0;
    options.media_bytes = TAKT_MIB;
    return options;
}

uint64_t fuzz_answer(takt_model *model, takt_request_options options) {
    options.max_tokens = 2;
    options.seed = 1;
    options.hash_logits = true;
    takt_request *request = NULL;
    if (!fuzz_ok(takt_request_submit(model, &options, &request, &fuzz_error)))
        return 0;
    uint64_t hash = 0;
    const takt_event *event = NULL;
    while (fuzz_ok(takt_request_next(request, TAKT_UNLIMITED, &event, &fuzz_error))) {
        FUZZ_CHECK(fuzz_is_utf8(event->text));
        if (event->kind == TAKT_EVENT_END) {
            hash = event->result->logits_hash;
            break;
        }
    }
    takt_request_free(request);
    return hash;
}

static void load_and_ask(const char *path, const takt_model_options *options) {
    takt_model *model = NULL;
    const takt_status status = takt_model_load(runtime, path, options, &model, &fuzz_error);
    /* The plan has said that it fits. */
    FUZZ_CHECK(status != TAKT_ERR_BUDGET);
    if (!fuzz_ok(status))
        return;
    takt_request_options request;
    takt_request_options_init(&request, sizeof request, model);
    request.prompt = takt_text_of("ab a");
    request.pooling = random_below(&fuzz_random, 8) == 0 ? TAKT_POOLING_MODEL : TAKT_POOLING_NONE;
    fuzz_answer(model, request);
    takt_model_free(model);
}

static void quantize(const char *path, const takt_model_options *model_options) {
    takt_quantize_options options;
    takt_quantize_options_init(&options, sizeof options);
    options.weights = model_options->weights;
    const char *out_path = fuzz_path("quantized.gguf");
    if (!fuzz_ok(takt_quantize(runtime, path, out_path, &options, &fuzz_error)))
        return;
    /* What takt writes, it reads. */
    takt_plan plan;
    takt_plan_init(&plan, sizeof plan);
    const takt_status status =
        takt_model_plan(runtime, out_path, model_options, &plan, &fuzz_error);
    FUZZ_CHECK(status == TAKT_OK || status == TAKT_ERR_BUDGET);
}

void fuzz_use_model(const char *path) {
    static const char *const recipes[] = {NULL, NULL, NULL, "f16", "q4_0", "q4_k_m", "tq2_0"};
    takt_model_options options = fuzz_model_options();
    options.weights = recipes[random_below(&fuzz_random, TAKT_COUNT(recipes))];
    options.kv_type = random_below(&fuzz_random, 4) == 0 ? TAKT_KV_Q8 : TAKT_KV_F16;

    takt_plan plan;
    takt_plan_init(&plan, sizeof plan);
    if (fuzz_ok(takt_model_plan(fuzz_runtime(false), path, &options, &plan, &fuzz_error))) {
        FUZZ_CHECK(plan.total_bytes <= FUZZ_BUDGET_BYTES);
        if (random_below(&fuzz_random, 4) == 0)
            quantize(path, &options);
        else
            load_and_ask(path, &options);
    }
    fuzz_check_runtime_is_idle();
}
