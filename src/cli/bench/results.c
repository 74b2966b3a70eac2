#include "cli/bench/results.h"

#include <errno.h>

#include "base/json.h"
#include "bench/analysis/comparison.h"
#include "bench/analysis/limit.h"
#include "bench/analysis/summary.h"
#include "bench/analysis/verdict.h"
#include "bench/report/report.h"
#include "cli/bench/options.h"
#include "cli/commands.h"
#include "cli/overwrite.h"

static const cli_option threshold_option = {
    "threshold", "SHARE", "The least change that matters (default: 5%)", CLI_STRING};
static const cli_option baseline_option = {"baseline-db", "FILE",
                                           "Where the baseline is, if not in --db", CLI_PATH};

typedef struct results {
    const cli_arguments *arguments;
    int64_t run; /* That has just been measured. */
    takt_budget budget;
    takt_arena arena;
    bench_store store;
    bench_store baseline_store;
    json_t *report;
    json_t *runs; /* The report's. */
} results;

typedef takt_status (*report_writer)(FILE *stream, const json_t *report, takt_error *error);

/* ---- Options ---- */

takt_status cli_check_limits(const cli_arguments *arguments, takt_error *error) {
    bench_limit limit;
    for (const cli_value *use = NULL; (use = cli_next_use(arguments, &cli_require_option, use));)
        TAKT_TRY(bench_limit_parse(&limit, use->string, error));
    return TAKT_OK;
}

static bool is_used(const char *path, const char *input) {
    return cli_is_file_of(path, input) || strcmp(path, input) == 0;
}

static takt_status check_report_path(const cli_arguments *arguments, const cli_option *option,
                                     const cli_list *workloads, takt_error *error) {
    const char *path = cli_string(arguments, option, NULL);
    if (!path)
        return TAKT_OK;
    const char *model = arguments->operands[0];
    bool is_taken = cli_is_file_of(path, cli_database_path(arguments)) ||
                    (model && cli_is_file_of(path, model));
    for (size_t i = 0; i < arguments->value_count; i++) {
        const cli_value *value = &arguments->values[i];
        if (value->option != option && cli_takes_path(value->option))
            is_taken |= is_used(path, value->string);
    }
    for (size_t i = 0; i < workloads->count; i++)
        is_taken |= is_used(path, workloads->items[i]);
    if (is_taken)
        return cli_fail_usage(error, "--%s would overwrite %s, which this command uses",
                              option->name, path);

    takt_path folder;
    TAKT_TRY(takt_path_format(&folder, error, "%.*s.", (int)(takt_path_name(path) - path), path));
    if (!takt_path_is_folder(folder.text) || takt_path_is_folder(path))
        return takt_fail(error, TAKT_ERR_IO,
                         "cannot write %s: it must be a file in a folder that exists", path);
    return TAKT_OK;
}

takt_status cli_check_report_paths(const cli_arguments *arguments, takt_arena *arena,
                                   takt_error *error) {
    cli_list workloads;
    TAKT_TRY(cli_list_read(&workloads, arguments, &cli_workload_option, NULL, arena, error));
    TAKT_TRY(check_report_path(arguments, &cli_csv_option, &workloads, error));
    return check_report_path(arguments, &cli_html_option, &workloads, error);
}

/* ---- Choosing runs ---- */

static takt_status add_named(bench_runs *runs, const char *name, takt_error *error) {
    size_t found = 0;
    sqlite3_stmt *rows = bench_select(
        runs->store, "SELECT id FROM runs WHERE label = ?1 OR cast(id AS TEXT) = ?1 ORDER BY id",
        "s", name);
    for (; bench_next_row(runs->store, rows); found++)
        if (runs->count + found < BENCH_MAX_RUNS)
            runs->ids[runs->count + found] = sqlite3_column_int64(rows, 0);
    TAKT_TRY(bench_store_status(runs->store, error));
    if (found == 0)
        return takt_fail(error, TAKT_ERR_IO, "%s has no run '%s'; see 'takt bench list'",
                         runs->store->path, name);
    if (runs->count + found > BENCH_MAX_RUNS)
        return cli_fail_usage(error, "'%s' makes more than %d runs", name, BENCH_MAX_RUNS);
    runs->count += found;
    return TAKT_OK;
}

