#include <stdio.h>

#include "cli/commands.h"
#include "cli/output.h"
#include "cli/overwrite.h"
#include "cli/progress.h"
#include "cli/session.h"

static const cli_option output_option = {
    "output", "FILE", "The GGUF file to write, if OUT is not given", CLI_STRING, .letter = 'o'};
static const cli_option weights_option = {
    "weights", "TYPE", "f16, bf16, q8_0 (default), q4_k_m, q4_0 or tq2_0", CLI_STRING};

static takt_status write_model(cli_session *session, const cli_arguments *arguments,
                               const char *out_path, const char **weights, takt_error *error) {
    TAKT_TRY(cli_session_open(session, arguments, CLI_NEED_WEIGHTS, 0, error));
    if (cli_would_replace(out_path, session->path.text))
        return cli_fail_usage(error, "%s is the model itself, or part of it; choose another output",
                              out_path);

    cli_progress progress = {.label = "quantizing",
                             .hidden = cli_given(arguments, &cli_quiet_option)};
    takt_quantize_options options;
    takt_quantize_options_init(&options, sizeof options);
    options.weights = cli_string(arguments, &weights_option, options.weights);
    options.progress = cli_progress_report;
    options.progress_user = &progress;
    *weights = options.weights;
    const takt_status status =
        takt_quantize(session->runtime, session->path.text, out_path, &options, error);
    cli_progress_clear(&progress);
    return status;
}

static takt_status report(const cli_arguments *arguments, const char *out_path, const char *weights,
                          takt_error *error) {
    takt_file file;
    TAKT_TRY(takt_file_open(&file, out_path, error));
    if (cli_given(arguments, &cli_json_option)) {
        printf("{\"path\": ");
        cli_print_json_string(takt_text_of(out_path));
        printf(", \"weights\": \"%s\", \"file_bytes\": %zu}\n", weights, file.size);
    } else {
        printf("%s: %s weights, %.1f MiB\n", out_path, weights, cli_mib(file.size));
    }
    takt_file_close(&file);
    return TAKT_OK;
}

static takt_status quantize_command(const cli_arguments *arguments, takt_error *error) {
    if (arguments->operands[1] && cli_given(arguments, &output_option))
        return cli_fail_usage(error, "give the output as OUT or with -o, not both");
    const char *out_path = cli_string(arguments, &output_option, arguments->operands[1]);
    if (!out_path || !*out_path)
        return cli_fail_usage(error, "quantize needs a file to write: -o OUT.gguf");

    cli_session session;
    const char *weights = NULL;
    const takt_status status = write_model(&session, arguments, out_path, &weights, error);
    cli_session_close(&session);
    return status == TAKT_OK ? report(arguments, out_path, weights, error) : status;
}

const cli_command cli_quantize_command = {
    .name = "quantize",
    .operands = {"MODEL", "[OUT]"},
    .summary = "Write a model as one GGUF file",
    .description =
        "Writes the model, with its tokenizer and chat template, as a standard GGUF file that is\n"
        "ready to copy to an offline machine. The file appears only once it is whole.\n",
    .options = (const cli_option *const[]){&output_option, &weights_option, &cli_memory_option,
                                           &cli_json_option, &cli_quiet_option, NULL},
    .examples = "  takt quantize HuggingFaceTB/SmolLM2-360M-Instruct -o small.gguf --weights q4_0\n"
                "  takt quantize ./my-finetune my-finetune.gguf\n",
    .run = quantize_command,
};
