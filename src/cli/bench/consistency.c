/* `takt bench consistency`: the same prompts in other circumstances, held to the first answers. */
#include <stdio.h>

#include "cli/bench/job.h"
#include "cli/commands.h"

enum { USUAL_PROMPTS = 8, USUAL_TOKENS = 24, BATCH_STREAMS = 8, DRAFT_DEPTH = 3, MOST_URLS = 2 };

/* The reference kernels are a hundred times as slow as the others. */
enum { REFERENCE_PROMPTS = 1 };

/* The kernels that give the same bits have the same arithmetic. */
static const struct {
    const char *name;
    bool is_fused;
} instruction_sets[] = {
#if defined(__aarch64__)
    {"i8mm", true},      {"dotprod", true},          {"neon", true},
#else
    {"avx512", true},    {"avxvnni", true},          {"avx2", true}, {"sse4", false},
#endif
    {"reference", true}, {"reference-nofma", false},
};

static bench_case usual_case(const cli_job *job) {
    bench_case spec = job->sweep.cases[0];
    spec.is_promised = true;
    spec.requests = cli_integer(job->arguments, &cli_requests_option,
                                takt_min(spec.workload->count, USUAL_PROMPTS));
    return spec;
}

static takt_status measure(cli_job *job, bench_case spec, const char *prefix, const char *name,
                           takt_error *error) {
    snprintf(spec.name, sizeof spec.name, "%s%s", prefix, name);
    cli_job_stage(job, "%s", spec.name);
    return bench_runner_measure(&job->runner, job->subject.target, &spec, error);
}

enum { ASKING_CASES = 5 };

/* What a request can choose for itself. */
static takt_status vary_asking(cli_job *job, const char *prefix, bool has_drafts,
                               takt_error *error) {
    bench_case alone = usual_case(job);
    alone.draft_depth = has_drafts ? 0 : BENCH_OWN_DRAFT;
    bench_case batched = alone;
    batched.streams = BATCH_STREAMS;
    bench_case cached = alone;
    cached.cache_share = 1;
    bench_case drafted = alone;
    drafted.draft_depth = DRAFT_DEPTH;

    TAKT_TRY(measure(job, alone, prefix, "alone", error));
    TAKT_TRY(measure(job, alone, prefix, "again", error));
    TAKT_TRY(measure(job, batched, prefix, "8 at once", error));
    TAKT_TRY(measure(job, cached, prefix, "cache on", error));
    return has_drafts ? measure(job, drafted, prefix, "draft 3", error) : TAKT_OK;
}

/* ---- Servers ---- */

static takt_status vary_servers(cli_job *job, takt_error *error) {
    const cli_arguments *arguments = job->arguments;
    const char *urls[MOST_URLS];
    size_t count = 0;
    for (const cli_value *use = NULL; (use = cli_next_use(arguments, &cli_url_option, use));) {
        if (count == MOST_URLS)
            return cli_fail_usage(error, "--url may be given twice");
        urls[count++] = use->string;
    }
    TAKT_TRY(cli_job_prepare(job, error));
    job->span_count = count * ASKING_CASES;
    for (size_t i = 0; i < count; i++) {
        cli_subject_close(&job->subject);
        TAKT_TRY(
            cli_subject_connect(&job->subject, arguments, urls[i], &job->runner.manner, error));
        if (i == 0 && count > 1)
            json_object_set_new(job->subject.description, "second_url", cli_json_text(urls[1]));
        if (i == 0)
            TAKT_TRY(cli_job_begin(job, "consistency", error));
        TAKT_TRY(vary_asking(job, i > 0 ? "second URL, " : "", job->subject.server.traits.is_takt,
                             error));
    }
    return TAKT_OK;
}

/* ---- The engine ---- */

static takt_status load(cli_job *job, const cli_arguments *arguments, takt_error *error) {
    cli_demand demand = cli_job_demand(job);
    demand.streams = BATCH_STREAMS;
    demand.draft_depth = DRAFT_DEPTH;
    cli_subject_close(&job->subject);
    return cli_subject_load(&job->subject, arguments, &demand, error);
}

/* Loads the model as if the command line ended with more options. */
static takt_status load_with(cli_job *job, const cli_value *values, size_t count,
                             takt_error *error) {
    cli_arguments arguments = *job->arguments;
    arguments.values = takt_arena_alloc(&job->arena, arguments.value_count + count, sizeof *values);
    if (!arguments.values)
        return takt_fail_memory(error, "reading the options");
    memcpy(arguments.values, job->arguments->values, arguments.value_count * sizeof *values);
    memcpy(arguments.values + arguments.value_count, values, count * sizeof *values);
    arguments.value_count += count;
    return load(job, &arguments, error);
}

static takt_status vary_count(cli_job *job, const cli_option *option, size_t count,
                              takt_error *error) {
    char name[32];
    snprintf(name, sizeof name, "%s %zu", option->name, count);
    TAKT_TRY(load_with(job, &(cli_value){option, .integer = count}, 1, error));
    return measure(job, usual_case(job), "", name, error);
}

static bool runs_here(const char *isa) {
    for (uint32_t i = 0; takt_isa_name(i); i++)
        if (strcmp(takt_isa_name(i), isa) == 0)
            return true;
    return false;
}

