#include "bench/analysis/verdict.h"

#include <math.h>
#include <stdio.h>

#include "base/json.h"
#include "bench/analysis/limit.h"

/* What every run of a kind is held to. A good P99 can hide a freeze, so a user's limit on one
 * figure does not lift the check of another. */
static const struct {
    const char *kinds;
    const char *limit;
    const char *lifted_by; /* A user's limit on a figure that starts so. */
    bool is_required;      /* Otherwise a miss only warns. */
} advice[] = {
    {"sweep soak consistency", "requests.failed<=0", "requests.failed"},
    {"sweep soak", "gap.max<1s", "gap.max"},
    {"sweep soak", "ttft.max<5s", "ttft.max"},
    {"soak", "drift.low<1MiB/h", "drift."},
    {"soak", "slowdown.low<10%", "slowdown."},
    {"consistency", "agreement.text>=100%", "agreement.", true},
    {"consistency", "agreement.bits>=100%", "agreement.", true},
};

static const char *string_in(const json_t *object, const char *name) {
    const char *string = json_string_value(json_object_get(object, name));
    return string ? string : "";
}

static bool starts_with(const char *figure, const char *start) {
    return strncmp(figure, start, strlen(start)) == 0;
}

/* ---- One limit ---- */

typedef struct check {
    bench_limit limit;
    double worst;
    json_t *worst_case; /* Its name, borrowed. NULL for a figure of the whole run. */
    bool is_too_few;
    bool is_met;
    bool is_missed;
    json_t *missed_cases;
} check;

static double value_to_check(const bench_limit *limit, const json_t *figures) {
    const double value = bench_figure_value(figures, limit->figure);
    const double failed = bench_figure_value(figures, "requests.failed");
    if (isnan(value) && failed == 0 && starts_with(limit->figure, "recovery."))
        return 0;
    /* A case has not met a limit by failing before there was anything to measure. */
    const bool all_failed = failed > 0 && failed == bench_figure_value(figures, "requests.count");
    return isnan(value) && all_failed ? (double)INFINITY : value;
}

static void hold(check *result, const json_t *figures, json_t *case_name) {
    const bench_limit *limit = &result->limit;
    const double value = value_to_check(limit, figures);
    if (isnan(value))
        return;
    const bool is_worse = limit->is_ceiling ? value > result->worst : value < result->worst;
    if (isnan(result->worst) || (!isinf(result->worst) && (is_worse || isinf(value)))) {
        result->worst = value;
        result->worst_case = case_name;
    }
    result->is_too_few |= bench_figure_is_thin(figures, limit->figure);
    const bool is_met = bench_limit_is_met(limit, value);
    result->is_met |= is_met;
    result->is_missed |= !is_met;
    if (!is_met && case_name)
        json_array_append(result->missed_cases, case_name);
}

static check run_check(const json_t *run, const bench_limit *limit) {
    check result = {.limit = *limit, .worst = NAN, .missed_cases = json_array()};
    hold(&result, json_object_get(run, "figures"), NULL);
    if (!isnan(result.worst))
        return result;

    const json_t *cases = json_object_get(run, "cases");
    const bool needs_promise = starts_with(limit->figure, "agreement.");
    for (size_t i = 0; i < json_array_size(cases); i++) {
        const json_t *spec = json_array_get(cases, i);
        if (!needs_promise || json_is_true(json_object_get(spec, "promised")))
            hold(&result, json_object_get(spec, "figures"), json_object_get(spec, "name"));
    }
    return result;
}

static json_t *check_json(const char *text, const check *result, bool is_required) {
    const char *outcome = result->is_met ? "met" : "unmeasured";
    return json_pack("{ss ss sb ss so sO? sb so}", "limit", text, "figure", result->limit.figure,
                     "required", is_required, "outcome", result->is_missed ? "missed" : outcome,
                     "worst", bench_json_figure(result->worst), "worst_case", result->worst_case,
                     "too_few", result->is_too_few, "missed_cases", result->missed_cases);
}

/* ---- All of them ---- */

static bool has_check_on(const json_t *checks, size_t count, const char *start) {
    for (size_t i = 0; i < count; i++)
        if (starts_with(string_in(json_array_get(checks, i), "figure"), start))
            return true;
    return false;
}

