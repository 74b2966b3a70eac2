#include "bench/driver/runner.h"

#include <math.h>
#include <stdlib.h>

#include "bench/driver/churn.h"

enum { CALIBRATION_MS = 200, WATCH_MS = 50 };
/* Of the control loop. The usual step serves if the warm-up showed none. */
enum { SHORTEST_STEP_MS = 2, USUAL_STEP_MS = 10, LONGEST_STEP_MS = 100 };

/* ---- Rows ---- */

takt_status bench_runner_begin(bench_runner *runner, const bench_heading *heading,
                               takt_error *error) {
    bench_store *store = runner->recorder.store;
    json_t *description = bench_probes_describe(runner->recorder.probes);
    const size_t flags = JSON_COMPACT | JSON_REAL_PRECISION(10);
    char *machine = json_dumps(description, flags);
    char *target = json_dumps(heading->target, flags);
    char *settings = json_dumps(heading->settings, flags);
    runner->run = bench_execute(store,
                                "INSERT INTO runs VALUES (NULL, ?, ?, 'unfinished', NULL,"
                                " strftime('%Y-%m-%dT%H:%M:%SZ'), ?, ?, ?, ?)",
                                "ssssss", heading->label, heading->kind, heading->command, machine,
                                target, settings);
    free(settings);
    free(target);
    free(machine);
    json_decref(description);
    runner->recorder.origin_ns = takt_os_now_ns();
    return bench_store_status(store, error);
}

void bench_runner_end(bench_runner *runner, const takt_error *error) {
    const char *status = "failed";
    const char *message = NULL;
    if (error->status == TAKT_OK)
        status = "done";
    else if (error->status == TAKT_ERR_CANCELLED)
        status = "interrupted";
    else
        message = error->message;
    if (runner->recorder.has_held_up_load)
        bench_runner_add_note(runner, "Requests ended faster than they could be stored, which held "
                                      "up the load. The target is faster than these figures.");
    bench_execute(runner->recorder.store, "UPDATE runs SET status = ?, message = ? WHERE id = ?",
                  "ssi", status, message, runner->run);
}

void bench_runner_add_limit(bench_runner *runner, const char *text) {
    bench_execute(runner->recorder.store, "INSERT INTO limits VALUES (?, ?)", "is", runner->run,
                  text);
}

void bench_runner_add_note(bench_runner *runner, const char *text) {
    bench_execute(runner->recorder.store, "INSERT INTO notes VALUES (?, ?)", "is", runner->run,
                  text);
}

void bench_runner_add_load(bench_runner *runner, double ms) {
    bench_execute(runner->recorder.store, "INSERT INTO loads VALUES (?, ?)", "if", runner->run, ms);
}

static int64_t add_case(bench_runner *runner, const char *role, const bench_case *spec) {
    char draft[12];
    return bench_execute(
        runner->recorder.store,
        "INSERT INTO cases VALUES (NULL, ?, ?, ?, ?, ?, nullif(?, 0), nullif(?, 0),"
        " nullif(?, 0), ?, ?, ?)",
        "isssizfzsfz", runner->run, role, spec->name, spec->workload->name,
        (int64_t)spec->workload->hash, spec->streams, spec->rate, spec->input_tokens,
        bench_draft_name(spec->draft_depth, draft), spec->cache_share, (size_t)spec->is_promised);
}

static int64_t add_case_with_no_requests(bench_runner *runner, const char *role) {
    return bench_execute(runner->recorder.store,
                         "INSERT INTO cases (run, role, name, cache, promised)"
                         " VALUES (?1, ?2, ?2, 0, 0)",
                         "is", runner->run, role);
}

/* ---- Spans ---- */

/* A store that fails is the cause of whatever else went wrong. */
static takt_status end_span(bench_runner *runner, uint64_t full_until_ns, takt_status status,
                            takt_error *error) {
    TAKT_TRY(bench_recorder_stop(&runner->recorder, full_until_ns, error));
    return status;
}

static takt_status run_load(bench_runner *runner, bench_load *load, const char *role,
                            takt_error *error) {
    load->manner = &runner->manner;
    load->recorder = &runner->recorder;
    load->watcher = runner->watcher;
    if (load->spec->id == 0)
        load->spec->id = add_case(runner, role, load->spec);
    TAKT_TRY(bench_recorder_start(&runner->recorder, load->spec->id, error));
    const takt_status status = bench_load_run(load, error);
    return end_span(runner, load->full_until_ns, status, error);
}

takt_status bench_runner_warm_up(bench_runner *runner, bench_target *target, bench_case *spec,
                                 takt_error *error) {
    bench_load load = {.target = target, .spec = spec};
    TAKT_TRY(run_load(runner, &load, "warm-up", error));
    runner->step_ms = load.step_ms;
    return TAKT_OK;
}

