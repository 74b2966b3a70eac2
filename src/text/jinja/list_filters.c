/* Filters that work through their subject's items. */
#include "text/jinja/builtin.h"
#include "text/jinja/number.h"
#include "text/jinja/operators.h"
#include "text/jinja/print.h"

static jinja_items subject_items(const jinja_call *call) {
    return jinja_iterate(call->j, call->subject);
}

/* `fallback` replaces an item that is not there, unless it is none. */
static jinja_value item_or(jinja *j, jinja_value subject, jinja_value key, jinja_value fallback) {
    const jinja_value item = jinja_item(j, subject, key);
    return item.kind == JINJA_UNDEFINED && fallback.kind != JINJA_NONE ? fallback : item;
}

/* Follows a path such as "function.name", "pair.0" or 0. The path none leads to the item itself. */
static jinja_value follow_path(jinja *j, jinja_value item, jinja_value path, jinja_value fallback) {
    if (path.kind == JINJA_NONE)
        return item;
    if (path.kind != JINJA_STRING)
        return item_or(j, item, path, fallback);
    jinja_spend(j, path.text.size);
    size_t start = 0;
    for (size_t end = 0; end <= path.text.size; end++) {
        if (end < path.text.size && jinja_byte_at(path.text, end) != '.')
            continue;
        const jinja_text part = jinja_part(path.text, start, end);
        const bool is_index = part.size > 0 && jinja_skip_digits(part, 0) == part.size;
        const jinja_value key = is_index ? jinja_parse_number(j, part) : jinja_string(part);
        item = item_or(j, item, key, fallback);
        start = end + 1;
    }
    return item;
}

/* The items, or the part of each that the call's "attribute" names. */
static jinja_items attributes_of(const jinja_call *call, jinja_items items) {
    const jinja_value path = jinja_argument(call, "attribute");
    if (path.kind == JINJA_NONE)
        return items;
    jinja_items attributes = {0};
    for (size_t i = 0; i < items.count; i++)
        jinja_push(call->j, &attributes,
                   follow_path(call->j, jinja_at(items, i), path, jinja_none()));
    return attributes;
}

/* ---- Whole lists ---- */

static jinja_value filter_length(const jinja_call *call) {
    return jinja_integer((int64_t)jinja_length(call->j, call->subject));
}

static jinja_value filter_list(const jinja_call *call) {
    return jinja_collection(JINJA_LIST, subject_items(call));
}

static jinja_value filter_first(const jinja_call *call) {
    if (call->subject.kind == JINJA_STRING)
        return jinja_item(call->j, call->subject, jinja_integer(0));
    return jinja_item(call->j, filter_list(call), jinja_integer(0));
}

static jinja_value filter_last(const jinja_call *call) {
    if (call->subject.kind == JINJA_GENERATOR)
        jinja_fail_kind(call->j, call->subject, "a sequence");
    if (call->subject.kind == JINJA_STRING)
        return jinja_item(call->j, call->subject, jinja_integer(-1));
    return jinja_item(call->j, filter_list(call), jinja_integer(-1));
}

static jinja_value filter_reverse(const jinja_call *call) {
    const jinja_items reversed = jinja_reversed(subject_items(call));
    if (call->subject.kind == JINJA_STRING) {
        jinja_value string = call->subject;
        string.text = jinja_join(call->j, reversed, (jinja_text){0});
        return string;
    }
    if (call->subject.kind == JINJA_GENERATOR)
        return jinja_collection(JINJA_LIST, reversed);
    jinja_value generator = jinja_empty(JINJA_GENERATOR);
    jinja_push_all(call->j, &generator.items, reversed);
    return generator;
}

static jinja_value filter_items(const jinja_call *call) {
    if (call->subject.kind == JINJA_UNDEFINED)
        return jinja_empty(JINJA_GENERATOR);
    return jinja_collection(JINJA_GENERATOR, jinja_pairs(call->j, call->subject));
}

