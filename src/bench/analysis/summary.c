#include "bench/analysis/summary.h"

#include "base/json.h"
#include "bench/analysis/answers.h"
#include "bench/analysis/figures.h"
#include "bench/analysis/timeline.h"
#include "bench/analysis/trends.h"
#include "bench/analysis/verdict.h"
#include "bench/figure_names.h"

#define SPANS_OF_RUN " (SELECT spans.id FROM spans JOIN cases ON cases.id = case_id WHERE run = ?)"

typedef struct summary {
    bench_store *store;
    int64_t id;
    json_t *run;
    takt_arena arena;
} summary;

static bool is_kind(const summary *job, const char *kind) {
    return takt_json_member_is(job->run, "kind", kind);
}

/* ---- Headings ---- */

static void parse_member(json_t *run, const char *name) {
    const char *text = json_string_value(json_object_get(run, name));
    json_t *object = json_loads(text, 0, NULL);
    json_object_set_new(run, name, object ? object : json_object());
}

takt_status bench_add_heading(json_t *runs, bench_store *store, int64_t run, takt_error *error) {
    json_t *rows = bench_select_objects(
        store,
        "SELECT id, label, id || iif(label = '', '', ' (' || label || ')') AS name, kind, status,"
        " message, started, command, machine, target, settings FROM runs WHERE id = ?",
        "i", run);
    json_t *heading = json_array_get(rows, 0);
    parse_member(heading, "machine");
    parse_member(heading, "target");
    parse_member(heading, "settings");
    json_array_extend(runs, rows);
    json_decref(rows);
    return bench_store_status(store, error);
}

/* ---- Figures of the whole run ---- */

static takt_status put_loads(summary *job, json_t *figures, takt_error *error) {
    bench_distribution loads;
    const size_t count =
        bench_select_count(job->store, "SELECT count(*) FROM loads WHERE run = ?", "i", job->id);
    if (!bench_distribution_reserve(&loads, count, &job->arena))
        return bench_fail_memory(error);
    sqlite3_stmt *rows =
        bench_select(job->store, "SELECT ms FROM loads WHERE run = ?", "i", job->id);
    while (bench_next_row(job->store, rows))
        bench_distribution_add(&loads, bench_column_number(rows, 0), 1);
    json_object_set_new(figures, "load", bench_distribution_json(&loads));
    return TAKT_OK;
}

static takt_status put_idle(summary *job, json_t *figures, json_t *curves, takt_error *error) {
    const size_t case_id = bench_select_count(
        job->store, "SELECT id FROM cases WHERE run = ? AND role = 'idle'", "i", job->id);
    bench_samples idle;
    TAKT_TRY(bench_samples_load(&idle, job->store, (int64_t)case_id, &job->arena, error));
    json_object_set_new(figures, "idle", bench_distribution_json(&idle.wakeups));
    json_object_set_new(curves, "idle", bench_curve_json(&idle.wakeups));
    return TAKT_OK;
}

static takt_status put_control(summary *job, json_t *figures, json_t *curves, takt_error *error) {
#define STEPS " FROM control_steps WHERE span IN" SPANS_OF_RUN
    bench_store *store = job->store;
    bench_distribution steps;
    const size_t count = bench_select_count(store, "SELECT count(*)" STEPS, "i", job->id);
    if (!bench_distribution_reserve(&steps, count, &job->arena))
        return bench_fail_memory(error);
    bench_trend trend = {
        .start_ms = bench_select_number(store, "SELECT min(at_ms)" STEPS, "i", job->id),
        .end_ms = bench_select_number(store, "SELECT max(at_ms)" STEPS, "i", job->id),
    };
    sqlite3_stmt *rows = bench_select(store, "SELECT at_ms, ms" STEPS, "i", job->id);
#undef STEPS
    while (bench_next_row(store, rows)) {
        bench_distribution_add(&steps, bench_column_number(rows, 1), 1);
        bench_trend_add(&trend, bench_column_number(rows, 0), bench_column_number(rows, 1), 1);
    }
    json_object_set_new(figures, "control", bench_distribution_json(&steps));
    json_object_set_new(curves, "control", bench_curve_json(&steps));
    if (is_kind(job, "soak"))
        json_object_set_new(figures, "control_slowdown", bench_trend_change_json(&trend));
    return TAKT_OK;
}

/* In process, the system's high-water mark takes in the control loop's memory once that has run. */
static double select_peak_mib(const summary *job) {
    const bool is_in_process = json_object_get(json_object_get(job->run, "target"), "planned_mib");
    return bench_select_number(
        job->store,
        "SELECT max(iif("
        "  ?2 AND case_id > (SELECT id FROM cases WHERE run = ?1 AND role = 'control'),"
        "  resident_mib, peak_mib))"
        " FROM readings JOIN spans ON spans.id = span"
        " JOIN cases ON cases.id = case_id WHERE run = ?1 AND role != 'control'",
        "iz", job->id, (size_t)is_in_process);
}

static takt_status put_run_figures(summary *job, takt_error *error) {
    json_t *figures = json_object();
    json_t *curves = json_object();
    json_object_set_new(job->run, "figures", figures);
    json_object_set_new(job->run, "curves", curves);
    const double peak_mib = select_peak_mib(job);
    json_object_set_new(figures, "memory", json_pack("{so}", "peak", bench_json_figure(peak_mib)));
    TAKT_TRY(put_loads(job, figures, error));
    TAKT_TRY(put_idle(job, figures, curves, error));
    return put_control(job, figures, curves, error);
}

/* ---- Cases ---- */

static int64_t id_of(const json_t *spec) {
    return json_integer_value(json_object_get(spec, "id"));
}

