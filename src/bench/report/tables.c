/* The report for a terminal: what is printed, and in which order. */
#include "base/json.h"
#include "bench/report/figure_tables.h"
#include "bench/report/findings.h"
#include "bench/report/report.h"
#include "bench/report/verdicts.h"

enum { SHORT_HASH_DIGITS = 12, LISTED_NAME_WIDTH = 25 };

static takt_status status_of(const bench_terminal *terminal, takt_error *error) {
    if (terminal->out_of_memory)
        return takt_fail(error, TAKT_ERR_SYSTEM, "out of memory for the report's tables");
    return TAKT_OK;
}

/* Adds a member to a list, if the object has it. */
static void append_member(bench_shown *list, const json_t *object, const char *key,
                          const char *prefix, const char *suffix) {
    const bench_shown value = bench_show(json_object_get(object, key), BENCH_LINE_WIDTH);
    if (*value.text)
        bench_append(list, "%s%s%s%s", *list->text ? ", " : "", prefix, value.text, suffix);
}

static bench_shown show_model(const json_t *target) {
    bench_shown model = {""};
    const bench_shown hash = bench_show_member(target, "model_sha256");
    append_member(&model, target, "model", "", "");
    if (*hash.text)
        bench_append(&model, " (SHA-256 %.*s)", SHORT_HASH_DIGITS, hash.text);
    return model;
}

static void print_status(bench_terminal *terminal, const json_t *run) {
    if (takt_json_member_is(run, "status", "done"))
        return;
    bench_shown status = bench_show_name(run, "status");
    if (json_is_string(json_object_get(run, "message")))
        bench_append(&status, ": %s", bench_show_member(run, "message").text);
    bench_print_labelled(terminal, "Status", status.text);
}

static void print_heading(bench_terminal *terminal, const json_t *run) {
    bench_shown title = bench_show_name(run, "name");
    append_member(&title, run, "kind", "", "");
    append_member(&title, run, "started", "", "");
    bench_print_labelled(terminal, "Run", title.text);

    const json_t *target = json_object_get(run, "target");
    bench_shown engine = {""};
    append_member(&engine, target, "name", "", "");
    append_member(&engine, target, "task", "task ", "");
    append_member(&engine, target, "rungs", "with ", "");
    append_member(&engine, target, "gpu", "", "");
    append_member(&engine, target, "isa", "", "");
    append_member(&engine, target, "threads", "threads ", "");
    append_member(&engine, target, "weights", "weights ", "");
    bench_print_labelled(terminal, "Target", engine.text);
    const bench_shown model = show_model(target);
    if (*model.text)
        bench_print_labelled(terminal, "Model", model.text);

    const json_t *machine = json_object_get(run, "machine");
    bench_shown hardware = {""};
    append_member(&hardware, machine, "cpu", "", "");
    append_member(&hardware, machine, "cores", "", " cores");
    append_member(&hardware, machine, "memory_mib", "", " MiB");
    append_member(&hardware, machine, "system", "", "");
    bench_print_labelled(terminal, "Machine", hardware.text);
    print_status(terminal, run);
}

static void print_run(bench_terminal *terminal, const json_t *run) {
    const bool is_consistency = takt_json_member_is(run, "kind", "consistency");
    print_heading(terminal, run);
    if (is_consistency)
        bench_print_agreement(terminal, run);
    else
        bench_print_speed(terminal, run);
    bench_print_legend(terminal);

    bench_begin_paragraph(terminal);
    if (!is_consistency)
        bench_print_health(terminal, run);
    bench_print_errors(terminal, run);
    bench_print_notes(terminal, run);
    bench_print_verdict(terminal, run);
}

static void print_runs(bench_terminal *terminal, const json_t *runs) {
    for (size_t i = 0; i < json_array_size(runs); i++) {
        if (i > 0)
            fputs("\n\n", terminal->stream);
        print_run(terminal, json_array_get(runs, i));
    }
    if (json_array_size(runs) > 1) {
        fputc('\n', terminal->stream);
        bench_print_side_by_side(terminal, runs);
    }
}

static void print_side(bench_terminal *terminal, const char *label, const json_t *ids,
                       const json_t *runs) {
    for (size_t i = 0; i < json_array_size(ids); i++) {
        for (size_t at = 0; at < json_array_size(runs); at++) {
            const json_t *run = json_array_get(runs, at);
            if (!json_equal(json_object_get(run, "id"), json_array_get(ids, i)))
                continue;
            const json_t *target = json_object_get(run, "target");
            bench_shown line = bench_show_name(run, "name");
            append_member(&line, target, "name", "", "");
            bench_append(&line, ", %s", show_model(target).text);
            bench_print_labelled(terminal, i == 0 ? label : "", line.text);
            print_status(terminal, run);
            break;
        }
    }
}

takt_status bench_write_tables(FILE *stream, const json_t *report, takt_error *error) {
    bench_terminal terminal = {.stream = stream};
    const json_t *runs = json_object_get(report, "runs");
    const json_t *comparison = json_object_get(report, "comparison");
    if (json_is_object(comparison)) {
        print_side(&terminal, "Baseline", json_object_get(comparison, "baseline"), runs);
        print_side(&terminal, "Candidate", json_object_get(comparison, "candidate"), runs);
        bench_print_comparison(&terminal, comparison);
    } else {
        print_runs(&terminal, runs);
    }
    return status_of(&terminal, error);
}

static void add_listed(bench_terminal *terminal, const json_t *object, const char *key) {
    bench_add_text(terminal, bench_show(json_object_get(object, key), LISTED_NAME_WIDTH).text);
}

takt_status bench_write_list(FILE *stream, const json_t *report, takt_error *error) {
    static const char *const headings[] = {"started, UTC", "kind",  "status",
                                           "label",        "model", "target"};
    bench_terminal terminal = {.stream = stream};
    bench_add_row(&terminal, "run");
    for (size_t i = 0; i < TAKT_COUNT(headings); i++)
        bench_add_text(&terminal, headings[i]);

    const json_t *runs = json_object_get(report, "runs");
    for (size_t i = 0; i < json_array_size(runs); i++) {
        const json_t *run = json_array_get(runs, i);
        bench_shown started = bench_show_name(run, "started");
        started.text[strlen("YYYY-MM-DD")] = ' ';
        started.text[strlen("YYYY-MM-DD hh:mm")] = '\0';
        bench_add_row(&terminal, bench_show_name(run, "id").text);
        bench_add_text(&terminal, started.text);
        add_listed(&terminal, run, "kind");
        add_listed(&terminal, run, "status");
        add_listed(&terminal, run, "label");
        add_listed(&terminal, json_object_get(run, "target"), "model");
        add_listed(&terminal, json_object_get(run, "target"), "name");
    }
    bench_end_list(&terminal);
    return status_of(&terminal, error);
}
