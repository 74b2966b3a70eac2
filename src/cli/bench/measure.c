/* `takt bench` and `takt bench soak`: rounds of cases, with the control loop between them. */
#include <math.h>

#include "base/json.h"
#include "bench/driver/churn.h"
#include "cli/bench/job.h"
#include "cli/commands.h"

enum {
    CONTROL_BYTES = 64 * 1024 * 1024, /* Beyond most CPUs' caches, as weights are. */
    REQUESTS_PER_STREAM = 4,
    SOAK_ROUND_MS = 120 * 1000,
    LONGEST_CONTROL_MS = 60 * 1000,
};

typedef struct schedule {
    const char *kind;
    size_t rounds;
    size_t warm_up_requests;
    uint64_t control_ns;
    bench_churn background;
} schedule;

/* ---- Options ---- */

static takt_status read_machine(cli_job *job, schedule *plan, takt_error *error) {
    const cli_arguments *arguments = job->arguments;
    TAKT_TRY(cli_duration_read(&plan->control_ns, arguments, &cli_control_option, "2s", error));
    if (plan->control_ns > LONGEST_CONTROL_MS * TAKT_NS_PER_MS)
        return cli_fail_usage(error, "--control takes up to a minute");
    TAKT_TRY(cli_needs(arguments, &cli_background_memory_option, &cli_background_option, error));
    bench_churn *background = &plan->background;
    background->thread_count = cli_count(arguments, &cli_background_option, 0);
    background->memory_bytes =
        cli_integer(arguments, &cli_background_memory_option, BENCH_PIECE_BYTES);
    plan->warm_up_requests = cli_count(arguments, &cli_warm_up_option, 2);

    bench_runner *runner = &job->runner;
    runner->recorder.has_neighbour = !cli_given(arguments, &cli_no_neighbour_option);
    runner->control_threads = cli_count(arguments, &cli_threads_option,
                                        (uint32_t)takt_min(takt_os_core_count(), TAKT_MAX_THREADS));
    /* In process it comes out of the budget, most of which is the model's. */
    const size_t budget = cli_integer(arguments, &cli_memory_option, SIZE_MAX);
    runner->control_bytes = plan->control_ns > 0 ? takt_min(CONTROL_BYTES, budget / 16) : 0;

    json_object_set_new(job->settings, "rounds", json_integer((json_int_t)plan->rounds));
    json_object_set_new(job->settings, "control",
                        takt_json_format("%zu threads, %zu MiB", runner->control_threads,
                                         takt_mib(runner->control_bytes)));
    json_object_set_new(job->settings, "background",
                        background->thread_count == 0
                            ? json_string("none")
                            : takt_json_format("%zu threads, %zu MiB", background->thread_count,
                                               takt_mib(background->memory_bytes)));
    return TAKT_OK;
}

/* With no duration and no count, a case goes through its workload once. */
static void set_lengths(cli_job *job, uint64_t duration_ns) {
    for (size_t i = 0; i < job->sweep.count; i++) {
        bench_case *spec = &job->sweep.cases[i];
        const size_t once = takt_max(spec->workload->count, REQUESTS_PER_STREAM * spec->streams);
        spec->duration_ns = duration_ns;
        spec->requests = cli_integer(job->arguments, &cli_requests_option, duration_ns ? 0 : once);
    }
}

/* ---- The subject ---- */

static takt_status connect_to_server(cli_job *job, takt_error *error) {
    const cli_arguments *arguments = job->arguments;
    const cli_value *first = cli_next_use(arguments, &cli_url_option, NULL);
    const char *url = first->string;
    if (cli_next_use(arguments, &cli_url_option, first))
        return cli_fail_usage(error, "a run has one --url; 'takt bench compare' compares runs");
    TAKT_TRY(cli_subject_connect(&job->subject, arguments, url, &job->runner.manner, error));
    const bench_task *task = &job->subject.server.task;
    job->runner.manner.is_unscored = task->entry && !bench_task_has_labels(task);
    if (cli_given(arguments, &cli_depths_option) && !job->subject.server.traits.is_takt)
        return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                         "%s is not takt, so --draft cannot set its drafts; set them in the server",
                         url);
    return TAKT_OK;
}

static takt_status open_subject(cli_job *job, const schedule *plan, takt_error *error) {
    if (cli_given(job->arguments, &cli_url_option))
        return connect_to_server(job, error);
    cli_demand demand = cli_job_demand(job);
    demand.bench_bytes += job->runner.control_bytes + plan->background.memory_bytes;
    TAKT_TRY(cli_subject_load(&job->subject, job->arguments, &demand, error));
    cli_session_announce(&job->subject.session, job->arguments);
    return TAKT_OK;
}

