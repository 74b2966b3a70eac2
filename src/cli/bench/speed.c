#include <stdio.h>

#include "bench/speed.h"
#include "cli/commands.h"
#include "cli/interrupt.h"
#include "cli/output.h"
#include "cli/session.h"

enum { MOST_PROMPTS = 8, ROW_COUNTS = 5, MOST_MEASURES = 1 + 2 * MOST_PROMPTS + ROW_COUNTS };

static const cli_option prompt_option = {
    "prompt-tokens", "N",        "A prompt length; may be repeated (default: 256 and 2048)",
    CLI_INTEGER,     .least = 2, .most = TAKT_MAX_CONTEXT / 2};
static const cli_option decode_option = {
    "decode-tokens", "N",        "Steps in each timing of decoding (default: 32)",
    CLI_INTEGER,     .least = 1, .most = 4096};
static const cli_option rows_option = {
    "rows",      "N",        "Time steps of 1, 2, 4... rows, up to N (default: 16)",
    CLI_INTEGER, .least = 1, .most = BENCH_MAX_ROWS};
static const cli_option rounds_option = {
    "rounds",    "N",        "How often to take each figure (default: 3)",
    CLI_INTEGER, .least = 1, .most = BENCH_MAX_ROUNDS};

typedef struct speed_job {
    const cli_arguments *arguments;
    cli_session session;
    bench_speed_run run;
    size_t rounds;
    size_t count;
    bench_speed measures[MOST_MEASURES];
} speed_job;

static void add_measure(speed_job *job, size_t prompt_tokens, size_t rows) {
    job->measures[job->count++] = (bench_speed){.prompt_tokens = prompt_tokens, .rows = rows};
}

/* A prefill is always followed by the decoding that the same request goes on to. */
static void add_prompt(speed_job *job, size_t tokens) {
    add_measure(job, tokens, 0);
    add_measure(job, tokens, 1);
}

static takt_status add_prompts(speed_job *job, takt_error *error) {
    const cli_arguments *arguments = job->arguments;
    size_t prompts = 0;
    for (const cli_value *use = NULL; (use = cli_next_use(arguments, &prompt_option, use));) {
        if (++prompts > MOST_PROMPTS)
            return cli_fail_usage(error, "--prompt-tokens may be given %d times", MOST_PROMPTS);
        add_prompt(job, use->integer);
    }
    if (prompts == 0) {
        add_prompt(job, 256);
        add_prompt(job, 2048);
    }
    return TAKT_OK;
}

static takt_status load_for(speed_job *job, size_t first, takt_error *error) {
    takt_model_options *options = &job->session.options;
    options->streams = 1;
    options->context_tokens = 0;
    for (size_t i = first; i < job->count; i++) {
        const bench_speed *measure = &job->measures[i];
        const size_t context = bench_context_tokens(measure, job->run.decode_tokens);
        options->streams = (uint32_t)takt_max(options->streams, measure->rows);
        options->context_tokens = (uint32_t)takt_max(options->context_tokens, context);
    }
    takt_model_free(job->session.model);
    job->session.model = NULL;
    TAKT_TRY(cli_session_load_for_text(&job->session, job->arguments, error));
    cli_session_announce(&job->session, job->arguments);
    job->run.model = job->session.model;
    return TAKT_OK;
}

/* Takes the measures from `first` on, under one load of the model. */
static takt_status take_measures(speed_job *job, size_t first, takt_error *error) {
    TAKT_TRY(load_for(job, first, error));
    for (size_t round = 0; round < job->rounds; round++) {
        for (size_t i = first; i < job->count; i++) {
            bench_speed *prefill = job->measures[i].rows == 0 ? &job->measures[i++] : NULL;
            TAKT_TRY(bench_sample_speed(&job->run, prefill, &job->measures[i], error));
        }
    }
    return TAKT_OK;
}

/* Long prompts and many streams are loaded for in turn, so that the budget need not hold both. */
static takt_status measure_all(speed_job *job, takt_error *error) {
    TAKT_TRY(add_prompts(job, error));
    const size_t first_step = job->count;
    TAKT_TRY(take_measures(job, 0, error));

    const size_t most_rows = cli_count(job->arguments, &rows_option, BENCH_MAX_ROWS);
    for (size_t rows = 1; rows < most_rows; rows *= 2)
        add_measure(job, 1, rows);
    add_measure(job, 1, most_rows);
    return take_measures(job, first_step, error);
}

static double tokens_per_second(const bench_speed *measure, double milliseconds) {
    return 1e3 * (double)(measure->rows ? measure->rows : measure->prompt_tokens) / milliseconds;
}

