#include <stdio.h>

#include "cli/commands.h"
#include "cli/hub/hub.h"
#include "cli/output.h"

static takt_status pull(const cli_arguments *arguments, takt_error *error) {
    hub_model model;
    if (!hub_model_parse(&model, arguments->operands[0]))
        return cli_fail_usage(error,
                              "'%s' is not a hub name such as OWNER/NAME; see 'takt pull --help'",
                              arguments->operands[0]);
    takt_path path;
    TAKT_TRY(hub_pull(&model, cli_given(arguments, &cli_quiet_option), &path, error));

    if (cli_given(arguments, &cli_json_option)) {
        printf("{\"path\": ");
        cli_print_json_string(takt_text_of(path.text));
        printf("}\n");
    } else {
        puts(path.text);
    }
    return TAKT_OK;
}

const cli_command cli_pull_command = {
    .name = "pull",
    .operands = {"NAME"},
    .summary = "Download a model from the Hugging Face hub",
    .description =
        "Downloads the files that takt needs into the Hugging Face cache, checks them against the\n"
        "hub's checksums, and prints the model's path. An interrupted download resumes. Other\n"
        "commands pull a missing model by themselves; this one also updates and repairs it.\n"
        "\n"
        "  OWNER/NAME                safetensors weights, the only GGUF model, or BERT's ONNX\n"
        "  OWNER/NAME:Q4_0           the GGUF model of that type\n"
        "  OWNER/NAME/FILE.gguf      that file, with its other parts if it is split\n"
        "  OWNER/NAME/FILE.onnx      that file, with its tokenizer and configuration\n"
        "\n"
        "Add @REVISION for a branch, tag or commit. HF_HOME, HF_HUB_CACHE, HF_TOKEN, HF_ENDPOINT\n"
        "and HF_HUB_OFFLINE work as they do in other Hugging Face tools.\n",
    .options = (const cli_option *const[]){&cli_json_option, &cli_quiet_option, NULL},
    .examples = "  takt pull HuggingFaceTB/SmolLM2-360M-Instruct\n"
                "  takt pull Qwen/Qwen2.5-0.5B-Instruct-GGUF:Q4_0\n",
    .run = pull,
};
