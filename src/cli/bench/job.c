#include "cli/bench/job.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/bench/results.h"

enum {
    /* The store, the recorder's queue and the threads' stacks. */
    BENCH_BYTES = 8 * 1024 * 1024,
    OPEN_LOOP_QUEUE = 64,
    /* For the chat template and the answer, around a prompt that was made to a length. */
    SPARE_CONTEXT_TOKENS = 256,
    PROGRESS_STEPS = 1000,
};

/* ---- Progress ---- */

static bool report_progress(void *user, double share) {
    cli_job *job = user;
    const double done = ((double)job->spans_done - 1 + share) * (double)PROGRESS_STEPS;
    return cli_progress_report(&job->progress, (uint64_t)done, job->span_count * PROGRESS_STEPS);
}

void cli_job_stage(cli_job *job, const char *format, ...) {
    char stage[sizeof job->stage];
    va_list values;
    va_start(values, format);
    vsnprintf(stage, sizeof stage, format, values);
    va_end(values);
    snprintf(job->stage, sizeof job->stage, "%-24.24s", stage);
    job->spans_done++;
}

/* ---- The run's row ---- */

static void append(bench_list *line, const char *text) {
    bench_list_append(line, text, strlen(text), 1, SIZE_MAX);
}

/* Quoted for a POSIX shell, since readers of a report paste its command. */
static void append_word(bench_list *line, const char *before, const char *word) {
    takt_error safe;
    takt_error_set(&safe, TAKT_OK, "%s", word);
    const char *quote = !*word || strpbrk(safe.message, " !\"#$&'()*;<>?[\\]`{|}") ? "'" : "";
    append(line, before);
    append(line, quote);
    for (const char *at = safe.message; *at; at++)
        append(line, *at == '\'' ? "'\\''" : (char[]){*at, '\0'});
    append(line, quote);
}

/* As it was typed, but for its secrets. Free it. */
static char *command_line(const cli_arguments *arguments, const char *kind) {
    bench_list line = {0};
    append(&line, "takt bench");
    if (strcmp(kind, "sweep") != 0)
        append_word(&line, " ", kind);
    if (arguments->operands[0])
        append_word(&line, " ", arguments->operands[0]);
    for (size_t i = 0; i < arguments->value_count; i++) {
        const cli_value *value = &arguments->values[i];
        append_word(&line, " --", value->option->name);
        if (value->string)
            append_word(&line, " ", value->option->kind == CLI_SECRET ? "(hidden)" : value->string);
    }
    if (bench_list_append(&line, "", 1, 1, SIZE_MAX))
        return line.items;
    free(line.items);
    return NULL;
}

static void add_server_notes(cli_job *job) {
    const bench_server *server = &job->subject.server;
    if (server->options.task)
        bench_runner_add_note(&job->runner, "A verdict comes whole, so there are no figures by the "
                                            "token. The server's caches stay on.");
    else if (!server->traits.counts_tokens)
        bench_runner_add_note(&job->runner,
                              server->options.tokenizer
                                  ? "The server reports no usage, so tokens were counted by "
                                    "tokenizing its answers."
                                  : "The server reports no usage, and chunks are not tokens, so "
                                    "there are no figures by the token. --model-file would count "
                                    "them.");
    if (!cli_given(job->arguments, &cli_pid_option))
        bench_runner_add_note(&job->runner, "The server's memory is not known without --pid.");
}

takt_status cli_job_begin(cli_job *job, const char *kind, takt_error *error) {
    const cli_arguments *arguments = job->arguments;
    TAKT_TRY(cli_subject_hash(&job->subject, arguments, error));
    char *command = command_line(arguments, kind);
    const bench_heading heading = {cli_string(arguments, &cli_label_option, ""), kind, command,
                                   job->subject.description, job->settings};
    const takt_status status = bench_runner_begin(&job->runner, &heading, error);
    free(command);
    TAKT_TRY(status);

    for (const cli_value *use = NULL; (use = cli_next_use(arguments, &cli_require_option, use));)
        bench_runner_add_limit(&job->runner, use->string);
    if (cli_given(arguments, &cli_url_option))
        add_server_notes(job);
    return TAKT_OK;
}

takt_status cli_job_prepare(cli_job *job, takt_error *error) {
    const cli_arguments *arguments = job->arguments;
    int64_t process = cli_given(arguments, &cli_url_option) ? BENCH_NO_PROCESS : BENCH_THIS_PROCESS;
    if (cli_given(arguments, &cli_pid_option))
        process = cli_count(arguments, &cli_pid_option, 0);
    TAKT_TRY(bench_probes_open(&job->runner.recorder.probes, "", process, error));
    TAKT_TRY(bench_store_open(&job->store, cli_database_path(arguments), BENCH_WRITE, error));
    return cli_check_report_paths(arguments, &job->arena, error);
}

