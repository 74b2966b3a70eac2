#include "bench/analysis/comparison.h"

#include "base/json.h"
#include "bench/analysis/change.h"
#include "bench/analysis/figures.h"
#include "bench/figure_names.h"

typedef struct compared_figure {
    const char *name;
    bool more_is_worse;
    bool is_timed; /* A slower machine would change it too. */
} compared_figure;

static const compared_figure compared[] = {
    {"ttft.p50", true, true},
    {"ttft.p95", true, true},
    {"token.p50", true, true},
    {"token.p99", true, true},
    {"gap.max", true, true},
    {"total.p50", true, true},
    {"throughput.end_to_end", false, true},
    {"quality.score", false},
    {"memory.max", true},
};

/* With fewer requests than this, an interval is too wide to show anything. */
enum { FEWEST_REQUESTS = 5, FREEZE_MS = 1000 };

enum { BASELINE, CANDIDATE, SIDES, FIGURES = TAKT_COUNT(compared) };

typedef struct comparison {
    const bench_runs *sides[SIDES];
    double threshold;
    double machine_change; /* Of the time that the control loop's work takes, or NAN. */
    takt_arena arena;
    json_t *rows;
    json_t *notes;
} comparison;

/* One case, in every run. */
typedef struct matched_case {
    bench_samples samples[SIDES][BENCH_MAX_RUNS];
    size_t request_count; /* That all of them reached. */
    size_t block_count;
    bench_side values[FIGURES][SIDES];
    bool is_too_few[FIGURES];
} matched_case;

/* ---- The machine ---- */

/* NAN unless the target's memory was read, which shows that it was on the same machine. */
static double control_ms_per_byte(const bench_runs *runs) {
    double times[BENCH_MAX_RUNS];
    for (size_t i = 0; i < runs->count; i++)
        times[i] = bench_select_number(runs->store,
                                       "SELECT sum(ms) / sum(bytes) FROM control_steps"
                                       " JOIN spans ON spans.id = span"
                                       " JOIN cases ON cases.id = case_id WHERE run = ? AND span IN"
                                       " (SELECT span FROM readings WHERE resident_mib NOTNULL)",
                                       "i", runs->ids[i]);
    return bench_mean(times, runs->count);
}

/* Whether the first runs of both sides give the same row for a query. */
static bool sides_agree(const comparison *job, const char *sql) {
    json_t *rows[SIDES];
    for (size_t side = 0; side < SIDES; side++)
        rows[side] =
            bench_select_objects(job->sides[side]->store, sql, "i", job->sides[side]->ids[0]);
    const bool agree = json_equal(rows[BASELINE], rows[CANDIDATE]);
    json_decref(rows[BASELINE]);
    json_decref(rows[CANDIDATE]);
    return agree;
}

static void add_note(comparison *job, const char *text) {
    json_array_append_new(job->notes, json_string(text));
}

static void compare_circumstances(comparison *job) {
    job->machine_change = NAN;
    if (sides_agree(job, "SELECT machine ->> 'cpu', machine ->> 'cores', settings ->> 'control',"
                         " settings ->> 'background' FROM runs WHERE id = ?"))
        job->machine_change =
            control_ms_per_byte(job->sides[CANDIDATE]) / control_ms_per_byte(job->sides[BASELINE]) -
            1;
    if (isnan(job->machine_change))
        add_note(job, "The two sides have no control loops that can be compared, so a change in "
                      "the machine counts as a change in the target.");
    if (!sides_agree(job, "SELECT settings ->> 'max_tokens', settings ->> 'temperature',"
                          " settings ->> 'ignore_eos', settings ->> 'raw', settings ->> 'no_think'"
                          " FROM runs WHERE id = ?"))
        add_note(job, "The two sides asked for their answers with different settings.");
    if (job->sides[BASELINE]->count == 1 && job->sides[CANDIDATE]->count == 1)
        add_note(job, "One run a side shows only the noise within a run. Alternate three or more "
                      "runs under two labels to see the noise between runs too.");
}

/* ---- One case ---- */

static takt_status read_figures(matched_case *found, size_t side, size_t run, size_t block,
                                takt_arena *arena, takt_error *error) {
    const bool is_whole = block == found->block_count;
    const size_t first = is_whole ? 0 : block * found->request_count / found->block_count;
    const size_t end =
        is_whole ? found->request_count : (block + 1) * found->request_count / found->block_count;
    bench_samples part = found->samples[side][run];
    part.requests += first;
    part.request_count = end - first;

    json_t *figures = json_object();
    takt_arena scratch = {.budget = arena->budget};
    const bool has_room = bench_put_figures(figures, NULL, &part, 0, &scratch);
    takt_arena_release(&scratch);
    for (size_t i = 0; i < FIGURES; i++) {
        bench_side *values = &found->values[i][side];
        values->run_count = run + 1;
        double *place = is_whole ? &values->wholes[run] : &values->blocks[block][run];
        *place = bench_figure_value(figures, compared[i].name);
        found->is_too_few[i] |= is_whole && !takt_ends_with(compared[i].name, "p50") &&
                                bench_figure_is_thin(figures, compared[i].name);
    }
    json_decref(figures);
    return has_room ? TAKT_OK : bench_fail_memory(error);
}

