#include "cli/session.h"

#include <ctype.h>
#include <stdlib.h>

#include "cli/format.h"
#include "cli/interrupt.h"
#include "cli/output.h"
#include "cli/progress.h"

enum {
    /* What the program holds at most on common systems, mostly pages of shared libraries. The
     * measured figure moves a little with every start, so plans use it only if it is larger. */
    USUAL_HOST_BYTES = 13 * 1024 * 1024,
    /* Stack, stdio and library code that is first touched after the measurement. */
    HOST_MARGIN_BYTES = 512 * 1024,

    DEFAULT_CONTEXT_TOKENS = 4096,
    TEXT_BYTES_PER_TOKEN = 64, /* Prose has about 4. */
    MAX_DOCUMENT_BYTES = 256 * 1024 * 1024,
};

static const cli_word kv_types[] = {
    [TAKT_KV_F16] = {"f16", TAKT_KV_F16}, [TAKT_KV_Q8] = {"q8", TAKT_KV_Q8}, {0}};
static const cli_word priorities[] = {
    {"idle", TAKT_CPU_IDLE},
    {"low", TAKT_CPU_LOW},
    {"normal", TAKT_CPU_INHERITED},
    {"high", TAKT_CPU_HIGH},
    {0},
};

const cli_option cli_memory_option = {
    "memory", "SIZE", "Limit on resident memory, such as 512MiB (default: what is free)", CLI_SIZE};
const cli_option cli_context_option = {
    "context",   "N",        "Limit on tokens of prompt plus answer (default: 4096, or what fits)",
    CLI_INTEGER, .least = 1, .most = TAKT_MAX_CONTEXT};
const cli_option cli_threads_option = {
    "threads",   "N",        "Threads that compute (default: one for each core)",
    CLI_INTEGER, .least = 1, .most = TAKT_MAX_THREADS};
const cli_option cli_weights_option = {
    "weights", "TYPE", "f16, bf16, q8_0, q4_k_m, q4_0 or tq2_0 (default: q8_0 for floats)",
    CLI_STRING};
const cli_option cli_kv_option = {"kv", "TYPE",
                                  "How keys and values are stored: f16 (default) or q8", CLI_WORD,
                                  .words = kv_types};
const cli_option cli_isa_option = {
    "isa", "NAME", "The kernels, such as avx2, neon or reference (default: the fastest)",
    CLI_STRING};
const cli_option cli_device_option = {
    "device", "NAME", "cpu (default), gpu, or gpu:NAME with part of a name from 'takt doctor'",
    CLI_STRING};
const cli_option cli_gpu_memory_option = {
    "gpu-memory", "SIZE", "Limit on GPU memory, apart from --memory (default: what is free)",
    CLI_SIZE};
const cli_option cli_chunk_option = {
    "chunk",     "N",        "Limit on prompt tokens in one step (default: 64)",
    CLI_INTEGER, .least = 1, .most = TAKT_MAX_CHUNK_TOKENS};
const cli_option cli_media_memory_option = {
    "media-memory", "SIZE", "Room for pictures (default: 160MiB) or recordings (64MiB)", CLI_SIZE};
const cli_option cli_kept_states_option = {
    "kept-states", "N", "A hybrid model's states to keep for cached prefixes (default: planned)",
    CLI_INTEGER, .most = TAKT_UNLIMITED - 1};
const cli_option cli_cpus_option = {
    "cpus", "LIST", "The CPUs that takt may use, such as 2-3 or 0,2 (default: all)", CLI_STRING};
const cli_option cli_priority_option = {
    "priority", "LEVEL", "Against other processes: idle, low, normal (default) or high", CLI_WORD,
    .words = priorities};
const cli_option cli_step_option = {
    "step-ms",   "N",        "Cut prompts so that no step takes longer (default: adaptive)",
    CLI_INTEGER, .least = 1, .most = INT32_MAX};
const cli_option cli_lock_memory_option = {
    "lock-memory", NULL, "Keep the process in RAM, so that it never waits for a page", CLI_FLAG};