cli_demand cli_job_demand(const cli_job *job) {
    cli_demand demand = {job->sweep.most_streams, .bench_bytes = BENCH_BYTES};
    uint32_t deepest = 0;
    size_t longest = 0;
    for (size_t i = 0; i < job->sweep.count; i++) {
        const bench_case *spec = &job->sweep.cases[i];
        if (spec->rate > 0)
            demand.queue_requests = OPEN_LOOP_QUEUE;
        if (spec->draft_depth <= TAKT_MAX_DRAFT_DEPTH && spec->draft_depth > deepest)
            deepest = spec->draft_depth;
        if (spec->input_tokens > 0)
            longest = takt_max(longest, spec->input_tokens + SPARE_CONTEXT_TOKENS +
                                            job->runner.manner.max_tokens);
    }
    demand.draft_depth = deepest > 0 ? deepest : TAKT_DRAFT_AUTO;
    demand.context_tokens = longest > cli_most_context_tokens(job->arguments) ? longest : 0;
    return demand;
}

/* ---- Options ---- */

static takt_status check_label(const char *label, takt_error *error) {
    if (!cli_is_utf8(takt_text_of(label)))
        return cli_fail_usage(error, "--label is not valid UTF-8");
    if (*label && label[strspn(label, "0123456789")] == '\0')
        return cli_fail_usage(error, "--label %s would be taken for a run's number", label);
    return TAKT_OK;
}

static takt_status read_options(cli_job *job, takt_error *error) {
    const cli_arguments *arguments = job->arguments;
    TAKT_TRY(cli_subject_check(arguments, error));
    TAKT_TRY(cli_check_limits(arguments, error));
    TAKT_TRY(check_label(cli_string(arguments, &cli_label_option, ""), error));

    bench_manner *manner = &job->runner.manner;
    *manner = (bench_manner){
        .max_tokens = cli_count(arguments, &cli_answer_option, 0),
        .temperature = cli_real(arguments, &cli_temperature_option, 0),
        .ignore_eos = cli_given(arguments, &cli_endless_option),
        .is_raw = cli_given(arguments, &cli_plain_option),
        .no_think = cli_given(arguments, &cli_no_think_option),
    };
    if (manner->temperature < 0 || manner->temperature > (float)TAKT_MAX_TEMPERATURE)
        return cli_fail_usage(error, "--temperature takes 0 to %d", TAKT_MAX_TEMPERATURE);
    TAKT_TRY(cli_excludes(arguments, &cli_no_think_option, &cli_plain_option, error));
    uint64_t window_ns = 0;
    TAKT_TRY(cli_duration_read(&manner->timeout_ns, arguments, &cli_timeout_option, "120s", error));
    TAKT_TRY(cli_duration_read(&window_ns, arguments, &cli_window_option, "1s", error));
    job->settings = json_pack(
        "{ss so sf sb sb sb sf sf}", "takt_version", takt_version(), "max_tokens",
        manner->max_tokens ? json_integer(manner->max_tokens) : json_string("as in the workload"),
        "temperature", (double)manner->temperature, "ignore_eos", manner->ignore_eos, "raw",
        manner->is_raw, "no_think", manner->no_think, "timeout_ms",
        takt_milliseconds(manner->timeout_ns), "window_ms", takt_milliseconds(window_ns));
    return TAKT_OK;
}

/* ---- From start to end ---- */

/* The model is gone by now, which leaves its share of the budget to the samples. */
static takt_status report(cli_job *job, takt_status status, takt_error *error) {
    if (status == TAKT_OK)
        *error = (takt_error){0};
    bench_runner_end(&job->runner, error);
    /* A store that has failed may still be able to give what it took before. */
    takt_error later = job->store.error;
    bench_store_close(&job->store);
    const takt_status stored = later.status;
    const takt_status shown =
        cli_report_run(job->arguments, job->runner.run, stored == TAKT_OK ? &later : NULL);
    if (status == TAKT_OK && (stored != TAKT_OK || shown != TAKT_OK))
        return takt_fail(error, later.status, "%s", later.message);
    return status;
}

takt_status cli_job_run(const cli_arguments *arguments,
                        takt_status (*measure)(cli_job *job, takt_error *error),
                        takt_error *error) {
    cli_job job = {
        .arguments = arguments,
        .budget = {.limit_bytes = takt_min(cli_spare_bytes(arguments), takt_os_available_bytes())},
        .arena = {.budget = &job.budget},
        .runner = {.watcher = {report_progress, &job}, .recorder = {.store = &job.store}},
        .progress = {job.stage, "", .hidden = cli_given(arguments, &cli_quiet_option)},
    };
    takt_status status = read_options(&job, error);
    if (status == TAKT_OK)
        status = measure(&job, error);
    cli_progress_clear(&job.progress);
    cli_subject_close(&job.subject);
    if (job.runner.run != 0)
        status = report(&job, status, error);

    bench_store_close(&job.store);
    bench_probes_close(job.runner.recorder.probes);
    json_decref(job.settings);
    takt_arena_release(&job.arena);
    return status;
}