static jinja_value filter_join(const jinja_call *call) {
    const jinja_value separator = jinja_argument_or(call, "d", jinja_empty(JINJA_STRING));
    const jinja_items items = attributes_of(call, subject_items(call));
    return jinja_string(jinja_join(call->j, items, jinja_print(call->j, separator)));
}

static jinja_value filter_sum(const jinja_call *call) {
    const jinja_items items = attributes_of(call, subject_items(call));
    jinja_spend(call->j, items.count);
    jinja_value sum = jinja_argument_or(call, "start", jinja_integer(0));
    for (size_t i = 0; i < items.count; i++)
        sum = jinja_calculate(call->j, JINJA_ADD, sum, jinja_at(items, i));
    return sum;
}

/* ---- Ordering ---- */

static jinja_items ignoring_case(const jinja_call *call, jinja_items keys) {
    if (jinja_flag(call, "case_sensitive"))
        return keys;
    jinja_items lowered = {0};
    for (size_t i = 0; i < keys.count; i++) {
        jinja_value key = jinja_at(keys, i);
        if (key.kind == JINJA_STRING)
            key.text = jinja_change_case(call->j, key.text, JINJA_LOWER);
        jinja_push(call->j, &lowered, key);
    }
    return lowered;
}

static jinja_value sort_by(const jinja_call *call, jinja_items items, jinja_items keys) {
    const bool descending = jinja_flag(call, "reverse");
    keys = ignoring_case(call, keys);
    return jinja_collection(JINJA_LIST, jinja_sorted(call->j, items, keys, descending));
}

static jinja_value filter_sort(const jinja_call *call) {
    const jinja_value path = jinja_argument(call, "attribute");
    if (path.kind == JINJA_STRING && memchr(jinja_view(path.text).bytes, ',', path.text.size))
        jinja_unsupported(call->j, "sorting by several attributes");
    const jinja_items items = subject_items(call);
    return sort_by(call, items, attributes_of(call, items));
}

static jinja_value filter_dictsort(const jinja_call *call) {
    const jinja_value dict = call->subject;
    const jinja_items pairs = jinja_pairs(call->j, dict);
    const jinja_value by = jinja_argument(call, "by");
    if (by.kind == JINJA_NONE || jinja_text_is(jinja_as_text(call->j, by), "key"))
        return sort_by(call, pairs, jinja_keys(dict));
    if (!jinja_text_is(by.text, "value"))
        jinja_fail(call->j, "dictsort sorts by 'key' or by 'value'");
    return sort_by(call, pairs, jinja_values(dict));
}

static jinja_value filter_extreme(const jinja_call *call) {
    const jinja_operator beats = (jinja_operator)call->builtin->variant;
    const jinja_items items = subject_items(call);
    if (items.count == 0)
        return jinja_empty(JINJA_UNDEFINED);
    const jinja_items keys = ignoring_case(call, attributes_of(call, items));
    jinja_spend(call->j, items.count);
    size_t best = 0;
    for (size_t i = 1; i < items.count; i++) {
        if (jinja_compare(call->j, beats, jinja_at(keys, i), jinja_at(keys, best)))
            best = i;
    }
    return jinja_at(items, best);
}

static jinja_value filter_unique(const jinja_call *call) {
    const jinja_items items = subject_items(call);
    const jinja_items keys = ignoring_case(call, attributes_of(call, items));
    jinja_value unique = jinja_empty(JINJA_GENERATOR);
    for (size_t i = 0; i < items.count; i++) {
        jinja_check_key(call->j, jinja_at(keys, i));
        if (jinja_index_of(call->j, keys, jinja_at(keys, i)) == i)
            jinja_push(call->j, &unique.items, jinja_at(items, i));
    }
    return unique;
}

/* ---- Filters that apply a filter or a test ---- */

/* These take any false value as empty. Python runs them lazily and takt at once, which differs
 * only if an item changes in between. */