const cli_option cli_draft_option = {
    "draft", "DEPTH", "Tokens to guess ahead in a step: off, auto (default) or 1 to 15",
    CLI_STRING};
const cli_option cli_draft_model_option = {
    "draft-model", "MODEL", "A smaller model with the same vocabulary, to guess with", CLI_MODEL};

/* ---- The program's share of the budget ---- */

size_t cli_most_context_tokens(const cli_arguments *arguments) {
    return cli_count(arguments, &cli_context_option, DEFAULT_CONTEXT_TOKENS);
}

size_t cli_context_text_bytes(const cli_arguments *arguments) {
    const size_t tokens = takt_max(cli_most_context_tokens(arguments), DEFAULT_CONTEXT_TOKENS);
    return tokens * TEXT_BYTES_PER_TOKEN;
}

static size_t host_bytes(const cli_arguments *arguments, size_t buffer_bytes) {
    const size_t measured = takt_os_resident_bytes() + HOST_MARGIN_BYTES + buffer_bytes;
    return takt_max(USUAL_HOST_BYTES, measured) + cli_context_text_bytes(arguments);
}

size_t cli_spare_bytes(const cli_arguments *arguments) {
    if (!cli_given(arguments, &cli_memory_option))
        return SIZE_MAX;
    const size_t budget = cli_integer(arguments, &cli_memory_option, 0);
    return budget - takt_min(budget, host_bytes(arguments, 0));
}

bool cli_names_gpu(const cli_arguments *arguments) {
    return strcmp(cli_string(arguments, &cli_device_option, "cpu"), "cpu") != 0;
}

bool cli_pool_has_budget(const cli_arguments *arguments) {
    return cli_given(arguments,
                     cli_names_gpu(arguments) ? &cli_gpu_memory_option : &cli_memory_option);
}

takt_status cli_read_document(const cli_arguments *arguments, const char *path, cli_buffer *text,
                              takt_error *error) {
    const size_t spare_bytes = takt_max(cli_spare_bytes(arguments), TAKT_OS_PAGE_BYTES);
    TAKT_TRY(cli_buffer_reserve(text, takt_min(spare_bytes, MAX_DOCUMENT_BYTES), error));
    const takt_status status = cli_read_text(text, path, error);
    if (status != TAKT_ERR_LIMIT)
        return status;
    const char *reason = spare_bytes < MAX_DOCUMENT_BYTES ? "all that the memory budget leaves"
                                                          : "the limit for a text";
    return takt_fail(error, status, "%s, which is %s", error->message, reason);
}

/* ---- Sessions ---- */

takt_status cli_create_side_runtime(const char *isa, takt_runtime **out, takt_error *error) {
    takt_runtime_options options;
    takt_runtime_options_init(&options, sizeof options);
    options.threads = 1;
    options.isa = isa;
    return takt_runtime_create(&options, out, error);
}

takt_status cli_parse_draft_depth(uint32_t *depth, const char *word, takt_error *error) {
    *depth = strcmp(word, "off") == 0 ? 0 : TAKT_DRAFT_AUTO;
    if (*depth == 0 || strcmp(word, "auto") == 0)
        return TAKT_OK;
    char *end = NULL;
    const unsigned long number = strtoul(word, &end, 10);
    if (!isdigit((unsigned char)*word) || *end != '\0' || number > TAKT_MAX_DRAFT_DEPTH)
        return cli_fail_usage(error, "--draft takes off, auto or a number up to %d, not '%s'",
                              TAKT_MAX_DRAFT_DEPTH, word);
    *depth = (uint32_t)number;
    return TAKT_OK;
}

