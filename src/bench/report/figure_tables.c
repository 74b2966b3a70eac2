#include "bench/report/figure_tables.h"

#include <math.h>

#include "bench/figure_names.h"

/* With more cases than this, every part of every latency would fill several screens. */
enum { MAX_DETAILED_CASES = 3 };

typedef struct column {
    const char *upper; /* The heading's two lines. */
    const char *lower;
    const char *figure;
    bool starts_part; /* The place to break a table that is too wide. */
} column;

typedef struct distribution {
    const char *name;
    const char *group;
} distribution;

/* Lists of columns end with an empty one. */
static const column first_token_columns[] = {
    {"", "count", "ttft.count", false},
    {"", "P50", "ttft.p50", false},
    {"", "P95", "ttft.p95", false},
    {"", "P99", "ttft.p99", false},
    {"", "max", "ttft.max", false},
    {"", "P99/P50", "ttft.spread", false},
    {"queue", "P50", "queue.p50", true},
    {"prefill", "P50", "prefill.p50", false},
    {0},
};

static const column token_columns[] = {
    {"", "count", "token.count", false},
    {"", "P50", "token.p50", false},
    {"", "P95", "token.p95", false},
    {"", "P99", "token.p99", false},
    {"", "max", "token.max", false},
    {"", "P99/P50", "token.spread", false},
    {"jitter", "P99", "jitter.p99", true},
    {"longest", "gap", "gap.max", false},
    {0},
};

static const column throughput_columns[] = {
    {"window", "peak", "throughput.window_peak", false},
    {"end to", "end", "throughput.end_to_end", false},
    {"", "sustained", "throughput.sustained", false},
    {"single", "stream", "throughput.single_stream", false},
    {"", "aggregate", "throughput.aggregate", false},
    {"=", "streams", "steps.streams", true},
    {"x tokens", "a step", "steps.tokens", false},
    {"x steps", "a second", "steps.per_second", false},
    {"drafts", "accepted", "drafts.accepted", false},
    {0},
};

static const column request_columns[] = {
    {"", "count", "requests.count", false},
    {"", "failed", "requests.failed", false},
    {"", "refused", "requests.refused", false},
    {"answered", "a second", "requests.per_second", false},
    {"tokens", "in", "tokens.input", false},
    {"tokens", "out", "tokens.output", false},
    {"cache", "hits", "cache.tokens", true},
    {"", "quality", "quality.score", false},
    {"recovery", "max ms", "recovery.max", false},
    {0},
};

static const column machine_columns[] = {
    {"", "ticks", "neighbour.count", false},
    {"", "P50", "neighbour.p50", false},
    {"", "P99", "neighbour.p99", false},
    {"", "max", "neighbour.max", false},
    {"memory", "max MiB", "memory.max", true},
    {"power", "mean W", "power.mean", false},
    {"temp.", "max °C", "temperature.max", false},
    {"clock", "min MHz", "clock.min", false},
    {0},
};

static const column agreement_columns[] = {
    {"", "requests", "requests.count", false},
    {"", "failed", "requests.failed", false},
    {"same", "text", "agreement.text", false},
    {"same", "bits", "agreement.bits", false},
    {"largest logprob", "difference", "agreement.logprob", false},
    {0},
};

static const column statistics[] = {
    {"", "count", "count", false},
    {"", "P50", "p50", false},
    {"", "P95", "p95", false},
    {"", "P99", "p99", false},
    {"", "max", "max", false},
    {"", "P99/P50", "spread", false},
    {0},
};

static const distribution latency_parts[] = {
    {"  queue", "queue"},
    {"  prefill", "prefill"},
    {"  first token (ttft)", "ttft"},
    {"  per token (token)", "token"},
    {"  jitter", "jitter"},
    {"  gap", "gap"},
    {"  whole request (total)", "total"},
    {"  recovery", "recovery"},
};

static const json_t *figures_of(const json_t *owner) {
    return json_object_get(owner, "figures");
}

static bool has_group(const json_t *owner, const char *group) {
    return json_is_object(json_object_get(figures_of(owner), group));
}

static void add_figure(bench_terminal *terminal, const json_t *owner, const char *name) {
    const double value = bench_figure_value(figures_of(owner), name);
    bench_add_marked(terminal, bench_format_number(value, bench_figure_unit(name)).text,
                     isfinite(value) && bench_figure_is_thin(figures_of(owner), name));
}

/* `name` is a figure's name, or its last part. The figure is taken from `group` instead. */
static void add_from_group(bench_terminal *terminal, const json_t *owner, const char *group,
                           const char *name) {
    const char *dot = strchr(name, '.');
    bench_label moved;
    snprintf(moved.text, sizeof moved.text, "%s.%s", group, dot ? dot + 1 : name);
    add_figure(terminal, owner, moved.text);
}

static void add_distribution(bench_terminal *terminal, const json_t *owner, distribution part) {
    if (!has_group(owner, part.group))
        return;
    bench_add_row(terminal, part.name);
    for (const column *statistic = statistics; statistic->figure; statistic++)
        add_from_group(terminal, owner, part.group, statistic->figure);
}

static void add_statistics_heading(bench_terminal *terminal, const char *title) {
    bench_add_row(terminal, title);
    for (const column *statistic = statistics; statistic->figure; statistic++)
        bench_add_number(terminal, statistic->lower);
}

static bool any_case_has(const json_t *run, const char *figure) {
    const json_t *cases = json_object_get(run, "cases");
    for (size_t i = 0; i < json_array_size(cases); i++)
        if (!isnan(bench_figure_value(figures_of(json_array_get(cases, i)), figure)))
            return true;
    return false;
}