static const char *judge(const comparison *job, const compared_figure *figure, bool is_relative,
                         bench_interval change) {
    const double threshold = is_relative ? job->threshold : 0;
    double above = threshold;
    double below = 1 / (1 + threshold) - 1;
    /* The machine's own change excuses as much of the target's, in the same direction. */
    if (figure->is_timed && !isnan(job->machine_change)) {
        const double slower = 1 + job->machine_change;
        const double factor = figure->more_is_worse ? slower : 1 / slower;
        above = (1 + above) * fmax(factor, 1) - 1;
        below = (1 + below) * fmin(factor, 1) - 1;
    }
    if (change.low > above)
        return figure->more_is_worse ? "regression" : "improvement";
    if (change.high < below)
        return figure->more_is_worse ? "improvement" : "regression";
    return change.low >= -job->threshold && change.high <= job->threshold ? "same" : "unclear";
}

static json_t *finite_json(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

static void add_row(comparison *job, json_t *name, const char *figure, double before, double after,
                    bench_interval change, const char *finding) {
    json_array_append_new(job->rows,
                          json_pack("{sO ss so so so so so ss}", "case", name, "figure", figure,
                                    "baseline", bench_json_figure(before), "candidate",
                                    bench_json_figure(after), "change",
                                    finite_json(change.estimate), "low", finite_json(change.low),
                                    "high", finite_json(change.high), "finding", finding));
}

static void compare_figure(comparison *job, json_t *name, const matched_case *found, size_t index) {
    const compared_figure *figure = &compared[index];
    const bench_side *sides = found->values[index];
    const double before = bench_mean(sides[BASELINE].wholes, sides[BASELINE].run_count);
    const double after = bench_mean(sides[CANDIDATE].wholes, sides[CANDIDATE].run_count);
    if (isnan(before) || isnan(after) || found->is_too_few[index])
        return;

    const bool is_relative = bench_figure_unit(figure->name) != BENCH_SHARE;
    const bench_interval change =
        bench_change(&sides[BASELINE], &sides[CANDIDATE], found->block_count, is_relative);
    const char *finding = judge(job, figure, is_relative, change);
    const bool is_new_freeze =
        strcmp(figure->name, "gap.max") == 0 && after >= (double)FREEZE_MS && after >= 4 * before;
    if (is_new_freeze || (isinf(after) && !isinf(before)))
        finding = "regression";
    add_row(job, name, figure->name, before, after, change, finding);
}

static bench_tally tally_side(const comparison *job, const matched_case *found, size_t side) {
    bench_tally tally = {0};
    for (size_t run = 0; run < job->sides[side]->count; run++) {
        const bench_samples *samples = &found->samples[side][run];
        tally.elapsed_ms += bench_elapsed_ms(samples);
        for (size_t i = 0; i < samples->request_count; i++) {
            tally.count += samples->requests[i].outcome != BENCH_INTERRUPTED;
            tally.failed += samples->requests[i].outcome == BENCH_FAILED;
        }
    }
    return tally;
}

/* Over all requests, since a candidate that fails or crawls reaches few of the baseline's. */
static void compare_counts(comparison *job, json_t *name, const matched_case *found) {
    const bench_tally before = tally_side(job, found, BASELINE);
    const bench_tally after = tally_side(job, found, CANDIDATE);
    if (before.count == 0 || after.count == 0)
        return;
    const bench_interval change = bench_change_in_failures(before, after);
    const char *finding = change.estimate == 0 ? "same" : "unclear";
    if (change.low > 0 || (before.failed == 0 && after.failed > 0))
        finding = "regression";
    else if (change.high < 0)
        finding = "improvement";
    add_row(job, name, "requests.error_rate", before.failed / before.count,
            after.failed / after.count, change, finding);

    const double old_rate = 1000 * before.count / before.elapsed_ms;
    const double new_rate = 1000 * after.count / after.elapsed_ms;
    if (found->request_count < FEWEST_REQUESTS)
        add_row(job, name, "requests.per_second", old_rate, new_rate,
                (bench_interval){new_rate / old_rate - 1, NAN, NAN},
                new_rate < old_rate / 2 ? "regression" : "unclear");
}

/* Leaves no request to compare if some run lacks the case. */
static takt_status load_case(comparison *job, const json_t *spec, matched_case *found,
                             takt_error *error) {
    found->request_count = SIZE_MAX;
    for (size_t side = 0; side < SIDES; side++) {
        const bench_runs *runs = job->sides[side];
        for (size_t run = 0; run < runs->count; run++) {
            const size_t id = bench_select_count(
                runs->store,
                "SELECT id FROM cases WHERE run = ? AND role = 'measured' AND name = ?"
                " AND workload_hash = ?",
                "isi", runs->ids[run], json_string_value(json_object_get(spec, "name")),
                (int64_t)json_integer_value(json_object_get(spec, "workload_hash")));
            bench_samples *samples = &found->samples[side][run];
            TAKT_TRY(bench_samples_load(samples, runs->store, (int64_t)id, &job->arena, error));
            found->request_count = takt_min(found->request_count, samples->request_count);
        }
    }
    found->block_count = takt_min(found->request_count, BENCH_MAX_BLOCKS);
    return TAKT_OK;
}

static takt_status compare_case(comparison *job, const json_t *spec, takt_error *error) {
    takt_arena_release(&job->arena);
    matched_case *found = takt_arena_alloc(&job->arena, 1, sizeof *found);
    if (!found)
        return bench_fail_memory(error);
    TAKT_TRY(load_case(job, spec, found, error));
    json_t *name = json_object_get(spec, "name");
    if (found->request_count == 0) {
        json_array_append_new(
            job->notes, takt_json_format("%s is left out: not every run has it, with the same "
                                         "prompts.",
                                         json_string_value(name)));
        return TAKT_OK;
    }
    for (size_t side = 0; side < SIDES; side++)
        for (size_t run = 0; run < job->sides[side]->count; run++)
            for (size_t block = 0; block <= found->block_count; block++)
                TAKT_TRY(read_figures(found, side, run, block, &job->arena, error));
    for (size_t i = 0; i < FIGURES; i++)
        compare_figure(job, name, found, i);
    compare_counts(job, name, found);
    return TAKT_OK;
}

/* ---- All of them ---- */

static takt_status compare_cases(comparison *job, takt_error *error) {
    const bench_runs *baseline = job->sides[BASELINE];
    json_t *cases = bench_select_objects(
        baseline->store,
        "SELECT name, workload_hash FROM cases WHERE run = ? AND role = 'measured' ORDER BY id",
        "i", baseline->ids[0]);
    takt_status status = bench_store_status(baseline->store, error);
    for (size_t i = 0; status == TAKT_OK && i < json_array_size(cases); i++)
        status = compare_case(job, json_array_get(cases, i), error);
    json_decref(cases);
    if (status == TAKT_OK && json_array_size(job->rows) == 0)
        return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                         "the runs have no case in common: one needs the same prompts, load, "
                         "draft depth and cache share");
    return status;
}

