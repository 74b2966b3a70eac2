/* The functions that every template can call. */
#include "text/jinja/builtin.h"
#include "text/jinja/operators.h"
#include "text/jinja/print.h"

static jinja_value run_raise_exception(const jinja_call *call) {
    const jinja_text message = jinja_print(call->j, jinja_argument(call, "message"));
    jinja_fail(call->j, "the template refuses this chat: %.*s", JINJA_SHOW(message));
}

static jinja_value run_strftime_now(const jinja_call *call) {
    const jinja_text format = jinja_as_text(call->j, jinja_argument(call, "format"));
    return jinja_string(jinja_format_date(call->j, &call->j->date, format));
}

/* Small enough that the distance between any two fits in 32 bits. */
static int64_t range_bound(jinja *j, jinja_value bound) {
    const int64_t integer = jinja_as_integer(j, bound);
    if (integer > INT32_MAX / 2 || integer < -INT32_MAX / 2)
        jinja_unsupported(j, "a range with numbers beyond 2**30");
    return integer;
}

static jinja_value run_range(const jinja_call *call) {
    jinja *j = call->j;
    const int64_t first = range_bound(j, jinja_argument(call, "start"));
    const bool has_start = call->arguments.count > 1;
    const int64_t start = has_start ? first : 0;
    const int64_t stop = has_start ? range_bound(j, jinja_argument(call, "stop")) : first;
    const int64_t step = range_bound(j, jinja_argument_or(call, "step", jinja_integer(1)));
    if (step == 0)
        jinja_fail(j, "the step of a range is zero");
    const size_t count = jinja_count_steps(start, stop, step);
    if (count > TAKT_MAX_TEMPLATE_RANGE)
        jinja_fail_with(j, TAKT_ERR_LIMIT, "a range of %zu items is past the limit of %d", count,
                        TAKT_MAX_TEMPLATE_RANGE);
    const jinja_items items = {
        .first = (int32_t)start, .step = (int32_t)step, .count = (uint32_t)count};
    return jinja_collection(JINJA_RANGE, items);
}

static void add_pairs(jinja *j, jinja_value *dict, jinja_value source) {
    const bool is_mapping = source.kind == JINJA_DICT || source.kind == JINJA_UNDEFINED;
    const jinja_items pairs = is_mapping ? jinja_pairs(j, source) : jinja_iterate(j, source);
    for (size_t i = 0; i < pairs.count; i++) {
        const jinja_items pair = jinja_iterate(j, jinja_at(pairs, i));
        if (pair.count != 2)
            jinja_fail(j, "a dict can only be made from pairs");
        jinja_set_member(j, dict, jinja_at(pair, 0), jinja_at(pair, 1));
    }
}

static jinja_value run_dict(const jinja_call *call) {
    if (call->arguments.positional_count > 1)
        jinja_fail(call->j, "%s() takes one positional argument at most", call->builtin->name);
    jinja_value dict = jinja_empty(JINJA_DICT);
    if (call->arguments.positional_count == 1)
        add_pairs(call->j, &dict, call->arguments.slots[0].value);
    jinja_add_named_arguments(call, &dict);
    return dict;
}

static jinja_value run_namespace(const jinja_call *call) {
    jinja_value *members = jinja_alloc(call->j, sizeof *members);
    *members = run_dict(call);
    const jinja_items names = jinja_keys(*members);
    for (size_t i = 0; i < names.count; i++)
        jinja_check_attribute_name(call->j, jinja_as_text(call->j, jinja_at(names, i)));
    return (jinja_value){.kind = JINJA_NAMESPACE, .members = members};
}

static jinja_value run_unsupported(const jinja_call *call) {
    jinja_fail(call->j, "the function '%s' is not supported", call->builtin->name);
}

static const jinja_builtin functions[] = {
    {"dict", run_dict, "*"},
    {"namespace", run_namespace, "*"},
    {"raise_exception", run_raise_exception, "message", 1},
    {"range", run_range, "start stop step", 1},
    {"strftime_now", run_strftime_now, "format", 1},
    /* Jinja defines these, so a template that asks must be told that they exist. */
    {"cycler", run_unsupported, "*"},
    {"joiner", run_unsupported, "*"},
    {"lipsum", run_unsupported, "*"},
    {0},
};

jinja_value jinja_global_function(jinja *j, jinja_text name) {
    const jinja_builtin *function = jinja_find_builtin(j, functions, name);
    if (!function || (function->run == run_strftime_now && j->date.year == 0))
        return jinja_undefined(name);
    return (jinja_value){.kind = JINJA_FUNCTION, .function = function};
}
