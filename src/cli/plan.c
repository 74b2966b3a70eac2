#include "cli/plan.h"

#include <inttypes.h>

#include "cli/commands.h"
#include "cli/format.h"
#include "cli/output.h"
#include "cli/serve/serving.h"
#include "server/models/roster.h"

static const cli_option serve_option = {
    "serve", NULL, "Plan for 'takt serve'; the options below need this one", CLI_FLAG};

/* Where a part is shown even if there is none of it. */
typedef enum zero_place { EVERYWHERE, IN_JSON, NOWHERE } zero_place;

#define PART(field, label, meaning) {#field, offsetof(cli_plan, model.field), label, meaning}
#define RARE_PART(field, label, meaning)                                                           \
    {#field, offsetof(cli_plan, model.field), label, meaning, IN_JSON}
#define SERVER_PART(field, label, meaning)                                                         \
    {#field, offsetof(cli_plan, field), label, meaning, NOWHERE}

static const struct part {
    const char *field;
    size_t offset;
    const char *label;
    const char *meaning;
    zero_place zero_shown;
} parts[] = {
    PART(weight_bytes, "weights", "packed, and mapped from the cache"),
    PART(kv_bytes, "KV", "keys and values, with the pool full"),
    RARE_PART(state_bytes, "states", "recurrent state, sliding windows, or what is heard"),
    PART(scratch_bytes, "scratch", "activations, logits and the sampler's tables"),
    PART(tokenizer_bytes, "tokenizer", "its tables, and the model's description"),
    PART(request_bytes, "requests", "prompts, open requests and what is kept of replies"),
    RARE_PART(media_bytes, "media", "open pictures or recordings, and their decoding"),
    PART(draft_bytes, "drafts", "a draft model, and its KV"),
    PART(format_bytes, "formats", "compiled schemas, and their index of the tokens"),
    SERVER_PART(further_model_bytes, "models", "all of those that --model and --speech add"),
    SERVER_PART(task_bytes, "tasks", "their rules, classifiers, ONNX models and jobs"),
    SERVER_PART(encoder_bytes, "encoder", "ONNX Runtime, its model and its activations"),
    PART(runtime_bytes, "runtime", "thread stacks, the library's code and any GPU's driver"),
    PART(host_bytes, "program", "this program, its shared libraries and its buffers"),
    PART(first_load_bytes, "first load", "what packing needs beyond the rest"),
};

static const struct part gpu_parts[] = {
    PART(gpu_weight_bytes, "weights", "packed"),
    PART(gpu_kv_bytes, "KV", "keys, values and states, with the pool full"),
    PART(gpu_scratch_bytes, "scratch", "activations, logits and a step's table of rows"),
    SERVER_PART(further_gpu_bytes, "models", "all of those that --model adds"),
};

static uint64_t bytes_of(const cli_plan *plan, const struct part *part) {
    uint64_t bytes = 0;
    memcpy(&bytes, (const char *)plan + part->offset, sizeof bytes);
    return bytes;
}

void cli_plan_add_model(cli_plan *plan, const takt_plan *further) {
    plan->further_model_bytes += server_model_bytes(further);
    plan->further_gpu_bytes += further->gpu_bytes;
}

static uint64_t gpu_total_bytes(const cli_plan *plan) {
    return plan->model.gpu_bytes + plan->further_gpu_bytes;
}

uint64_t cli_plan_total_bytes(const cli_plan *plan) {
    return plan->model.total_bytes + plan->further_model_bytes + plan->task_bytes +
           plan->encoder_bytes;
}

static bool has_model(const cli_plan *plan) {
    return plan->model.streams > 0;
}

static void print_json(const cli_plan *plan) {
    printf("{\"total_bytes\": %" PRIu64, cli_plan_total_bytes(plan));
    for (const struct part *part = parts; part < parts + TAKT_COUNT(parts); part++)
        if (bytes_of(plan, part) > 0 || part->zero_shown != NOWHERE)
            printf(", \"%s\": %" PRIu64, part->field, bytes_of(plan, part));
    if (gpu_total_bytes(plan) > 0)
        printf(", \"gpu_bytes\": %" PRIu64, gpu_total_bytes(plan));
    for (const struct part *part = gpu_parts; part < gpu_parts + TAKT_COUNT(gpu_parts); part++)
        if (bytes_of(plan, part) > 0)
            printf(", \"%s\": %" PRIu64, part->field, bytes_of(plan, part));
    const takt_plan *model = &plan->model;
    printf(", \"kv_tokens\": %" PRIu64 ", \"states\": %" PRIu64, model->kv_tokens, model->states);
    printf(", \"context_tokens\": %u, \"streams\": %u}\n", model->context_tokens, model->streams);
}

static void print_part(FILE *stream, const cli_plan *plan, const struct part *part) {
    const bool is_passing = part == parts && plan->model.gpu_bytes > 0;
    fprintf(stream, "%-10s %9.1f   %s\n", part->label, cli_mib(bytes_of(plan, part)),
            is_passing ? "those on their way to the GPU" : part->meaning);
}

static void print_gpu_plan(FILE *stream, const cli_plan *plan, const takt_runtime_info *runtime) {
    fprintf(stream, "\n%-10s %9s   %s\n", "GPU", "MiB", runtime->gpu);
    for (const struct part *part = gpu_parts; part < gpu_parts + TAKT_COUNT(gpu_parts); part++)
        if (bytes_of(plan, part) > 0)
            print_part(stream, plan, part);
    fprintf(stream, "%-10s %9.1f\n", "total", cli_mib(gpu_total_bytes(plan)));
    fprintf(stream, "%-10s %9.1f\n", "budget",
            cli_mib(runtime->gpu_memory_bytes + plan->gpu_bytes_aside));
}

void cli_print_plan(FILE *stream, const cli_plan *plan, const takt_runtime *runtime) {
    fprintf(stream, "%-10s %9s\n", "", "MiB");
    for (const struct part *part = parts; part < parts + TAKT_COUNT(parts); part++)
        if (bytes_of(plan, part) > 0 || (has_model(plan) && part->zero_shown == EVERYWHERE))
            print_part(stream, plan, part);
    fprintf(stream, "%-10s %9.1f", "total", cli_mib(cli_plan_total_bytes(plan)));
    const takt_plan *model = &plan->model;
    if (has_model(plan))
        fprintf(stream, "   for %u stream%s of %u tokens, in a pool of %" PRIu64, model->streams,
                model->streams == 1 ? "" : "s", model->context_tokens, model->kv_tokens);
    if (model->states > 0)
        fprintf(stream, ", and %" PRIu64 " state%s", model->states, model->states == 1 ? "" : "s");
    fprintf(stream, "\n%-10s %9.1f\n", "budget",
            cli_mib(takt_runtime_get_info(runtime)->memory_bytes));
    if (gpu_total_bytes(plan) > 0)
        print_gpu_plan(stream, plan, takt_runtime_get_info(runtime));
}

static takt_status plan_model(const cli_session *session, takt_plan *plan, takt_error *error) {
    takt_plan_init(plan, sizeof *plan);
    return takt_model_plan(session->runtime, session->path.text, &session->options, plan, error);
}

static void print_plan(const cli_plan *plan, const cli_session *session,
                       const cli_arguments *arguments) {
    if (cli_given(arguments, &cli_json_option))
        print_json(plan);
    else
        cli_print_plan(stdout, plan, session->runtime);
}

static takt_status plan_served(cli_serving *serving, size_t slot, takt_plan *plan,
                               takt_error *error) {
    takt_plan_init(plan, sizeof *plan);
    return serving->server.loader.plan(serving, slot, &serving->sources[slot], plan, error);
}

/* The main model is planned in what the rest would leave, as the server loads it last. */
static takt_status plan_models(cli_serving *serving, cli_plan *plan, takt_error *error) {
    takt_plan *model = &plan->model;
    for (size_t slot = 1; slot < serving->server.model_count; slot++) {
        TAKT_TRY(plan_served(serving, slot, model, error));
        cli_plan_add_model(plan, model);
    }
    if (plan->further_model_bytes == 0)
        return plan_served(serving, 0, model, error);

    const uint64_t rest_bytes = cli_plan_total_bytes(plan) - model->total_bytes;
    TAKT_TRY(cli_session_set_aside(&serving->session, &serving->config.arguments, rest_bytes,
                                   plan->further_gpu_bytes, error));
    TAKT_TRY(plan_served(serving, 0, model, error));
    model->host_bytes -= rest_bytes;
    model->total_bytes -= rest_bytes;
    plan->gpu_bytes_aside = plan->further_gpu_bytes;
    return TAKT_OK;
}

static takt_status plan_server(cli_serving *serving, const cli_arguments *arguments,
                               takt_error *error) {
    TAKT_TRY(cli_serving_read(serving, arguments, error));
    TAKT_TRY(cli_serving_open(serving, error));
    cli_plan plan = cli_serving_plan(serving, NULL);
    if (serving->has_model)
        TAKT_TRY(plan_models(serving, &plan, error));
    print_plan(&plan, &serving->session, arguments);
    return TAKT_OK;
}

static takt_status plan_command(const cli_arguments *arguments, takt_error *error) {
    static const cli_option *const server_only[] = {CLI_SERVER_MEMORY_OPTIONS};
    for (size_t i = 0; i < TAKT_COUNT(server_only); i++)
        TAKT_TRY(cli_needs(arguments, server_only[i], &serve_option, error));
    if (cli_given(arguments, &serve_option)) {
        cli_serving serving;
        const takt_status status = plan_server(&serving, arguments, error);
        cli_serving_free(&serving);
        return status;
    }
    if (!arguments->operands[0])
        return cli_fail_usage(error, "plan needs a MODEL; see 'takt plan --help'");

    cli_session session;
    cli_plan plan = {0};
    takt_status status = cli_session_open(&session, arguments, CLI_NEED_WEIGHTS, 0, error);
    session.options.streams = cli_count(arguments, &cli_streams_option, session.options.streams);
    if (status == TAKT_OK)
        status = plan_model(&session, &plan.model, error);
    if (status == TAKT_OK)
        print_plan(&plan, &session, arguments);
    cli_session_close(&session);
    return status;
}

const cli_command cli_plan_command = {
    .name = "plan",
    .operands = {"[MODEL]"},
    .summary = "Show where a model's memory would go",
    .description =
        "Plans the model's memory from its headers, without loading it. The total is the most\n"
        "that 'takt run' with the same options keeps resident, or with --serve, 'takt serve'.\n"
        "Only then may MODEL be left out. A model that does not fit is refused, with what it\n"
        "needs and what would fit.\n",
    .options =
        (const cli_option *const[]){&cli_context_option, &cli_streams_option, CLI_FORMAT_OPTIONS,
                                    CLI_DRAFT_OPTIONS, CLI_MODEL_OPTIONS, &cli_json_option,
                                    &serve_option, CLI_SERVER_MEMORY_OPTIONS, NULL},
    .examples = "  takt plan HuggingFaceTB/SmolLM2-360M-Instruct\n"
                "  takt plan model.gguf --memory 512MiB --kv q8 --json\n"
                "  takt plan model.gguf --serve --memory 1GiB --config line3.json\n",
    .run = plan_command,
};
