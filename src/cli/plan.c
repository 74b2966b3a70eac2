#include <inttypes.h>
#include <stdio.h>

#include "cli/commands.h"
#include "cli/output.h"
#include "cli/session.h"

static const cli_option streams_option = {
    "streams",   "N",        "Requests open at once, each with a whole context (default: 1)",
    CLI_INTEGER, .least = 1, .most = TAKT_MAX_STREAMS};

#define PART(field, label, meaning) {#field, offsetof(takt_plan, field), label, meaning}

static const struct part {
    const char *field;
    size_t offset;
    const char *label;
    const char *meaning;
} parts[] = {
    PART(weight_bytes, "weights", "packed, and mapped from the cache"),
    PART(kv_bytes, "KV", "keys and values, with every context full"),
    PART(scratch_bytes, "scratch", "activations, logits and the sampler's tables"),
    PART(tokenizer_bytes, "tokenizer", "its tables, and the model's description"),
    PART(request_bytes, "requests", "prompts, token histories and unread events"),
    PART(runtime_bytes, "runtime", "thread stacks and the library's code"),
    PART(host_bytes, "program", "this program, its shared libraries and its buffers"),
    PART(first_load_bytes, "first load", "what packing needs beyond the rest"),
};

static uint64_t bytes_of(const takt_plan *plan, const struct part *part) {
    uint64_t bytes = 0;
    memcpy(&bytes, (const char *)plan + part->offset, sizeof bytes);
    return bytes;
}

static void print_json(const takt_plan *plan) {
    printf("{\"total_bytes\": %" PRIu64, plan->total_bytes);
    for (size_t i = 0; i < TAKT_COUNT(parts); i++)
        printf(", \"%s\": %" PRIu64, parts[i].field, bytes_of(plan, &parts[i]));
    printf(", \"context_tokens\": %u, \"streams\": %u}\n", plan->context_tokens, plan->streams);
}

static void print_table(const takt_plan *plan, const takt_runtime_info *runtime) {
    printf("%-10s %9s\n", "", "MiB");
    for (size_t i = 0; i < TAKT_COUNT(parts); i++)
        printf("%-10s %9.1f   %s\n", parts[i].label, cli_mib(bytes_of(plan, &parts[i])),
               parts[i].meaning);
    printf("%-10s %9.1f   for %u stream%s of %u tokens\n", "total", cli_mib(plan->total_bytes),
           plan->streams, plan->streams == 1 ? "" : "s", plan->context_tokens);
    printf("%-10s %9.1f\n", "budget", cli_mib(runtime->memory_bytes));
}

static takt_status print_plan(cli_session *session, const cli_arguments *arguments,
                              takt_error *error) {
    TAKT_TRY(cli_session_open(session, arguments, CLI_NEED_WEIGHTS, 0, error));
    takt_model_options *options = &session->options;
    options->streams = cli_count(arguments, &streams_option, options->streams);
    takt_plan plan;
    takt_plan_init(&plan, sizeof plan);
    TAKT_TRY(takt_model_plan(session->runtime, session->path.text, options, &plan, error));

    if (cli_given(arguments, &cli_json_option))
        print_json(&plan);
    else
        print_table(&plan, takt_runtime_get_info(session->runtime));
    return TAKT_OK;
}

static takt_status plan_command(const cli_arguments *arguments, takt_error *error) {
    cli_session session;
    const takt_status status = print_plan(&session, arguments, error);
    cli_session_close(&session);
    return status;
}

const cli_command cli_plan_command = {
    .name = "plan",
    .operands = {"MODEL"},
    .summary = "Show where a model's memory would go",
    .description =
        "Plans the model's memory from its headers, without loading it. The total is the most "
        "that\n"
        "'takt run' with the same options keeps resident. A model that does not fit is refused,\n"
        "with what it needs and what would fit.\n",
    .options = (const cli_option *const[]){&cli_context_option, &streams_option, CLI_MODEL_OPTIONS,
                                           &cli_json_option, NULL},
    .examples = "  takt plan HuggingFaceTB/SmolLM2-360M-Instruct\n"
                "  takt plan model.gguf --memory 512MiB --kv q8 --json\n",
    .run = plan_command,
};