/* With no `names`, the run that is `from_last` before the last. */
static takt_status choose_runs(results *job, bench_runs *runs, const char *names, size_t from_last,
                               takt_error *error) {
    bench_store *store = runs->store;
    if (!names) {
        runs->ids[runs->count++] = (int64_t)bench_select_count(
            store, "SELECT id FROM runs ORDER BY id DESC LIMIT 1 OFFSET ?", "z", from_last);
        TAKT_TRY(bench_store_status(store, error));
        return runs->ids[0] != 0 ? TAKT_OK
                                 : takt_fail(error, TAKT_ERR_IO, "%s has %s", store->path,
                                             from_last > 0 ? "fewer than two runs" : "no runs");
    }
    /* A label may have commas of its own. */
    if (bench_select_count(store, "SELECT count(*) FROM runs WHERE label = ?", "s", names) > 0)
        return add_named(runs, names, error);
    cli_list list = {0};
    TAKT_TRY(cli_list_split(&list, names, "the list of runs", &job->arena, error));
    for (size_t i = 0; i < list.count; i++)
        TAKT_TRY(add_named(runs, list.items[i], error));
    return TAKT_OK;
}

static takt_status add_summaries(results *job, const bench_runs *runs, takt_error *error) {
    for (size_t i = 0; i < runs->count; i++)
        TAKT_TRY(bench_add_summary(job->runs, runs->store, runs->ids[i], &job->budget, error));
    return TAKT_OK;
}

/* ---- Output ---- */

static takt_status write_file(const results *job, const cli_option *option, report_writer write,
                              takt_error *error) {
    const char *path = cli_string(job->arguments, option, NULL);
    if (!path)
        return TAKT_OK;
    FILE *file = takt_stream_open(path, "wb");
    const takt_status status = file ? write(file, job->report, error) : TAKT_OK;
    const bool is_whole = file && !ferror(file);
    if (!file || fclose(file) != 0 || !is_whole)
        return takt_fail(error, TAKT_ERR_IO,
                         "cannot write %s: %s; 'takt bench report' can try again", path,
                         strerror(errno));
    return status;
}

static takt_status show(const results *job, report_writer write_text, takt_error *error) {
    if (cli_given(job->arguments, &cli_json_option)) {
        json_dumpf(job->report, stdout, JSON_REAL_PRECISION(10));
        putchar('\n');
    } else {
        TAKT_TRY(write_text(stdout, job->report, error));
    }
    TAKT_TRY(write_file(job, &cli_csv_option, bench_write_csv, error));
    TAKT_TRY(write_file(job, &cli_html_option, bench_write_html, error));
    return cli_flush(error);
}

/* For an object with an "outcome" and a "text". */
static takt_status pass_or_fail(const json_t *verdict, takt_error *error) {
    if (!takt_json_member_is(verdict, "outcome", "fail"))
        return TAKT_OK;
    return takt_fail(error, TAKT_ERR_LIMIT, "%s",
                     json_string_value(json_object_get(verdict, "text")));
}

static takt_status show_verdicts(const results *job, takt_error *error) {
    TAKT_TRY(show(job, bench_write_tables, error));
    for (size_t i = 0; i < json_array_size(job->runs); i++)
        TAKT_TRY(pass_or_fail(json_object_get(json_array_get(job->runs, i), "verdict"), error));
    return TAKT_OK;
}

/* ---- The commands ---- */

static takt_status with_results(const cli_arguments *arguments, int64_t run,
                                takt_status (*work)(results *job, takt_error *error),
                                takt_error *error) {
    results job = {arguments, run, .budget = {.limit_bytes = takt_os_available_bytes()},
                   .arena = {.budget = &job.budget}, .runs = json_array()};
    job.report = json_pack("{si so}", "format", BENCH_REPORT_FORMAT, "runs", job.runs);
    takt_status status = cli_check_report_paths(arguments, &job.arena, error);
    if (status == TAKT_OK)
        status = bench_store_open(&job.store, cli_database_path(arguments), BENCH_READ, error);
    if (status == TAKT_OK)
        status = work(&job, error);
    json_decref(job.report);
    bench_store_close(&job.baseline_store);
    bench_store_close(&job.store);
    takt_arena_release(&job.arena);
    return status;
}

static takt_status report_measured(results *job, takt_error *error) {
    TAKT_TRY(bench_add_summary(job->runs, &job->store, job->run, &job->budget, error));
    return show_verdicts(job, error);
}

takt_status cli_report_run(const cli_arguments *arguments, int64_t run, takt_error *error) {
    return with_results(arguments, run, report_measured, error);
}

