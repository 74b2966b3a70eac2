#include "engine/blueprint.h"
#include "engine/options.h"
#include "model/export.h"

void takt_quantize_options_init(takt_quantize_options *options, size_t struct_size) {
    const takt_quantize_options defaults = {.weights = "q8_0"};
    takt_struct_write(options, struct_size, &defaults, sizeof defaults);
}

static takt_status export_within_budget(takt_runtime *runtime, const takt_blueprint *blueprint,
                                        const char *out_path, takt_error *error) {
    const takt_description *description = &blueprint->description;
    const size_t tokenizer =
        description->source.is_gguf ? 0 : blueprint->tokenizer_cost.build_bytes;
    takt_budget budget = {tokenizer + takt_export_scratch_bytes(description)};
    const size_t bytes = budget.limit_bytes + description->source.arena.held_bytes;
    if (!takt_budget_reserve(&runtime->budget, bytes)) {
        const size_t needed = bytes + runtime->info.runtime_bytes + runtime->host_bytes;
        return takt_fail(error, TAKT_ERR_BUDGET,
                         "quantising needs %zu bytes (%zu MiB), more than the budget has free",
                         needed, takt_mib(needed));
    }
    takt_converter converter = {
        .model = description,
        .recipe = blueprint->recipe,
        .progress = blueprint->options.progress,
        .progress_user = blueprint->options.progress_user,
    };
    takt_arena arena = {.budget = &budget};
    const takt_status status = takt_export_gguf(&converter, out_path, &arena, error);
    takt_arena_release(&arena);
    takt_budget_release(&runtime->budget, bytes);
    return status;
}

takt_status takt_quantize(takt_runtime *runtime, const char *path, const char *out_path,
                          const takt_quantize_options *options, takt_error *error) {
    TAKT_REQUIRE(out_path, error);
    takt_quantize_options known;
    takt_quantize_options_init(&known, sizeof known);
    TAKT_TRY(takt_struct_read(&known, sizeof known, options, "takt_quantize_options", error));
    takt_model_options model_options;
    takt_model_options_init(&model_options, sizeof model_options);
    model_options.weights = known.weights;
    model_options.progress = known.progress;
    model_options.progress_user = known.progress_user;

    const takt_float_modes host_modes = takt_float_modes_reset();
    takt_blueprint blueprint;
    takt_status status = takt_blueprint_open(&blueprint, runtime, path, &model_options, error);
    if (status == TAKT_OK)
        status = export_within_budget(runtime, &blueprint, out_path, error);
    takt_blueprint_close(&blueprint);
    takt_float_modes_restore(host_modes);
    return status;
}