/* `first_case` is 0 for the warm-up. */
static takt_status fill_case(summary *job, json_t *spec, int64_t first_case, takt_error *error) {
    const int64_t id = id_of(spec);
    bench_samples samples;
    takt_arena_release(&job->arena);
    TAKT_TRY(bench_samples_load(&samples, job->store, id, &job->arena, error));

    const bool is_promised = json_integer_value(json_object_get(spec, "promised")) != 0;
    json_t *figures = json_object();
    json_t *curves = json_object();
    json_object_set_new(spec, "promised", json_boolean(is_promised));
    json_object_set_new(spec, "seconds", json_real(bench_elapsed_ms(&samples) / 1000));
    json_object_set_new(spec, "figures", figures);
    json_object_set_new(spec, "curves", curves);
    const json_t *window_ms = json_object_get(json_object_get(job->run, "settings"), "window_ms");
    if (!bench_put_figures(figures, curves, &samples, json_number_value(window_ms), &job->arena))
        return bench_fail_memory(error);

    if (first_case != 0 && is_kind(job, "soak"))
        bench_put_trends(figures, &samples);
    const bool is_compared = first_case != 0 && first_case != id && is_kind(job, "consistency");
    if (is_compared)
        json_object_set_new(figures, "agreement", bench_agreement_json(job->store, id, first_case));
    json_object_set_new(spec, "errors", bench_errors_json(job->store, id));
    json_object_set_new(spec, "examples",
                        bench_examples_json(job->store, id, is_compared ? first_case : 0));
    return TAKT_OK;
}

static json_t *select_cases(const summary *job, const char *role) {
    return bench_select_objects(
        job->store,
        "SELECT id, name, workload, streams, rate, input_tokens, draft,"
        " cache, promised FROM cases WHERE run = ? AND role = ? ORDER BY id",
        "is", job->id, role);
}

static takt_status put_cases(summary *job, takt_error *error) {
    json_t *warm_ups = select_cases(job, "warm-up");
    json_t *warm_up = json_array_get(warm_ups, 0);
    json_object_set(job->run, "warm_up", warm_up ? warm_up : json_null());
    json_decref(warm_ups);
    if (warm_up)
        TAKT_TRY(fill_case(job, warm_up, 0, error));

    json_t *cases = select_cases(job, "measured");
    json_object_set_new(job->run, "cases", cases);
    for (size_t i = 0; i < json_array_size(cases); i++)
        TAKT_TRY(fill_case(job, json_array_get(cases, i), id_of(json_array_get(cases, 0)), error));
    return TAKT_OK;
}

/* ---- Notes ---- */

/* Each query counts something that the reader should know of, if there is any. */
static const struct {
    const char *what;
    const char *sql;
    const char *meaning;
} oddities[] = {
    {"Replies whose chunks were not a token each",
     "SELECT count(DISTINCT request) FROM chunks JOIN requests ON id = request"
     " WHERE tokens != 1 AND span IN" SPANS_OF_RUN,
     "Their tokens were spread evenly over their chunks."},
    {"Requests cut short by the interrupt",
     "SELECT count(*) FROM requests WHERE outcome = 'interrupted' AND span IN" SPANS_OF_RUN,
     "They have no total time, and a server has not counted their tokens."},
    {"Requests that were mostly cached with --cache off",
     "SELECT count(*) FROM requests JOIN spans ON spans.id = span JOIN cases ON cases.id = case_id"
     " WHERE run = ? AND cache = 0 AND cached_tokens > 0.8 * requests.input_tokens",
     "Their first tokens came sooner than a new prompt's would."},
    {"Readings after the server's process ended",
     "SELECT sum(resident_mib ISNULL) * (count(resident_mib) > 0) FROM readings"
     " WHERE span IN" SPANS_OF_RUN,
     "Its memory is known only until then."},
};

static void put_notes(summary *job) {
    json_t *notes = json_array();
    json_object_set_new(job->run, "notes", notes);
    sqlite3_stmt *rows = bench_select(
        job->store, "SELECT text FROM notes WHERE run = ? ORDER BY rowid", "i", job->id);
    while (bench_next_row(job->store, rows))
        json_array_append_new(notes, bench_column_json(rows, 0));
    for (size_t i = 0; i < TAKT_COUNT(oddities); i++) {
        const size_t count = bench_select_count(job->store, oddities[i].sql, "i", job->id);
        if (count > 0)
            json_array_append_new(notes, takt_json_format("%s: %zu. %s", oddities[i].what, count,
                                                          oddities[i].meaning));
    }
}

static takt_status fill_run(summary *job, takt_error *error) {
    TAKT_TRY(put_run_figures(job, error));
    TAKT_TRY(put_cases(job, error));
    json_object_set_new(job->run, "timeline", bench_timeline_json(job->store, job->id));
    put_notes(job);
    json_t *limits = bench_select_objects(
        job->store, "SELECT text FROM limits WHERE run = ? ORDER BY rowid", "i", job->id);
    const takt_status status = bench_put_verdict(job->run, limits, error);
    json_decref(limits);
    TAKT_TRY(status);
    return bench_store_status(job->store, error);
}

takt_status bench_add_summary(json_t *runs, bench_store *store, int64_t run, takt_budget *budget,
                              takt_error *error) {
    /* One transaction, since the run may be going on in another process. */
    bench_execute(store, "BEGIN", "");
    takt_status status = bench_add_heading(runs, store, run, error);
    summary job = {store, run, json_array_get(runs, json_array_size(runs) - 1), {.budget = budget}};
    if (status == TAKT_OK)
        status = fill_run(&job, error);
    takt_arena_release(&job.arena);
    bench_execute(store, "COMMIT", "");
    return status;
}
