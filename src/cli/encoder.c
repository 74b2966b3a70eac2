#include "cli/encoder.h"

#include "cli/hub/selection.h"
#include "cli/output.h"

static const cli_word poolings[] = {
    {"model", TAKT_POOLING_MODEL},
    {"mean", TAKT_POOLING_MEAN},
    {"first", TAKT_POOLING_FIRST},
    {"last", TAKT_POOLING_LAST},
    {0},
};

const cli_option cli_provider_option = {
    "provider", "NAME", "What runs an ONNX model: CPU (default), DirectML, OpenVINO, CUDA...",
    CLI_STRING};
const cli_option cli_provider_options_option = {
    "provider-options", "JSON", "The provider's options, such as {\"device_id\": \"1\"}",
    CLI_STRING};
const cli_option cli_onnx_library_option = {
    "onnx-library", "FILE", "ONNX Runtime (default: $TAKT_ONNXRUNTIME, or the system's)", CLI_PATH};
const cli_option cli_pooling_option = {
    "pooling", "HOW", "Embed by the mean, first or last token (default: as the model says)",
    CLI_WORD, .words = poolings};

static bool has(const char *folder, const char *name) {
    takt_path path;
    return takt_path_format(&path, NULL, "%s/%s", folder, name) == TAKT_OK &&
           takt_path_exists(path.text);
}

bool cli_is_encoder(const char *path) {
    if (!takt_path_is_folder(path))
        return takt_ends_with(path, ".onnx");
    if (!has(path, HUB_ONNX_FILE) && !has(path, HUB_NESTED_ONNX_FILE))
        return false;
    const bool has_other_weights = has(path, HUB_WEIGHTS_FILE) || has(path, HUB_INDEX_FILE);
    return !has_other_weights || hub_describes_encoder(path);
}

takt_status cli_refuse_encoder_options(const cli_arguments *arguments, takt_error *error) {
    const cli_option *const options[] = {&cli_provider_option, &cli_provider_options_option};
    for (size_t i = 0; i < TAKT_COUNT(options); i++)
        if (cli_given(arguments, options[i]))
            return cli_fail_usage(error, "--%s is for an ONNX model, and there is none",
                                  options[i]->name);
    return TAKT_OK;
}

takt_status cli_encoder_load(takt_runtime *runtime, const char *path,
                             const cli_arguments *arguments, uint32_t max_tokens,
                             takt_encoder **out, takt_error *error) {
    *out = NULL;
    takt_encoder_options options;
    takt_encoder_options_init(&options, sizeof options);
    options.max_tokens = max_tokens;
    options.provider = cli_string(arguments, &cli_provider_option, NULL);
    options.provider_options_json = cli_string(arguments, &cli_provider_options_option, NULL);
    options.library = cli_string(arguments, &cli_onnx_library_option, NULL);
    options.threads = takt_runtime_get_info(runtime)->threads;
    options.pooling = cli_count(arguments, &cli_pooling_option, TAKT_POOLING_MODEL);
    TAKT_TRY(takt_encoder_load(runtime, path, &options, out, error));

    const takt_encoder_info *info = takt_encoder_get_info(*out);
    if (!cli_given(arguments, &cli_quiet_option))
        cli_note("ONNX Runtime %s on %s, %u thread%s; %u %s, up to %u tokens, %.1f MiB planned",
                 info->runtime_version, info->provider, options.threads,
                 options.threads == 1 ? "" : "s", info->dimensions,
                 info->labels ? "labels" : "dimensions", info->max_tokens,
                 cli_mib(info->memory_bytes));
    return TAKT_OK;
}