static void time_server_start(cli_job *job) {
    const double age_ms = bench_probes_process_age_ms(job->runner.recorder.probes);
    if (!job->subject.server.was_starting || isnan(age_ms))
        return;
    bench_runner_add_load(&job->runner,
                          age_ms - takt_milliseconds(takt_os_now_ns() - job->subject.ready_ns));
    bench_runner_add_note(&job->runner, "The load is from the start of the server's process to its "
                                        "first reply. Its files may have been in memory.");
}

static takt_status time_loads(cli_job *job, takt_error *error) {
    if (cli_given(job->arguments, &cli_url_option)) {
        time_server_start(job);
        return TAKT_OK;
    }
    bool were_cold = true;
    for (size_t i = 0; i < cli_count(job->arguments, &cli_loads_option, 3); i++) {
        bool was_cold = false;
        TAKT_TRY(cli_subject_reload(&job->subject, job->arguments, &was_cold, error));
        bench_runner_add_load(&job->runner, job->subject.session.load_ms);
        were_cold &= was_cold;
    }
    if (!were_cold)
        bench_runner_add_note(&job->runner, "The loads were not cold: the system kept the model's "
                                            "file in memory.");
    return TAKT_OK;
}

/* ---- Spans ---- */

static takt_status run_control(cli_job *job, const schedule *plan, takt_error *error) {
    if (plan->control_ns == 0)
        return TAKT_OK;
    cli_job_stage(job, "control loop");
    return bench_runner_control(&job->runner, plan->control_ns, error);
}

/* It takes the last case's prompts, which in the quick run have long answers. */
static takt_status warm_up(cli_job *job, const schedule *plan, takt_error *error) {
    if (plan->warm_up_requests == 0)
        return TAKT_OK;
    const bench_case *last = &job->sweep.cases[job->sweep.count - 1];
    bench_case spec = {"warm-up", last->workload, .streams = 1, .draft_depth = last->draft_depth,
                       .requests = plan->warm_up_requests};
    cli_job_stage(job, "warm-up");
    return bench_runner_warm_up(&job->runner, job->subject.target, &spec, error);
}

static takt_status run_spans(cli_job *job, const schedule *plan, takt_error *error) {
    const bool has_control = plan->control_ns > 0;
    const bool has_idle = has_control && job->runner.recorder.has_neighbour;
    job->span_count = (size_t)has_idle + (plan->warm_up_requests > 0) + has_control +
                      plan->rounds * (job->sweep.count + has_control);
    if (has_idle) {
        cli_job_stage(job, "idle");
        TAKT_TRY(bench_runner_idle(&job->runner, plan->control_ns / 2, error));
    }
    TAKT_TRY(warm_up(job, plan, error));
    TAKT_TRY(run_control(job, plan, error));
    for (size_t round = 0; round < plan->rounds; round++) {
        for (size_t i = 0; i < job->sweep.count; i++) {
            cli_job_stage(job, "round %zu, case %zu of %zu", round + 1, i + 1, job->sweep.count);
            TAKT_TRY(bench_runner_measure(&job->runner, job->subject.target, &job->sweep.cases[i],
                                          error));
        }
        TAKT_TRY(run_control(job, plan, error));
    }
    return TAKT_OK;
}

static takt_status run_schedule(cli_job *job, schedule *plan, takt_error *error) {
    TAKT_TRY(read_machine(job, plan, error));
    TAKT_TRY(cli_job_prepare(job, error));
    TAKT_TRY(open_subject(job, plan, error));
    TAKT_TRY(cli_job_begin(job, plan->kind, error));
    TAKT_TRY(time_loads(job, error));
    takt_status status = bench_churn_start(&plan->background, error);
    if (status == TAKT_OK)
        status = run_spans(job, plan, error);
    bench_churn_stop(&plan->background);
    return status;
}

/* ---- The commands ---- */

static takt_status measure_sweep(cli_job *job, takt_error *error) {
    const cli_arguments *arguments = job->arguments;
    TAKT_TRY(cli_excludes(arguments, &cli_requests_option, &cli_duration_option, error));
    const bool is_quick = cli_sweep_is_quick(arguments);
    uint64_t duration_ns = 0;
    if (is_quick || cli_given(arguments, &cli_duration_option))
        TAKT_TRY(cli_duration_read(&duration_ns, arguments, &cli_duration_option, "5s", error));
    if (is_quick)
        TAKT_TRY(cli_sweep_read_quick(&job->sweep, arguments, &job->arena, error));
    else
        TAKT_TRY(cli_sweep_read(&job->sweep, arguments, &job->arena, error));
    set_lengths(job, duration_ns);
    schedule plan = {"sweep", cli_count(arguments, &cli_rounds_option, 1)};
    return run_schedule(job, &plan, error);
}