static takt_status read_options(cli_session *session, const cli_arguments *arguments,
                                takt_error *error) {
    *session = (cli_session){.gpu_bytes = cli_integer(arguments, &cli_gpu_memory_option, 0)};
    takt_model_options *options = &session->options;
    takt_model_options_init(options, sizeof *options);
    options->context_tokens = cli_count(arguments, &cli_context_option, options->context_tokens);
    options->chunk_tokens = cli_count(arguments, &cli_chunk_option, options->chunk_tokens);
    options->media_bytes = cli_integer(arguments, &cli_media_memory_option, options->media_bytes);
    options->kept_states = cli_count(arguments, &cli_kept_states_option, options->kept_states);
    options->weights = cli_string(arguments, &cli_weights_option, options->weights);
    options->kv_type = cli_count(arguments, &cli_kv_option, options->kv_type);
    options->format_bytes = cli_format_is_given(arguments) ? CLI_FORMAT_BYTES : 0;
    return cli_parse_draft_depth(&options->draft_depth,
                                 cli_string(arguments, &cli_draft_option, "auto"), error);
}

takt_status cli_session_begin(cli_session *session, const cli_arguments *arguments,
                              takt_error *error) {
    TAKT_TRY(read_options(session, arguments, error));
    /* Every thread that starts later takes after this one. */
    return takt_thread_place(cli_string(arguments, &cli_cpus_option, NULL),
                             cli_count(arguments, &cli_priority_option, TAKT_CPU_INHERITED), error);
}

takt_status cli_session_find(cli_session *session, const cli_arguments *arguments, const char *name,
                             cli_need need, takt_error *error) {
    TAKT_TRY(cli_locate_model(arguments, name, need, &session->path, error));

    const char *draft_model = cli_string(arguments, &cli_draft_model_option, NULL);
    if (!draft_model)
        return TAKT_OK;
    session->options.draft_model = session->draft_path.text;
    return cli_locate_model(arguments, draft_model, need, &session->draft_path, error);
}

static takt_status start_runtime(cli_session *session, const cli_arguments *arguments,
                                 size_t program_bytes, takt_error *error) {
    takt_runtime_options options;
    takt_runtime_options_init(&options, sizeof options);
    options.cpus = cli_string(arguments, &cli_cpus_option, options.cpus);
    options.cpu_priority = cli_count(arguments, &cli_priority_option, options.cpu_priority);
    options.threads = cli_count(arguments, &cli_threads_option, options.threads);
    options.isa = cli_string(arguments, &cli_isa_option, options.isa);
    options.memory_bytes = cli_integer(arguments, &cli_memory_option, options.memory_bytes);
    options.device = cli_string(arguments, &cli_device_option, options.device);
    options.gpu_memory_bytes = session->gpu_bytes;
    options.host_bytes = session->program_bytes = program_bytes;
    options.step_ms = cli_count(arguments, &cli_step_option, options.step_ms);
    options.lock_memory = cli_given(arguments, &cli_lock_memory_option);
    return takt_runtime_create(&options, &session->runtime, error);
}

takt_status cli_session_start(cli_session *session, const cli_arguments *arguments,
                              size_t other_bytes, takt_error *error) {
    return start_runtime(session, arguments, host_bytes(arguments, 0) + other_bytes, error);
}

takt_status cli_session_set_aside(cli_session *session, const cli_arguments *arguments,
                                  size_t bytes, size_t gpu_bytes, takt_error *error) {
    const size_t gpu_budget = takt_runtime_get_info(session->runtime)->gpu_memory_bytes;
    if (gpu_bytes > 0)
        session->gpu_bytes = gpu_budget - takt_min(gpu_bytes, gpu_budget - 1);
    cli_session_close(session);
    return start_runtime(session, arguments, session->program_bytes + bytes, error);
}

takt_status cli_session_open(cli_session *session, const cli_arguments *arguments, cli_need need,
                             size_t buffer_bytes, takt_error *error) {
    TAKT_TRY(cli_session_begin(session, arguments, error));
    TAKT_TRY(cli_session_find(session, arguments, arguments->operands[0], need, error));
    return start_runtime(session, arguments, host_bytes(arguments, buffer_bytes), error);
}