static takt_status add_checks(json_t *checks, const json_t *run, const json_t *limits,
                              takt_error *error) {
    bench_limit limit;
    for (size_t i = 0; i < json_array_size(limits); i++) {
        const char *text = string_in(json_array_get(limits, i), "text");
        TAKT_TRY(bench_limit_parse(&limit, text, error));
        const check result = run_check(run, &limit);
        json_array_append_new(checks, check_json(text, &result, true));
    }
    for (size_t i = 0; i < TAKT_COUNT(advice); i++) {
        TAKT_TRY(bench_limit_parse(&limit, advice[i].limit, error));
        if (!strstr(advice[i].kinds, string_in(run, "kind")) ||
            has_check_on(checks, json_array_size(limits), advice[i].lifted_by))
            continue;
        const check result = run_check(run, &limit);
        const bool is_required = advice[i].is_required && !isnan(result.worst);
        json_array_append_new(checks, check_json(advice[i].limit, &result, is_required));
    }
    return TAKT_OK;
}

static const json_t *find_check(const json_t *checks, bool is_required, const char *outcome) {
    for (size_t i = 0; i < json_array_size(checks); i++) {
        const json_t *found = json_array_get(checks, i);
        if (json_is_true(json_object_get(found, "required")) == is_required &&
            takt_json_member_is(found, "outcome", outcome))
            return found;
    }
    return NULL;
}

static bool rests_on_too_few(const json_t *checks) {
    for (size_t i = 0; i < json_array_size(checks); i++) {
        const json_t *found = json_array_get(checks, i);
        if (json_is_true(json_object_get(found, "required")) &&
            json_is_true(json_object_get(found, "too_few")))
            return true;
    }
    return false;
}

static double sum_over_cases(const json_t *run, const char *figure) {
    const json_t *cases = json_object_get(run, "cases");
    double sum = 0;
    for (size_t i = 0; i < json_array_size(cases); i++)
        sum += bench_figure_value(json_object_get(json_array_get(cases, i), "figures"), figure);
    return sum;
}

static const char *commonest_error(const json_t *run) {
    const json_t *first_case = json_array_get(json_object_get(run, "cases"), 0);
    return string_in(json_array_get(json_object_get(first_case, "errors"), 0), "message");
}

static json_t *describe_miss(const char *opening, const json_t *missed) {
    const char *figure = string_in(missed, "figure");
    const bench_unit unit = bench_figure_unit(figure);
    const double worst = bench_figure_of_json(json_object_get(missed, "worst"));
    const char *worst_case = string_in(missed, "worst_case");
    return json_sprintf("%s: %s %s%s%s%s, against %s.", opening, figure, isinf(worst) ? "" : "is ",
                        isinf(worst) ? "falls on failed requests"
                                     : bench_format_figure(worst, unit).text,
                        *worst_case ? " in " : "", worst_case, string_in(missed, "limit"));
}

static json_t *verdict_of(const char *outcome, json_t *text) {
    return json_pack("{ss so}", "outcome", outcome, "text", text);
}

static json_t *conclude(const json_t *run, const json_t *checks) {
    const double count = sum_over_cases(run, "requests.count");
    const bool is_consistency = takt_json_member_is(run, "kind", "consistency");
    const json_t *missed = find_check(checks, true, "missed");
    const json_t *unmeasured = find_check(checks, true, "unmeasured");
    const json_t *doubtful = find_check(checks, false, "missed");
    if (count == 0)
        return verdict_of("fail", json_string("No verdict: no request was measured to its end."));
    if (count == sum_over_cases(run, "requests.failed"))
        return verdict_of("fail",
                          json_sprintf("Does not hold up: all %.0f requests failed, as in: %s",
                                       count, commonest_error(run)));
    if (missed)
        return verdict_of(
            "fail", describe_miss(is_consistency ? "Not consistent" : "Does not hold up", missed));
    if (unmeasured)
        return verdict_of("fail", json_sprintf("Not shown to hold up: %s was not measured.",
                                               string_in(unmeasured, "figure")));
    if (doubtful)
        return verdict_of("warn", describe_miss("In doubt", doubtful));
    if (!takt_json_member_is(run, "status", "done"))
        return verdict_of("warn", json_string("Nothing was missed, but the run did not finish."));
    if (rests_on_too_few(checks))
        return verdict_of("warn", json_string("Meets the limits, but on too few samples to be "
                                              "sure. A longer run would settle it."));
    return verdict_of("pass", json_sprintf("%s: %.0f request%s met every limit that was measured.",
                                           is_consistency ? "Consistent" : "Holds up", count,
                                           count == 1 ? "" : "s"));
}

takt_status bench_put_verdict(json_t *run, const json_t *limits, takt_error *error) {
    json_t *checks = json_array();
    const takt_status status = add_checks(checks, run, limits, error);
    json_t *verdict = conclude(run, checks);
    json_object_set_new(verdict, "checks", checks);
    json_object_set_new(run, "verdict", verdict);
    return status;
}