static takt_status vary_kernels(cli_job *job, size_t own, takt_error *error) {
    const bool is_fused = instruction_sets[own].is_fused;
    char missing[128] = "";
    for (size_t i = 0; i < TAKT_COUNT(instruction_sets); i++) {
        const char *name = instruction_sets[i].name;
        const bool is_reference = strncmp(name, "reference", strlen("reference")) == 0;
        bench_case spec = usual_case(job);
        spec.is_promised = instruction_sets[i].is_fused == is_fused;
        spec.requests = is_reference ? REFERENCE_PROMPTS : spec.requests;
        if (i == own || (is_reference && !spec.is_promised))
            continue;
        if (!runs_here(name)) {
            takt_append_name(missing, sizeof missing, name);
            continue;
        }
        TAKT_TRY(load_with(job, &(cli_value){&cli_isa_option, name}, 1, error));
        TAKT_TRY(measure(job, spec, "isa ", name, error));
    }
    char note[256];
    snprintf(note, sizeof note, "Not compared: %s, which this CPU cannot run.", missing);
    if (*missing)
        bench_runner_add_note(&job->runner, note);
    return TAKT_OK;
}

static takt_status vary_device(cli_job *job, bool has_gpu, takt_error *error) {
    if (!has_gpu) {
        bench_runner_add_note(&job->runner,
                              "Not compared: any GPU. --device gpu holds one to the CPU.");
        return TAKT_OK;
    }
    const cli_value on_cpu[] = {{&cli_device_option, "cpu"}, {&cli_gpu_memory_option}};
    TAKT_TRY(load_with(job, on_cpu, TAKT_COUNT(on_cpu), error));
    return measure(job, usual_case(job), "", "device cpu", error);
}

static takt_status vary_engine(cli_job *job, takt_error *error) {
    TAKT_TRY(cli_job_prepare(job, error));
    TAKT_TRY(load(job, job->arguments, error));
    cli_session_announce(&job->subject.session, job->arguments);
    TAKT_TRY(cli_job_begin(job, "consistency", error));
    const takt_runtime_info *runtime = takt_runtime_get_info(job->subject.session.runtime);
    const size_t threads = runtime->threads;
    const bool has_gpu = runtime->gpu != NULL;
    const size_t chunk_tokens = job->subject.session.options.chunk_tokens;
    size_t own = 0;
    while (own + 1 < TAKT_COUNT(instruction_sets) &&
           strcmp(instruction_sets[own].name, runtime->isa) != 0)
        own++;

    job->span_count = ASKING_CASES + (has_gpu ? 2 : 3 + TAKT_COUNT(instruction_sets) - 2);
    TAKT_TRY(vary_asking(job, "", true, error));
    TAKT_TRY(vary_count(job, &cli_chunk_option, chunk_tokens == 7 ? 5 : 7, error));
    TAKT_TRY(vary_device(job, has_gpu, error));
    if (has_gpu)
        return TAKT_OK;
    if (threads > 1)
        TAKT_TRY(vary_count(job, &cli_threads_option, 1, error));
    if (threads < TAKT_MAX_THREADS)
        TAKT_TRY(vary_count(job, &cli_threads_option, threads + 1, error));
    return vary_kernels(job, own, error);
}

/* ---- The command ---- */

static takt_status measure_consistency(cli_job *job, takt_error *error) {
    TAKT_TRY(cli_sweep_read(&job->sweep, job->arguments, &job->arena, error));
    if (job->sweep.count != 1)
        return cli_fail_usage(error, "consistency takes one workload or one input length");
    bench_manner *manner = &job->runner.manner;
    manner->wants_bits = true;
    manner->max_tokens = manner->max_tokens ? manner->max_tokens : USUAL_TOKENS;
    json_object_set_new(job->settings, "max_tokens", json_integer(manner->max_tokens));
    return cli_given(job->arguments, &cli_url_option) ? vary_servers(job, error)
                                                      : vary_engine(job, error);
}

static takt_status consistency_command(const cli_arguments *arguments, takt_error *error) {
    return cli_job_run(arguments, measure_consistency, error);
}

const cli_command cli_bench_consistency_command = {
    .name = "bench consistency",
    .operands = {"[MODEL]"},
    .summary = "Check that the same prompts get the same answers",
    .description =
        "Asks the same prompts alone, again, in a batch, from the cache and with drafts. In\n"
        "process it also changes the chunks, the threads and the instruction set, or a GPU for\n"
        "the CPU; with --url twice, it asks both servers. It fails if a text or a bit differs.\n"
        "It takes one workload or one input length, and by default asks 8 prompts for 24 tokens.\n",
    .options =
        (const cli_option *const[]){&cli_workload_option, &cli_input_option, &cli_requests_option,
                                    CLI_BENCH_MANNER_OPTIONS, CLI_BENCH_SERVER_OPTIONS,
                                    CLI_BENCH_ENGINE_OPTIONS, &cli_require_option,
                                    &cli_label_option, CLI_BENCH_REPORT_OPTIONS, NULL},
    .examples =
        "  takt bench consistency model.gguf\n"
        "  takt bench consistency --url http://127.0.0.1:8080 --url http://127.0.0.1:8081\n",
    .run = consistency_command,
};