static size_t count_findings(const json_t *rows, const char *finding) {
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(rows); i++)
        count += takt_json_member_is(json_array_get(rows, i), "finding", finding);
    return count;
}

static json_t *ids_json(const bench_runs *runs) {
    json_t *ids = json_array();
    for (size_t i = 0; i < runs->count; i++)
        json_array_append_new(ids, json_integer(runs->ids[i]));
    return ids;
}

takt_status bench_put_comparison(json_t *report, const bench_runs *baseline,
                                 const bench_runs *candidate, double threshold, takt_budget *budget,
                                 takt_error *error) {
    comparison job = {{baseline, candidate},
                      threshold,
                      .arena = {.budget = budget},
                      .rows = json_array(),
                      .notes = json_array()};
    compare_circumstances(&job);
    const takt_status status = compare_cases(&job, error);
    takt_arena_release(&job.arena);

    const size_t worse = count_findings(job.rows, "regression");
    json_t *text =
        takt_json_format("%s: of %zu figures, %zu worse, %zu better, %zu the same and %zu "
                         "unclear.",
                         worse > 0 ? "Regression" : "No regression", json_array_size(job.rows),
                         worse, count_findings(job.rows, "improvement"),
                         count_findings(job.rows, "same"), count_findings(job.rows, "unclear"));
    json_object_set_new(report, "comparison",
                        json_pack("{so so sf so ss so so so}", "baseline", ids_json(baseline),
                                  "candidate", ids_json(candidate), "threshold", threshold,
                                  "machine_change", finite_json(job.machine_change), "outcome",
                                  worse > 0 ? "fail" : "pass", "text", text, "notes", job.notes,
                                  "rows", job.rows));
    return status;
}