static bench_range range_of(bench_rounds samples) {
    return bench_range_of(samples.values, samples.count);
}

static double median(bench_rounds samples) {
    return range_of(samples).median;
}

static void print_json_measure(const bench_speed *measure) {
    const bench_range ms = range_of(measure->milliseconds);
    printf("{\"kind\": \"%s\", \"prompt_tokens\": %zu, \"streams\": %zu, ",
           measure->rows ? "decode" : "prefill", measure->prompt_tokens,
           takt_max(measure->rows, 1));
    printf("\"ms\": %.6g, \"least_ms\": %.6g, \"most_ms\": %.6g, \"tokens_per_second\": %.6g, ",
           ms.median, ms.least, ms.most, tokens_per_second(measure, ms.median));
    printf("\"read_share\": %.4g, \"read_bytes_per_second\": %.0f, ", median(measure->read_share),
           median(measure->read_rate));
    printf("\"multiply_share\": %.4g, \"multiply_adds_per_second\": %.0f}",
           median(measure->multiply_share), median(measure->multiply_rate));
}

static void print_json(const speed_job *job) {
    const takt_runtime_info *runtime = takt_runtime_get_info(job->session.runtime);
    printf("{\"isa\": \"%s\", \"threads\": %u, \"rounds\": %zu", runtime->isa, runtime->threads,
           job->rounds);
    cli_print_gpu_member(job->session.runtime);
    printf(", \"measures\": [");
    for (size_t i = 0; i < job->count; i++) {
        fputs(i > 0 ? ", " : "", stdout);
        print_json_measure(&job->measures[i]);
    }
    printf("]}\n");
}

static void print_row(const bench_speed *measure) {
    char label[48];
    if (measure->rows == 0)
        snprintf(label, sizeof label, "prefill %zu", measure->prompt_tokens);
    else if (measure->prompt_tokens > 1)
        snprintf(label, sizeof label, "decode at depth %zu", measure->prompt_tokens);
    else
        snprintf(label, sizeof label, "step of %zu row%s", measure->rows,
                 measure->rows == 1 ? "" : "s");
    const bench_range ms = range_of(measure->milliseconds);
    printf("%-22s %9.1f %9.2f %9.2f %9.2f %4.0f%% of %5.1f GB/s %4.0f%% of %4.0f G/s\n", label,
           tokens_per_second(measure, ms.median), ms.median, ms.least, ms.most,
           100 * median(measure->read_share), median(measure->read_rate) / 1e9,
           100 * median(measure->multiply_share), median(measure->multiply_rate) / 1e9);
}

static void print_table(const speed_job *job) {
    printf("%-22s %9s %9s %9s %9s %19s %17s\n", "", "tokens/s", "median ms", "least", "most",
           "reading", "multiply-adds");
    for (size_t i = 0; i < job->count; i++)
        print_row(&job->measures[i]);
}

static takt_status run_speed(speed_job *job, takt_error *error) {
    const cli_arguments *arguments = job->arguments;
    job->rounds = cli_count(arguments, &rounds_option, 3);
    job->run.decode_tokens = cli_count(arguments, &decode_option, 32);
    job->run.is_stopped = cli_interrupted;
    TAKT_TRY(cli_session_open(&job->session, arguments, CLI_NEED_WEIGHTS, sizeof *job, error));
    TAKT_TRY(measure_all(job, error));
    if (cli_given(arguments, &cli_json_option))
        print_json(job);
    else
        print_table(job);
    return TAKT_OK;
}

static takt_status speed_command(const cli_arguments *arguments, takt_error *error) {
    speed_job job = {.arguments = arguments};
    const takt_status status = run_speed(&job, error);
    cli_session_close(&job.session);
    return status;
}

const cli_command cli_bench_speed_command = {
    .name = "bench speed",
    .operands = {"MODEL"},
    .summary = "Measure a model's speed against the machine's limits",
    .description =
        "Times prefill, decoding after each prompt, and steps of several streams with empty\n"
        "contexts. Before each timing it measures how fast the same threads or GPU can read\n"
        "memory and multiply bytes, and gives the figure as a share of those two rates too.\n",
    .options =
        (const cli_option *const[]){&prompt_option, &decode_option, &rows_option, &rounds_option,
                                    CLI_MODEL_OPTIONS, &cli_json_option, &cli_quiet_option, NULL},
    .examples = "  takt bench speed HuggingFaceTB/SmolLM2-360M-Instruct\n"
                "  takt bench speed model.gguf --prompt-tokens 512 --rows 4 --kv q8 --json\n",
    .run = speed_command,
};