enum { MAX_COLUMNS = 9 };

/* The columns in which some case has a figure. */
typedef struct selection {
    const column *columns[MAX_COLUMNS];
    size_t count;
    size_t break_column;
} selection;

static selection select_columns(const json_t *run, const column *columns) {
    selection chosen = {0};
    for (const column *next = columns; next->figure && chosen.count < MAX_COLUMNS; next++) {
        if (next->starts_part)
            chosen.break_column = 1 + chosen.count;
        /* The five rates keep their places, so that none is taken for another. */
        const bool is_rate = columns == throughput_columns && chosen.break_column == 0;
        if (any_case_has(run, is_rate ? "throughput.aggregate" : next->figure))
            chosen.columns[chosen.count++] = next;
    }
    return chosen;
}

static void add_headings(bench_terminal *terminal, const char *title, const char *subtitle,
                         const selection *chosen) {
    bench_add_row(terminal, title);
    for (size_t i = 0; i < chosen->count; i++)
        bench_add_number(terminal, chosen->columns[i]->upper);
    bench_add_row(terminal, subtitle);
    for (size_t i = 0; i < chosen->count; i++)
        bench_add_number(terminal, chosen->columns[i]->lower);
}

static void add_case(bench_terminal *terminal, const json_t *one, const selection *chosen) {
    bench_shown name = {"  "};
    bench_append(&name, "%s", bench_show_name(one, "name").text);
    bench_add_row(terminal, name.text);
    for (size_t i = 0; i < chosen->count; i++)
        add_figure(terminal, one, chosen->columns[i]->figure);
}

/* A row for each case. `baseline` is a distribution of the run's own, to read the first part's
 * figures against, or NULL. */
static void print_cases(bench_terminal *terminal, const json_t *run, const char *title,
                        const char *subtitle, const column *columns, const distribution *baseline) {
    const selection chosen = select_columns(run, columns);
    if (chosen.count == 0)
        return;
    const json_t *cases = json_object_get(run, "cases");
    add_headings(terminal, title, subtitle, &chosen);
    for (size_t i = 0; i < json_array_size(cases); i++)
        add_case(terminal, json_array_get(cases, i), &chosen);
    if (baseline && has_group(run, baseline->group) && chosen.break_column > 1) {
        bench_add_row(terminal, baseline->name);
        for (size_t i = 0; i + 1 < chosen.break_column; i++)
            add_from_group(terminal, run, baseline->group, chosen.columns[i]->figure);
    }
    bench_end_table(terminal, chosen.break_column);
}

static const distribution control_loop = {"  (control loop, no model)", "control"};
static const distribution idle_loop = {"  (idle, no model)", "idle"};

static void print_every_part(bench_terminal *terminal, const json_t *run) {
    const json_t *cases = json_object_get(run, "cases");
    if (!any_case_has(run, "total.count"))
        return;
    add_statistics_heading(terminal, "Latency, ms");
    for (size_t i = 0; i < json_array_size(cases); i++) {
        const json_t *one = json_array_get(cases, i);
        bench_add_row(terminal, bench_show_name(one, "name").text);
        for (size_t part = 0; part < TAKT_COUNT(latency_parts); part++)
            add_distribution(terminal, one, latency_parts[part]);
    }
    add_distribution(terminal, run, (distribution){"control loop, no model", "control"});
    bench_end_table(terminal, 0);
}

static void print_start(bench_terminal *terminal, const json_t *run) {
    const json_t *warm_up = json_object_get(run, "warm_up");
    if (!has_group(run, "load") && !has_group(warm_up, "ttft"))
        return;
    add_statistics_heading(terminal, "Starting up, ms");
    add_distribution(terminal, run, (distribution){"  cold load", "load"});
    add_distribution(terminal, warm_up, (distribution){"  warm-up, first token", "ttft"});
    add_distribution(terminal, warm_up, (distribution){"  warm-up, per token", "token"});
    bench_end_table(terminal, 0);
}

void bench_print_speed(bench_terminal *terminal, const json_t *run) {
    print_start(terminal, run);
    if (json_array_size(json_object_get(run, "cases")) <= MAX_DETAILED_CASES) {
        print_every_part(terminal, run);
    } else {
        print_cases(terminal, run, "", "First token (ttft), ms", first_token_columns, NULL);
        print_cases(terminal, run, "", "Per token (token), ms", token_columns, &control_loop);
    }
    if (!json_object_get(json_object_get(run, "target"), "task"))
        print_cases(terminal, run, "", "Throughput, tokens/s", throughput_columns, NULL);
    print_cases(terminal, run, "", "Requests", request_columns, NULL);
    if (any_case_has(run, "neighbour.count"))
        print_cases(terminal, run, "Neighbour: lateness of", "a 1 ms polling loop, ms",
                    machine_columns, &idle_loop);
    else
        print_cases(terminal, run, "", "Machine", machine_columns, NULL);
}

void bench_print_agreement(bench_terminal *terminal, const json_t *run) {
    const selection chosen = select_columns(run, agreement_columns);
    if (chosen.count == 0)
        return;
    const json_t *cases = json_object_get(run, "cases");
    add_headings(terminal, "", "Agreement with the first", &chosen);
    bench_add_text(terminal, "must agree");
    for (size_t i = 0; i < json_array_size(cases); i++) {
        const json_t *one = json_array_get(cases, i);
        add_case(terminal, one, &chosen);
        if (i > 0)
            bench_add_text(terminal, json_is_true(json_object_get(one, "promised")) ? "yes" : "no");
    }
    bench_end_table(terminal, 0);
}
