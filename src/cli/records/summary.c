#include "cli/records/summary.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "cli/output.h"

#define LEAST_MS      1e-4
#define BUCKET_GROWTH 1.02

enum { JSON_DIGITS = 10 };

static void add_to_tally(cli_tally *tally, double ms, cli_marks marks) {
    tally->rows++;
    tally->checked_rows += marks.checked > 0;
    tally->right_rows += marks.checked > 0 && marks.right == marks.checked;
    tally->total_ms += ms;
    tally->most_ms = fmax(tally->most_ms, ms);
    const double bucket = log(fmax(ms, LEAST_MS) / LEAST_MS) / log(BUCKET_GROWTH);
    tally->latencies[takt_min((size_t)bucket, CLI_LATENCY_BUCKETS - 1)]++;
}

void cli_summary_add(cli_summary *summary, const takt_verdict *verdict, cli_marks marks) {
    add_to_tally(&summary->all, verdict->elapsed_ms, marks);
    add_to_tally(&summary->rungs[verdict->rung], verdict->elapsed_ms, marks);
    summary->unsure_rows += !verdict->is_sure;
    summary->late_rows += !verdict->met_deadline;
    summary->unknown_labels += marks.is_unknown;
    summary->checked_values += marks.checked;
    summary->right_values += marks.right;
}

/* By nearest rank, to within 1%. */
static double percentile_ms(const cli_tally *tally, uint64_t percent) {
    const uint64_t rank = takt_divide_up(tally->rows * percent, 100);
    size_t bucket = 0;
    for (uint64_t seen = tally->latencies[0]; seen < rank; seen += tally->latencies[bucket])
        bucket++;
    return fmin(LEAST_MS * pow(BUCKET_GROWTH, (double)bucket + 0.5), tally->most_ms);
}

static double share(uint64_t part, uint64_t whole) {
    return whole > 0 ? (double)part / (double)whole : (double)NAN;
}

/* ---- For people ---- */

static void print_tally(const char *name, const cli_tally *tally, const cli_tally *all) {
    cli_print_aside("%-10s %9" PRIu64 " %6.1f%%", name, tally->rows,
                    100 * share(tally->rows, all->rows));
    if (tally->checked_rows > 0)
        cli_print_aside(" %8.1f%%", 100 * share(tally->right_rows, tally->checked_rows));
    else if (all->checked_rows > 0)
        cli_print_aside(" %9s", "-");
    cli_print_aside(" %10.3f %10.3f %10.3f\n", percentile_ms(tally, 50), percentile_ms(tally, 99),
                    tally->most_ms);
}

static void print_accuracy(const cli_summary *summary) {
    const cli_tally *all = &summary->all;
    cli_print_aside("accuracy %.1f%%: %" PRIu64 " of %" PRIu64 " rows",
                    100 * share(all->right_rows, all->checked_rows), all->right_rows,
                    all->checked_rows);
    if (summary->has_fields)
        cli_print_aside(" wholly right, and %" PRIu64 " of %" PRIu64 " fields",
                        summary->right_values, summary->checked_values);
    if (summary->unknown_labels > 0)
        cli_print_aside("; %" PRIu64 " with a true label that the task lacks",
                        summary->unknown_labels);
    cli_print_aside("\n");
}

void cli_summary_print(const cli_summary *summary) {
    const cli_tally *all = &summary->all;
    if (all->rows == 0)
        return;
    cli_print_aside("%-10s %9s %7s%s %10s %10s %10s\n", "rung", "rows", "share",
                    all->checked_rows > 0 ? "  accuracy" : "", "median ms", "p99 ms", "most ms");
    for (size_t rung = 0; rung < TAKT_RUNG_COUNT; rung++)
        if (summary->rungs[rung].rows > 0)
            print_tally(takt_rung_name((takt_rung)rung), &summary->rungs[rung], all);
    print_tally("all", all, all);

    if (all->checked_rows > 0)
        print_accuracy(summary);
    cli_print_aside("%" PRIu64 " unsure, %" PRIu64 " cut short by the deadline; %.2f s in all\n",
                    summary->unsure_rows, summary->late_rows, summary->seconds);
    const takt_drift *length = &summary->stats.length_drift;
    const takt_drift *confidence = &summary->stats.confidence_drift;
    if (!isnan(length->distance))
        cli_print_aside("drift from the training set: length %.3f (p = %.2g), confidence %.3f "
                        "(p = %.2g)\n",
                        length->distance, length->p_value, confidence->distance,
                        confidence->p_value);
}

/* ---- For programs ---- */

static void set_count(json_t *object, const char *name, uint64_t count) {
    json_object_set_new(object, name, json_integer((json_int_t)count));
}

static void set_real(json_t *object, const char *name, double value) {
    json_object_set_new(object, name, isfinite(value) ? json_real(value) : json_null());
}

static json_t *add_object(json_t *parent, const char *name) {
    json_object_set_new(parent, name, json_object());
    return json_object_get(parent, name);
}

static void describe_tally(json_t *object, const cli_tally *tally) {
    set_count(object, "rows", tally->rows);
    set_count(object, "checked", tally->checked_rows);
    set_count(object, "right", tally->right_rows);
    set_real(object, "accuracy", share(tally->right_rows, tally->checked_rows));
    if (tally->rows == 0) {
        json_object_set_new(object, "latency_ms", json_null());
        return;
    }
    json_t *latency = add_object(object, "latency_ms");
    set_real(latency, "mean", tally->total_ms / (double)tally->rows);
    set_real(latency, "p50", percentile_ms(tally, 50));
    set_real(latency, "p95", percentile_ms(tally, 95));
    set_real(latency, "p99", percentile_ms(tally, 99));
    set_real(latency, "max", tally->most_ms);
}

static void describe_drift(json_t *object, takt_drift drift) {
    set_real(object, "distance", drift.distance);
    set_real(object, "p_value", drift.p_value);
}

takt_status cli_summary_write_json(const cli_summary *summary, cli_sink *sink, takt_error *error) {
    json_t *root = json_object();
    set_count(root, "version", 1);
    describe_tally(root, &summary->all);
    if (summary->has_fields)
        set_real(root, "field_accuracy", share(summary->right_values, summary->checked_values));
    else
        set_count(root, "unknown_labels", summary->unknown_labels);
    set_count(root, "unsure", summary->unsure_rows);
    set_count(root, "deadlines", summary->late_rows);
    set_count(root, "bad_rows", summary->bad_rows);
    set_real(root, "seconds", summary->seconds);

    json_t *rungs = add_object(root, "rungs");
    for (size_t rung = 0; rung < TAKT_RUNG_COUNT; rung++) {
        json_t *object = add_object(rungs, takt_rung_name((takt_rung)rung));
        set_real(object, "share", share(summary->rungs[rung].rows, summary->all.rows));
        describe_tally(object, &summary->rungs[rung]);
    }
    json_t *drift = add_object(root, "drift");
    describe_drift(add_object(drift, "length"), summary->stats.length_drift);
    describe_drift(add_object(drift, "confidence"), summary->stats.confidence_drift);

    char *text = json_dumps(root, JSON_INDENT(2) | JSON_REAL_PRECISION(JSON_DIGITS));
    json_decref(root);
    if (!text)
        return takt_fail(error, TAKT_ERR_SYSTEM, "out of memory");
    cli_sink_print(sink, text);
    cli_sink_print(sink, "\n");
    free(text);
    return TAKT_OK;
}