/* Holds stored runs to other limits than those that they were measured with. */
static takt_status judge_again(results *job, takt_error *error) {
    const cli_arguments *arguments = job->arguments;
    json_t *limits = json_array();
    for (const cli_value *use = NULL; (use = cli_next_use(arguments, &cli_require_option, use));)
        json_array_append_new(limits, json_pack("{ss}", "text", use->string));
    takt_status status = TAKT_OK;
    for (size_t i = 0; status == TAKT_OK && i < json_array_size(job->runs); i++)
        status = bench_put_verdict(json_array_get(job->runs, i), limits, error);
    json_decref(limits);
    return status;
}

static takt_status report_stored(results *job, takt_error *error) {
    bench_runs runs = {&job->store};
    TAKT_TRY(choose_runs(job, &runs, job->arguments->operands[0], 0, error));
    TAKT_TRY(add_summaries(job, &runs, error));
    if (!cli_given(job->arguments, &cli_require_option))
        return show(job, bench_write_tables, error);
    TAKT_TRY(judge_again(job, error));
    return show_verdicts(job, error);
}

static takt_status compare(results *job, takt_error *error) {
    const cli_arguments *arguments = job->arguments;
    const char *text = cli_string(arguments, &threshold_option, "5%");
    double threshold = 0;
    if (!bench_parse_quantity(takt_text_of(text), BENCH_SHARE, &threshold) || threshold < 0)
        return cli_fail_usage(error, "--threshold takes a share such as 5%%, not '%s'", text);

    bench_runs baseline = {&job->store};
    bench_runs candidate = {&job->store};
    const char *elsewhere = cli_string(arguments, &baseline_option, NULL);
    if (elsewhere) {
        baseline.store = &job->baseline_store;
        TAKT_TRY(bench_store_open(baseline.store, elsewhere, BENCH_READ, error));
    }
    TAKT_TRY(choose_runs(job, &baseline, arguments->operands[0], elsewhere ? 0 : 1, error));
    TAKT_TRY(choose_runs(job, &candidate, arguments->operands[1], 0, error));
    TAKT_TRY(add_summaries(job, &baseline, error));
    TAKT_TRY(add_summaries(job, &candidate, error));
    TAKT_TRY(
        bench_put_comparison(job->report, &baseline, &candidate, threshold, &job->budget, error));
    TAKT_TRY(show(job, bench_write_tables, error));
    return pass_or_fail(json_object_get(job->report, "comparison"), error);
}

static takt_status list(results *job, takt_error *error) {
    sqlite3_stmt *rows = bench_select(&job->store, "SELECT id FROM runs ORDER BY id", "");
    while (bench_next_row(&job->store, rows))
        bench_add_heading(job->runs, &job->store, sqlite3_column_int64(rows, 0), NULL);
    TAKT_TRY(bench_store_status(&job->store, error));
    return show(job, bench_write_list, error);
}

static takt_status report_command(const cli_arguments *arguments, takt_error *error) {
    TAKT_TRY(cli_check_limits(arguments, error));
    return with_results(arguments, 0, report_stored, error);
}

static takt_status compare_command(const cli_arguments *arguments, takt_error *error) {
    return with_results(arguments, 0, compare, error);
}

static takt_status list_command(const cli_arguments *arguments, takt_error *error) {
    return with_results(arguments, 0, list, error);
}

const cli_command cli_bench_report_command = {
    .name = "bench report",
    .operands = {"[RUNS]"},
    .summary = "Show stored runs, side by side if there are several",
    .description = "Shows the last run, or RUNS: numbers or labels, with commas between them.\n"
                   "With --require, it holds them to those limits instead of their own.\n",
    .options = (const cli_option *const[]){&cli_require_option, CLI_BENCH_REPORT_OPTIONS, NULL},
    .examples = "  takt bench report --html report.html\n"
                "  takt bench report takt,llama --html both.html\n",
    .run = report_command,
};

const cli_command cli_bench_compare_command = {
    .name = "bench compare",
    .operands = {"[BASELINE]", "[CANDIDATE]"},
    .summary = "Tell a regression from noise",
    .description =
        "Compares the cases that two sets of runs share, by default the last two runs. Each is\n"
        "given as numbers or labels, with commas between them. It fails on a regression.\n",
    .options = (const cli_option *const[]){&threshold_option, &baseline_option,
                                           CLI_BENCH_REPORT_OPTIONS, NULL},
    .examples = "  takt bench compare\n"
                "  takt bench compare q8 q4 --threshold 10% --html change.html\n",
    .run = compare_command,
};

const cli_command cli_bench_list_command = {
    .name = "bench list",
    .summary = "List the stored runs",
    .description = "Lists the runs in the database.\n",
    .options = (const cli_option *const[]){&cli_database_option, &cli_json_option, NULL},
    .examples = "  takt bench list --db line3.db\n",
    .run = list_command,
};
