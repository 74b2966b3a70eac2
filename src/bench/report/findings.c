#include "bench/report/findings.h"

#include <math.h>

#include "base/json.h"

enum { MAX_MESSAGE_WIDTH = 3 * BENCH_LINE_WIDTH };

bench_label bench_format_change(double value, bench_unit unit) {
    bench_label label = bench_format_figure(value, unit);
    if (isfinite(value) && value > 0) {
        memmove(label.text + 1, label.text, sizeof label.text - 2);
        label.text[0] = '+';
        label.text[sizeof label.text - 1] = '\0';
    }
    return label;
}

static double value_of(const json_t *owner, const char *group, const char *member) {
    const json_t *figures = json_object_get(owner, "figures");
    return bench_figure_of_json(json_object_get(json_object_get(figures, group), member));
}

static void print_memory(bench_terminal *terminal, const json_t *run) {
    const json_t *cases = json_object_get(run, "cases");
    const double start = value_of(json_array_get(cases, 0), "memory", "start");
    const double end = value_of(json_array_get(cases, json_array_size(cases) - 1), "memory", "end");
    const double peak = value_of(run, "memory", "peak");
    bench_shown line = {""};
    if (!isnan(peak))
        bench_append(&line, "peak %s", bench_format_figure(peak, BENCH_MIB).text);
    if (!isnan(start) && !isnan(end))
        bench_append(&line, "%s%s at the start, %s at the end", *line.text ? "; " : "",
                     bench_format_figure(start, BENCH_MIB).text,
                     bench_format_figure(end, BENCH_MIB).text);
    bench_print_labelled(terminal, "Memory", *line.text ? line.text : "not available");
}

static void append_trend(bench_shown *line, const json_t *owner, const char *group,
                         const char *member, bench_unit unit) {
    const double estimate = value_of(owner, group, member);
    const double low = value_of(owner, group, "low");
    if (isnan(estimate))
        bench_append(line, "not available");
    else
        bench_append(line, "%s", bench_format_change(estimate, unit).text);
    if (!isnan(low))
        bench_append(line, " (95%% interval %s to %s)", bench_format_change(low, unit).text,
                     bench_format_change(value_of(owner, group, "high"), unit).text);
}

static void print_outages(bench_terminal *terminal, const json_t *one) {
    const double count = value_of(one, "recovery", "count");
    const double longest = value_of(one, "recovery", "max");
    bench_shown line = {""};
    if (isnan(count) || count == 0)
        bench_append(&line, "none");
    else if (isinf(longest))
        bench_append(&line, "%.0f, and no request succeeded after the last", count);
    else
        bench_append(&line, "%.0f; the longest recovery took %s", count,
                     bench_format_figure(longest, BENCH_MS).text);
    bench_print_labelled(terminal, "Outages", line.text);
}

static void print_soak(bench_terminal *terminal, const json_t *run, const json_t *one) {
    bench_shown drift = {""};
    append_trend(&drift, one, "drift", "slope", BENCH_MIB_PER_HOUR);
    bench_print_labelled(terminal, "Drift", drift.text);

    bench_shown slowdown = {""};
    append_trend(&slowdown, one, "slowdown", "change", BENCH_SHARE);
    bench_print_labelled(terminal, "Slowdown", slowdown.text);
    if (!isnan(value_of(run, "control_slowdown", "change"))) {
        bench_shown control = {""};
        append_trend(&control, run, "control_slowdown", "change", BENCH_SHARE);
        bench_append(&control, " in the control loop");
        bench_print_labelled(terminal, "", control.text);
    }
    print_outages(terminal, one);
}

static void print_missing_sensors(bench_terminal *terminal, const json_t *cases) {
    static const char *const sensors[] = {"power", "temperature", "clock"};
    bench_shown line = {""};
    for (size_t sensor = 0; sensor < TAKT_COUNT(sensors); sensor++) {
        bool was_read = false;
        for (size_t i = 0; i < json_array_size(cases); i++)
            was_read |= !isnan(value_of(json_array_get(cases, i), sensors[sensor], "mean"));
        if (!was_read)
            bench_append(&line, "%s%s", *line.text ? ", " : "", sensors[sensor]);
    }
    if (!*line.text)
        return;
    bench_append(&line, ": not available");
    bench_print_labelled(terminal, "Sensors", line.text);
}

void bench_print_health(bench_terminal *terminal, const json_t *run) {
    const json_t *cases = json_object_get(run, "cases");
    if (json_array_size(cases) == 0)
        return;
    print_memory(terminal, run);
    if (takt_json_member_is(run, "kind", "soak"))
        print_soak(terminal, run, json_array_get(cases, 0));
    print_missing_sensors(terminal, cases);
}

static void print_errors_of(bench_terminal *terminal, const json_t *one) {
    const json_t *errors = json_object_get(one, "errors");
    for (size_t i = 0; i < json_array_size(errors); i++) {
        const json_t *entry = json_array_get(errors, i);
        bench_shown line = {""};
        bench_append(&line, "%s x in %s: %s", bench_show_member(entry, "count").text,
                     bench_show_name(one, "name").text,
                     bench_show(json_object_get(entry, "message"), MAX_MESSAGE_WIDTH).text);
        bench_print_labelled(terminal, "Error", line.text);
    }
}

void bench_print_errors(bench_terminal *terminal, const json_t *run) {
    const json_t *cases = json_object_get(run, "cases");
    print_errors_of(terminal, json_object_get(run, "warm_up"));
    for (size_t i = 0; i < json_array_size(cases); i++)
        print_errors_of(terminal, json_array_get(cases, i));
}

void bench_print_notes(bench_terminal *terminal, const json_t *owner) {
    const json_t *notes = json_object_get(owner, "notes");
    for (size_t i = 0; i < json_array_size(notes); i++)
        bench_print_labelled(terminal, "Note", bench_show(json_array_get(notes, i), SIZE_MAX).text);
}
