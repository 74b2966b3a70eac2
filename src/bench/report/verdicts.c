#include "bench/report/verdicts.h"

#include <math.h>

#include "base/json.h"
#include "bench/report/findings.h"

enum { RUN_NAME_WIDTH = 24 };

static const char *outcome_of(const json_t *verdict) {
    if (takt_json_member_is(verdict, "outcome", "pass"))
        return "PASS";
    return takt_json_member_is(verdict, "outcome", "warn") ? "WARN" : "FAIL";
}

static const json_t *checks_of(const json_t *run) {
    return json_object_get(json_object_get(run, "verdict"), "checks");
}

static double member_value(const json_t *object, const char *key) {
    return bench_figure_of_json(json_object_get(object, key));
}

/* Of a check, or of a comparison's row. */
static bench_label format_member(const json_t *object, const char *key) {
    const bench_unit unit = bench_figure_unit(bench_show_member(object, "figure").text);
    return bench_format_figure(member_value(object, key), unit);
}

static bool is_thin(const json_t *check) {
    return json_is_true(json_object_get(check, "too_few")) &&
           isfinite(member_value(check, "worst"));
}

static bench_shown show_limit(const json_t *check) {
    bench_shown limit = bench_show_name(check, "limit");
    if (!json_is_true(json_object_get(check, "required")))
        bench_append(&limit, " (advice)");
    return limit;
}

static void print_outcome(bench_terminal *terminal, const json_t *verdict) {
    bench_shown line = {""};
    bench_append(&line, "%s. %s", outcome_of(verdict), bench_show_member(verdict, "text").text);
    bench_begin_paragraph(terminal);
    bench_print_labelled(terminal, "Verdict", line.text);
}

static void print_check(bench_terminal *terminal, const json_t *check, bool names_case) {
    bench_shown label = {"  "};
    bench_append(&label, "%s", bench_show_name(check, "outcome").text);

    bench_shown line = show_limit(check);
    const size_t missed = json_array_size(json_object_get(check, "missed_cases"));
    if (!isnan(member_value(check, "worst")))
        bench_append(&line, ": %s%s", format_member(check, "worst").text,
                     is_thin(check) ? " (too few samples)" : "");
    if (names_case && json_is_string(json_object_get(check, "worst_case")))
        bench_append(&line, " in %s", bench_show_name(check, "worst_case").text);
    if (missed > 1)
        bench_append(&line, "; %zu cases miss it", missed);
    bench_print_labelled(terminal, label.text, line.text);
}

void bench_print_verdict(bench_terminal *terminal, const json_t *run) {
    const json_t *checks = checks_of(run);
    const bool has_many_cases = json_array_size(json_object_get(run, "cases")) > 1;
    print_outcome(terminal, json_object_get(run, "verdict"));
    for (size_t i = 0; i < json_array_size(checks); i++)
        print_check(terminal, json_array_get(checks, i), has_many_cases);
}

static const json_t *find_check(const json_t *run, const json_t *like) {
    const json_t *checks = checks_of(run);
    for (size_t i = 0; i < json_array_size(checks); i++) {
        const json_t *check = json_array_get(checks, i);
        if (json_equal(json_object_get(check, "limit"), json_object_get(like, "limit")) &&
            json_equal(json_object_get(check, "required"), json_object_get(like, "required")))
            return check;
    }
    return NULL;
}

static bool is_first_of_its_limit(const json_t *runs, const json_t *check) {
    const json_t *first = NULL;
    for (size_t i = 0; !first && i < json_array_size(runs); i++)
        first = find_check(json_array_get(runs, i), check);
    return first == check;
}

static void add_limit_row(bench_terminal *terminal, const json_t *runs, const json_t *like) {
    bench_shown name = {"  "};
    bench_append(&name, "%s", show_limit(like).text);
    bench_add_row(terminal, name.text);
    for (size_t i = 0; i < json_array_size(runs); i++) {
        const json_t *check = find_check(json_array_get(runs, i), like);
        bench_shown cell = bench_show_name(check, "outcome");
        if (!isnan(member_value(check, "worst")))
            bench_append(&cell, ": %s", format_member(check, "worst").text);
        bench_add_marked(terminal, check ? cell.text : "-", is_thin(check));
    }
}