static takt_status measure_soak(cli_job *job, takt_error *error) {
    const cli_arguments *arguments = job->arguments;
    uint64_t duration_ns = 0;
    TAKT_TRY(cli_duration_read(&duration_ns, arguments, &cli_duration_option, "10m", error));
    TAKT_TRY(cli_sweep_read(&job->sweep, arguments, &job->arena, error));
    if (job->sweep.count != 1)
        return cli_fail_usage(error, "a soak has one case, and these options make %zu",
                              job->sweep.count);
    /* A pause for the control loop would empty a queue that is slowly growing. */
    const size_t usual_rounds = job->sweep.cases[0].rate > 0
                                    ? 1
                                    : takt_divide_up(duration_ns, SOAK_ROUND_MS * TAKT_NS_PER_MS);
    schedule plan = {"soak", cli_integer(arguments, &cli_rounds_option, usual_rounds)};
    set_lengths(job, takt_divide_up(duration_ns, plan.rounds));
    return run_schedule(job, &plan, error);
}

static takt_status bench_command(const cli_arguments *arguments, takt_error *error) {
    return cli_job_run(arguments, measure_sweep, error);
}

static takt_status soak_command(const cli_arguments *arguments, takt_error *error) {
    return cli_job_run(arguments, measure_soak, error);
}

#define OTHER_OPTIONS                                                                              \
    &cli_rounds_option, &cli_warm_up_option, &cli_window_option, CLI_BENCH_MANNER_OPTIONS,         \
        &cli_background_option, &cli_background_memory_option, &cli_no_neighbour_option,           \
        &cli_control_option, CLI_BENCH_SERVER_OPTIONS, CLI_BENCH_TASK_OPTIONS,                     \
        CLI_BENCH_ENGINE_OPTIONS, &cli_loads_option, &cli_require_option, &cli_label_option,       \
        CLI_BENCH_REPORT_OPTIONS

static const cli_command soak = {
    .name = "bench soak",
    .operands = {"[MODEL]"},
    .summary = "Run one case for a long time, for drift, slowdown and recovery",
    .description =
        "Runs one case for --duration (default: 10m), in rounds of two minutes. It adds the drift\n"
        "of memory and the slowdown over time, each with its confidence interval.\n",
    .options = (const cli_option *const[]){CLI_BENCH_CASE_OPTIONS, OTHER_OPTIONS, NULL},
    .examples = "  takt bench soak model.gguf --duration 8h --require 'drift.high<1MiB/h'\n"
                "  takt bench soak --url http://127.0.0.1:8080 --pid 4242 --rate 0.5\n",
    .run = soak_command,
};

const cli_command cli_bench_command = {
    .name = "bench",
    .operands = {"[MODEL]"},
    .summary = "Tell whether a model or a server will hold up on this machine",
    .description =
        "Measures latency, throughput, memory and quality, stores every sample, and ends in a\n"
        "verdict. It runs MODEL in this process, or asks the server at --url. A LIST has commas\n"
        "between its items, and each mix of the lists is a case. A case goes through its workload\n"
        "once, at temperature 0, unless the options say otherwise. With no list, --duration or\n"
        "--requests, it is the quick run: eleven cases of five seconds.\n",
    .options = (const cli_option *const[]){CLI_BENCH_CASE_OPTIONS, &cli_requests_option,
                                           OTHER_OPTIONS, NULL},
    .examples = "  takt bench HuggingFaceTB/SmolLM2-360M-Instruct --html report.html\n"
                "  takt bench model.gguf --workload alarms.jsonl --require 'ttft.p99<500ms'\n"
                "  takt bench --url http://127.0.0.1:8080 --pid 4242 --streams 1,2,4,8\n"
                "  takt bench --url http://127.0.0.1:8080 --task alarms --workload alarms.csv\n",
    .run = bench_command,
    .subcommands =
        (const cli_command *const[]){&soak, &cli_bench_consistency_command,
                                     &cli_bench_report_command, &cli_bench_compare_command,
                                     &cli_bench_list_command, &cli_bench_speed_command, NULL},
};