takt_status cli_session_open_apart(cli_session *session, const cli_arguments *arguments,
                                   size_t other_bytes, takt_error *error) {
    TAKT_TRY(read_options(session, arguments, error));
    TAKT_TRY(cli_session_find(session, arguments, arguments->operands[0], CLI_NEED_WEIGHTS, error));
    return cli_session_start(session, arguments, other_bytes, error);
}

takt_status cli_session_load(cli_session *session, const cli_arguments *arguments,
                             takt_error *error) {
    cli_progress progress = {.label = "packing", .hidden = cli_given(arguments, &cli_quiet_option)};
    takt_model_options options = session->options;
    options.progress = cli_progress_report;
    options.progress_user = &progress;

    const uint64_t start_ns = takt_os_now_ns();
    const takt_status status =
        takt_model_load(session->runtime, session->path.text, &options, &session->model, error);
    session->load_ms = takt_milliseconds(takt_os_now_ns() - start_ns);
    cli_progress_clear(&progress);
    return cli_interrupted() ? cli_fail_interrupted(error) : status;
}

takt_status cli_session_load_for_text(cli_session *session, const cli_arguments *arguments,
                                      takt_error *error) {
    TAKT_TRY(cli_session_load(session, arguments, error));
    if (takt_model_get_info(session->model)->takes_speech)
        return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                         "this is a speech model, which takes no text; see 'takt transcribe'");
    return TAKT_OK;
}

void cli_session_close(cli_session *session) {
    takt_model_free(session->model);
    takt_runtime_free(session->runtime);
    session->model = NULL;
    session->runtime = NULL;
}

void cli_print_gpu_member(const takt_runtime *runtime) {
    const char *name = takt_runtime_get_info(runtime)->gpu;
    if (!name)
        return;
    fputs(", \"gpu\": ", stdout);
    cli_print_json_string(takt_text_of(name));
}

void cli_session_announce(const cli_session *session, const cli_arguments *arguments) {
    if (cli_given(arguments, &cli_quiet_option))
        return;
    const takt_runtime_info *runtime = takt_runtime_get_info(session->runtime);
    const takt_model_info *model = takt_model_get_info(session->model);
    const takt_plan *plan = model->plan;
    cli_note(
        "%s, %.0fM parameters, %s weights, %s KV; %s, %u thread%s; context %u, %.1f MiB planned",
        model->architecture, (double)model->parameters / 1e6, model->weights,
        kv_types[model->kv_type].name, runtime->isa, runtime->threads,
        runtime->threads == 1 ? "" : "s", plan->context_tokens, cli_mib(plan->total_bytes));
    if (plan->gpu_bytes > 0)
        cli_note("on the GPU %s, with %.1f MiB planned there", runtime->gpu,
                 cli_mib(plan->gpu_bytes));
    else if (runtime->gpu)
        cli_note("this model runs on the CPU, since the GPU takes only text models");

    if (model->cache_use == TAKT_CACHE_REBUILT)
        cli_note("the packed cache was stale or damaged, and was rebuilt: %s", model->cache_note);
    if (model->cache_use == TAKT_CACHE_NONE)
        cli_note("packed to memory, with no cache: %s", model->cache_note);
    const size_t usual_tokens = takt_min(DEFAULT_CONTEXT_TOKENS, model->trained_context_tokens);
    const bool is_shortened =
        session->options.context_tokens == 0 && plan->context_tokens < usual_tokens;
    if (is_shortened && plan->gpu_bytes > 0)
        cli_note("the context was shortened from %zu to %u tokens to fit in %.1f MiB, and %.1f on "
                 "the GPU",
                 usual_tokens, plan->context_tokens, cli_mib(runtime->memory_bytes),
                 cli_mib(runtime->gpu_memory_bytes));
    else if (is_shortened)
        cli_note("the context was shortened from %zu to %u tokens to fit in %.1f MiB", usual_tokens,
                 plan->context_tokens, cli_mib(runtime->memory_bytes));
    if (plan->context_tokens > model->trained_context_tokens)
        cli_note("the model was trained on %u tokens of context, and may ramble beyond them",
                 model->trained_context_tokens);
}