void bench_print_side_by_side(bench_terminal *terminal, const json_t *runs) {
    bench_add_row(terminal, "Side by side");
    for (size_t i = 0; i < json_array_size(runs); i++) {
        const json_t *name = json_object_get(json_array_get(runs, i), "name");
        bench_add_number(terminal, bench_show(name, RUN_NAME_WIDTH).text);
    }
    bench_add_row(terminal, "  verdict");
    for (size_t i = 0; i < json_array_size(runs); i++)
        bench_add_number(terminal, outcome_of(json_object_get(json_array_get(runs, i), "verdict")));
    for (size_t i = 0; i < json_array_size(runs); i++) {
        const json_t *checks = checks_of(json_array_get(runs, i));
        for (size_t at = 0; at < json_array_size(checks); at++)
            if (is_first_of_its_limit(runs, json_array_get(checks, at)))
                add_limit_row(terminal, runs, json_array_get(checks, at));
    }
    bench_end_table(terminal, 0);
    bench_print_legend(terminal);
}

static bench_label format_share(const json_t *object, const char *key) {
    return bench_format_change(member_value(object, key), BENCH_SHARE);
}

static void add_comparison_heading(bench_terminal *terminal) {
    static const char *const numbers[] = {"baseline", "candidate", "change", "interval"};
    bench_add_row(terminal, "");
    for (size_t i = 0; i < TAKT_COUNT(numbers); i++)
        bench_add_number(terminal, numbers[i]);
    bench_add_text(terminal, "finding");
}

static void add_comparison_row(bench_terminal *terminal, const json_t *row) {
    bench_shown name = {"  "};
    bench_append(&name, "%s", bench_show_name(row, "figure").text);
    bench_shown interval = {""};
    if (!isnan(member_value(row, "low")))
        bench_append(&interval, "%s to %s", format_share(row, "low").text,
                     format_share(row, "high").text);
    bench_add_row(terminal, name.text);
    bench_add_number(terminal, format_member(row, "baseline").text);
    bench_add_number(terminal, format_member(row, "candidate").text);
    bench_add_number(terminal, format_share(row, "change").text);
    bench_add_number(terminal, interval.text);
    bench_add_text(terminal, bench_show_name(row, "finding").text);
}

/* Returns how many rows it left out. */
static size_t print_differences(bench_terminal *terminal, const json_t *rows) {
    const json_t *last_case = NULL;
    size_t same = 0;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        if (takt_json_member_is(row, "finding", "same")) {
            same++;
            continue;
        }
        if (i == same)
            add_comparison_heading(terminal);
        if (!json_equal(last_case, json_object_get(row, "case")))
            bench_add_row(terminal, bench_show_name(row, "case").text);
        last_case = json_object_get(row, "case");
        add_comparison_row(terminal, row);
    }
    bench_end_table(terminal, 0);
    return same;
}

void bench_print_comparison(bench_terminal *terminal, const json_t *comparison) {
    const json_t *rows = json_object_get(comparison, "rows");
    const size_t same = print_differences(terminal, rows);
    bench_begin_paragraph(terminal);

    bench_shown count = {""};
    bench_append(&count, "%zu of %zu figures, within %s", same, json_array_size(rows),
                 bench_format_figure(member_value(comparison, "threshold"), BENCH_SHARE).text);
    bench_print_labelled(terminal, "Same", count.text);
    if (!isnan(member_value(comparison, "machine_change"))) {
        bench_shown change = {""};
        bench_append(&change, "%s in the control loop",
                     format_share(comparison, "machine_change").text);
        bench_print_labelled(terminal, "Machine", change.text);
    }
    bench_print_notes(terminal, comparison);
    print_outcome(terminal, comparison);
}