static jinja_items unchanging_items(const jinja_call *call) {
    const jinja_items items = jinja_truth(call->subject) ? subject_items(call) : (jinja_items){0};
    jinja_spend(call->j, items.count);
    for (size_t i = 0; i < items.count; i++) {
        if (jinja_at(items, i).kind == JINJA_NAMESPACE)
            jinja_fail(call->j, "%s over namespaces is not supported", call->builtin->name);
    }
    return items;
}

/* Applies the filter or test that the argument at `position` names, with the arguments after it. */
static jinja_value apply_named(const jinja_call *call, size_t position, jinja_value subject,
                               const jinja_builtin *(*find)(jinja *, jinja_text)) {
    const jinja_arguments all = call->arguments;
    const jinja_text name = jinja_as_text(call->j, all.slots[position].value);
    const size_t used = position + 1;
    const jinja_arguments rest = {all.slots + used, all.count - used, all.positional_count - used};
    return jinja_call_builtin(call->j, find(call->j, name), subject, rest);
}

static jinja_value map_item(const jinja_call *call, jinja_value item) {
    if (call->arguments.positional_count > 0)
        return apply_named(call, 0, item, jinja_find_filter);
    jinja *j = call->j;
    const jinja_value *path = jinja_find_argument(j, call->arguments, 0, takt_text_of("attribute"));
    const jinja_value *fallback =
        jinja_find_argument(j, call->arguments, 0, takt_text_of("default"));
    if (!path || call->arguments.count != (fallback ? 2 : 1))
        jinja_fail(j, "map takes a filter, or an attribute and its default");
    return follow_path(j, item, *path, fallback ? *fallback : jinja_none());
}

static jinja_value filter_map(const jinja_call *call) {
    const jinja_items items = unchanging_items(call);
    jinja_value mapped = jinja_empty(JINJA_GENERATOR);
    for (size_t i = 0; i < items.count; i++)
        jinja_push(call->j, &mapped.items, map_item(call, jinja_at(items, i)));
    return mapped;
}

/* The rows that test an attribute require its path, and the test's name comes after that. */
static jinja_value filter_select(const jinja_call *call) {
    const size_t test_position = call->builtin->required_count;
    const jinja_value path = test_position > 0 ? call->arguments.slots[0].value : jinja_none();
    const jinja_items items = unchanging_items(call);
    jinja_value selected = jinja_empty(JINJA_GENERATOR);
    for (size_t i = 0; i < items.count; i++) {
        jinja_value verdict = follow_path(call->j, jinja_at(items, i), path, jinja_none());
        if (call->arguments.positional_count > test_position)
            verdict = apply_named(call, test_position, verdict, jinja_find_test);
        if (jinja_truth(verdict) == call->builtin->variant)
            jinja_push(call->j, &selected.items, jinja_at(items, i));
    }
    return selected;
}

const jinja_builtin jinja_list_filters[] = {
    {"count", filter_length, ""},
    {"dictsort", filter_dictsort, "case_sensitive by reverse"},
    {"first", filter_first, ""},
    {"items", filter_items, ""},
    {"join", filter_join, "d attribute"},
    {"last", filter_last, ""},
    {"length", filter_length, ""},
    {"list", filter_list, ""},
    {"map", filter_map, "*"},
    {"max", filter_extreme, "case_sensitive attribute", 0, JINJA_GREATER},
    {"min", filter_extreme, "case_sensitive attribute", 0, JINJA_LESS},
    {"reject", filter_select, "*", 0, false},
    {"rejectattr", filter_select, "*", 1, false},
    {"reverse", filter_reverse, ""},
    {"select", filter_select, "*", 0, true},
    {"selectattr", filter_select, "*", 1, true},
    {"sort", filter_sort, "reverse case_sensitive attribute"},
    {"sum", filter_sum, "attribute start"},
    {"unique", filter_unique, "case_sensitive attribute"},
    {0},
};
