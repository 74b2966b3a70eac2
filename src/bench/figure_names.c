#include "bench/figure_names.h"

#include <math.h>
#include <stdio.h>

static const char *const unit_names[] = {
    [BENCH_NUMBER] = "",
    [BENCH_MS] = "ms",
    [BENCH_SHARE] = "share",
    [BENCH_MIB] = "MiB",
    [BENCH_MIB_PER_HOUR] = "MiB/h",
    [BENCH_TOKENS_PER_SECOND] = "tokens/s",
    [BENCH_PER_SECOND] = "/s",
    [BENCH_WATTS] = "W",
    [BENCH_CELSIUS] = "°C",
    [BENCH_MEGAHERTZ] = "MHz",
};

#define DISTRIBUTIONS                                                                              \
    "load queue prefill ttft token gap jitter total recovery neighbour idle control"

/* Any of the groups with any of the members is a name. Both are lists of words. */
static const struct {
    const char *groups;
    const char *members;
    bench_unit unit;
} names[] = {
    {DISTRIBUTIONS, "p50 p95 p99 max", BENCH_MS},
    {DISTRIBUTIONS, "spread count failed", BENCH_NUMBER},
    {"requests", "count failed refused", BENCH_NUMBER},
    {"requests", "error_rate", BENCH_SHARE},
    {"requests", "per_second", BENCH_PER_SECOND},
    {"tokens", "input output", BENCH_NUMBER},
    {"throughput", "window_peak end_to_end sustained single_stream aggregate",
     BENCH_TOKENS_PER_SECOND},
    {"steps", "streams tokens", BENCH_NUMBER},
    {"steps", "per_second", BENCH_PER_SECOND},
    {"drafts", "count", BENCH_NUMBER},
    {"drafts", "accepted", BENCH_SHARE},
    {"cache", "tokens requests", BENCH_SHARE},
    {"quality", "count", BENCH_NUMBER},
    {"quality", "score", BENCH_SHARE},
    {"memory", "start end max peak", BENCH_MIB},
    {"drift", "slope low high", BENCH_MIB_PER_HOUR},
    {"slowdown control_slowdown", "change low high", BENCH_SHARE},
    {"power", "mean min max", BENCH_WATTS},
    {"temperature", "mean min max", BENCH_CELSIUS},
    {"clock", "mean min max", BENCH_MEGAHERTZ},
    {"agreement", "text bits", BENCH_SHARE},
    {"agreement", "logprob", BENCH_NUMBER},
};

const char *bench_unit_name(bench_unit unit) {
    return unit_names[unit];
}

static takt_text group_of(const char *name) {
    return (takt_text){name, strcspn(name, ".")};
}

static const char *member_of(const char *name) {
    const char *dot = strchr(name, '.');
    return dot ? dot + 1 : "";
}

static bool has_word(const char *list, takt_text word) {
    while (*list) {
        const takt_text next = {list, strcspn(list, " ")};
        if (takt_text_equal(next, word))
            return true;
        list += next.size + strspn(list + next.size, " ");
    }
    return false;
}

static const bench_unit *find_unit(const char *name) {
    for (size_t i = 0; i < TAKT_COUNT(names); i++)
        if (has_word(names[i].groups, group_of(name)) &&
            has_word(names[i].members, takt_text_of(member_of(name))))
            return &names[i].unit;
    return NULL;
}

bool bench_is_figure(const char *name) {
    return find_unit(name) != NULL;
}

bench_unit bench_figure_unit(const char *name) {
    const bench_unit *unit = find_unit(name);
    return unit ? *unit : BENCH_NUMBER;
}

static const json_t *find_group(const json_t *figures, const char *name) {
    return json_object_getn(figures, name, group_of(name).size);
}

double bench_figure_value(const json_t *figures, const char *name) {
    return bench_figure_of_json(json_object_get(find_group(figures, name), member_of(name)));
}

bool bench_figure_is_thin(const json_t *figures, const char *name) {
    const json_t *thin = json_object_get(find_group(figures, name), "too_few");
    for (size_t i = 0; i < json_array_size(thin); i++)
        if (strcmp(json_string_value(json_array_get(thin, i)), member_of(name)) == 0)
            return true;
    return false;
}

json_t *bench_json_figure(double value) {
    if (isnan(value))
        return json_null();
    return isinf(value) ? json_string("failed") : json_real(value);
}

double bench_figure_of_json(const json_t *figure) {
    if (json_is_string(figure))
        return (double)INFINITY;
    return json_is_number(figure) ? json_number_value(figure) : (double)NAN;
}

static int decimals_for(double value, bench_unit unit) {
    const double size = fabs(value);
    const bool is_count = unit == BENCH_NUMBER && value == trunc(value);
    if (unit == BENCH_MIB)
        return 1;
    if (size >= 99.95 || size == 0 || is_count)
        return 0;
    return size >= 9.995 || unit == BENCH_SHARE ? 1 : 2;
}

bench_label bench_format_number(double value, bench_unit unit) {
    bench_label label;
    const double shown = unit == BENCH_SHARE ? 100 * value : value;
    const bool is_tiny = unit == BENCH_NUMBER && value != 0 && fabs(value) < 0.01;
    if (!isfinite(value))
        snprintf(label.text, sizeof label.text, "%s", isnan(value) ? "n/a" : "failed");
    else if (is_tiny || fabs(shown) >= 1e15)
        snprintf(label.text, sizeof label.text, "%.1e", shown);
    else
        snprintf(label.text, sizeof label.text, "%.*f%s", decimals_for(shown, unit), shown,
                 unit == BENCH_SHARE ? "%" : "");
    return label;
}

bench_label bench_format_figure(double value, bench_unit unit) {
    const bool in_seconds = unit == BENCH_MS && fabs(value) >= 1000;
    bench_label label = bench_format_number(in_seconds ? value / 1000 : value, unit);
    if (!isfinite(value) || unit == BENCH_NUMBER || unit == BENCH_SHARE)
        return label;
    const size_t size = strlen(label.text);
    snprintf(label.text + size, sizeof label.text - size, "%s%s",
             unit == BENCH_PER_SECOND ? "" : " ", in_seconds ? "s" : unit_names[unit]);
    return label;
}