takt_status bench_runner_measure(bench_runner *runner, bench_target *target, bench_case *spec,
                                 takt_error *error) {
    return run_load(runner, &(bench_load){.target = target, .spec = spec}, "measured", error);
}

static takt_status pass_time(bench_runner *runner, uint64_t duration_ns, takt_error *error) {
    const uint64_t start_ns = takt_os_now_ns();
    for (uint64_t now_ns = start_ns; now_ns - start_ns < duration_ns; now_ns = takt_os_now_ns()) {
        const double share = (double)(now_ns - start_ns) / (double)duration_ns;
        if (!runner->watcher.report(runner->watcher.user, share))
            return takt_fail(error, TAKT_ERR_CANCELLED, "interrupted");
        bench_sleep_until(takt_min(start_ns + duration_ns, takt_time_after(now_ns, WATCH_MS)));
    }
    return TAKT_OK;
}

static takt_status watch(bench_runner *runner, int64_t case_id, uint64_t duration_ns,
                         takt_error *error) {
    TAKT_TRY(bench_recorder_start(&runner->recorder, case_id, error));
    return end_span(runner, TAKT_NEVER, pass_time(runner, duration_ns, error), error);
}

takt_status bench_runner_idle(bench_runner *runner, uint64_t duration_ns, takt_error *error) {
    return watch(runner, add_case_with_no_requests(runner, "idle"), duration_ns, error);
}

/* ---- The control loop ---- */

static bench_churn control_churn(const bench_runner *runner) {
    return (bench_churn){.thread_count = runner->control_threads,
                         .memory_bytes = runner->control_bytes};
}

static takt_status size_control_step(bench_runner *runner, takt_error *error) {
    bench_churn churn = control_churn(runner);
    const takt_status status = bench_churn_start(&churn, error);
    bench_sleep_until(takt_time_after(takt_os_now_ns(), CALIBRATION_MS));
    bench_churn_stop(&churn);
    const double pieces_per_ms = (double)atomic_load(&churn.done_pieces) / (double)CALIBRATION_MS;
    const double wanted_ms = runner->step_ms > 0 ? runner->step_ms : (double)USUAL_STEP_MS;
    const double step_ms = fmin(fmax(wanted_ms, SHORTEST_STEP_MS), LONGEST_STEP_MS);
    runner->control_pieces = (size_t)fmax(pieces_per_ms * step_ms, 1);
    return status;
}

/* Only steps within the span count: before and after it, the store was at work too. */
static void store_control_steps(bench_runner *runner, const bench_churn *churn,
                                uint64_t duration_ns) {
    const bench_recorder *recorder = &runner->recorder;
    const uint64_t *ends_ns = churn->step_ends_ns;
    bench_execute(recorder->store, "BEGIN IMMEDIATE", "");
    for (size_t i = 1; i < churn->most_steps && ends_ns[i] != 0; i++) {
        const uint64_t end_ns = takt_max(ends_ns[i], ends_ns[i - 1]);
        if (ends_ns[i - 1] >= recorder->start_ns &&
            ends_ns[i - 1] < recorder->start_ns + duration_ns)
            bench_execute(recorder->store, "INSERT INTO control_steps VALUES (?, ?, ?, ?)", "iffz",
                          recorder->span, bench_run_ms(recorder, end_ns),
                          takt_milliseconds(end_ns - ends_ns[i - 1]),
                          churn->step_pieces * BENCH_PIECE_BYTES);
    }
    bench_execute(recorder->store, "COMMIT", "");
}

takt_status bench_runner_control(bench_runner *runner, uint64_t duration_ns, takt_error *error) {
    if (runner->control_case == 0) {
        runner->control_case = add_case_with_no_requests(runner, "control");
        TAKT_TRY(size_control_step(runner, error));
    }
    bench_churn churn = control_churn(runner);
    churn.step_pieces = runner->control_pieces;
    churn.most_steps = 2 * (duration_ns / TAKT_NS_PER_MS) + 1000;
    churn.step_ends_ns = calloc(churn.most_steps, sizeof(uint64_t));
    if (!churn.step_ends_ns)
        return takt_fail(error, TAKT_ERR_SYSTEM, "out of memory");

    takt_status status = bench_churn_start(&churn, error);
    if (status == TAKT_OK)
        status = watch(runner, runner->control_case, duration_ns, error);
    bench_churn_stop(&churn);
    if (status == TAKT_OK)
        store_control_steps(runner, &churn, duration_ns);
    free(churn.step_ends_ns);
    return status;
}
