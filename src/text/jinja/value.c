/* What values are, and how they compare. */
#include "text/jinja/value.h"

#include <math.h>

#include "text/jinja/state.h"

static const char *const kind_texts[] = {
    [JINJA_UNDEFINED] = "an undefined value",
    [JINJA_NONE] = "none",
    [JINJA_BOOLEAN] = "a boolean",
    [JINJA_INTEGER] = "an integer",
    [JINJA_FLOAT] = "a float",
    [JINJA_STRING] = "a string",
    [JINJA_LIST] = "a list",
    [JINJA_TUPLE] = "a tuple",
    [JINJA_RANGE] = "a range",
    [JINJA_VIEW] = "a view of a dict",
    [JINJA_GENERATOR] = "a generator",
    [JINJA_DICT] = "a dict",
    [JINJA_NAMESPACE] = "a namespace",
    [JINJA_LOOP] = "a loop",
    [JINJA_MACRO] = "a macro",
    [JINJA_FUNCTION] = "a function",
    [JINJA_METHOD] = "a method",
};

const char *jinja_kind_text(jinja_value value) {
    return kind_texts[value.kind];
}

void jinja_fail_kind(jinja *j, jinja_value value, const char *wanted) {
    if (value.kind == JINJA_UNDEFINED && value.text.size > 0)
        jinja_fail(j, "'%.*s' is undefined", JINJA_SHOW(value.text));
    jinja_fail(j, "expected %s, found %s", wanted, jinja_kind_text(value));
}

jinja_value jinja_float(jinja *j, double real) {
    if (!isfinite(real))
        jinja_fail(j, "a float overflows");
    return (jinja_value){.kind = JINJA_FLOAT, .real = real};
}

int64_t jinja_as_integer(jinja *j, jinja_value value) {
    if (!jinja_is_whole(value))
        jinja_fail_kind(j, value, "an integer");
    return value.integer;
}

double jinja_as_real(jinja *j, jinja_value value) {
    if (value.kind == JINJA_FLOAT)
        return value.real;
    if (!jinja_is_whole(value))
        jinja_fail_kind(j, value, "a number");
    /* Python compares and divides such integers exactly, and a double would round them. */
    const int64_t largest_exact = INT64_C(1) << 53;
    if (value.integer > largest_exact || value.integer < -largest_exact)
        jinja_unsupported(j, "using an integer beyond 2**53 as a float");
    return (double)value.integer;
}

jinja_text jinja_as_text(jinja *j, jinja_value value) {
    if (value.kind != JINJA_STRING)
        jinja_fail_kind(j, value, "a string");
    if (value.markup)
        jinja_unsupported(j, "this use of a string marked safe");
    return value.text;
}

bool jinja_truth(jinja_value value) {
    switch (value.kind) {
    case JINJA_UNDEFINED:
    case JINJA_NONE:
        return false;
    case JINJA_BOOLEAN:
    case JINJA_INTEGER:
        return value.integer != 0;
    case JINJA_FLOAT:
        return value.real != 0;
    case JINJA_STRING:
        return value.text.size > 0;
    case JINJA_LIST:
    case JINJA_TUPLE:
    case JINJA_RANGE:
    case JINJA_VIEW:
    case JINJA_DICT:
        return value.items.count > 0;
    default:
        return true;
    }
}

/* The index of the first items that differ, or else the length of the shorter. */
static size_t common_prefix(jinja *j, jinja_items a, jinja_items b) {
    jinja_descend(j);
    const size_t count = takt_min(a.count, b.count);
    size_t i = 0;
    while (i < count && jinja_equal(j, jinja_at(a, i), jinja_at(b, i)))
        i++;
    jinja_ascend(j);
    return i;
}

static bool dicts_equal(jinja *j, jinja_value a, jinja_value b) {
    jinja_descend(j);
    bool equal = a.items.count == b.items.count;
    for (size_t i = 0; equal && i < a.items.count; i += 2) {
        const jinja_value *other = jinja_member(j, b, jinja_at(a.items, i));
        equal = other && jinja_equal(j, jinja_at(a.items, i + 1), *other);
    }
    jinja_ascend(j);
    return equal;
}

bool jinja_equal(jinja *j, jinja_value a, jinja_value b) {
    if (a.kind == JINJA_STRING && b.kind == JINJA_STRING)
        return jinja_text_equal(j, a.text, b.text);
    jinja_spend(j, 1);
    if (jinja_is_number(a) && jinja_is_number(b))
        return jinja_order(j, a, b) == 0;
    if (a.kind != b.kind)
        return false;
    switch (a.kind) {
    case JINJA_UNDEFINED:
    case JINJA_NONE:
        return true;
    case JINJA_LIST:
    case JINJA_TUPLE:
    case JINJA_RANGE:
        return a.items.count == b.items.count &&
               common_prefix(j, a.items, b.items) == a.items.count;
    case JINJA_DICT:
        return dicts_equal(j, a, b);
    case JINJA_NAMESPACE:
        return a.members == b.members;
    default:
        jinja_fail(j, "comparing %s is not supported", jinja_kind_text(a));
    }
}

static int order_integers(int64_t a, int64_t b) {
    return (a > b) - (a < b);
}

/* The order of UTF-8 bytes is the order of code points. */
static int order_texts(jinja *j, takt_text a, takt_text b) {
    const size_t size = takt_min(a.size, b.size);
    jinja_spend_bytes(j, size);
    const int order = memcmp(a.bytes, b.bytes, size);
    return order != 0 ? order : order_integers((int64_t)a.size, (int64_t)b.size);
}

static int order_items(jinja *j, jinja_items a, jinja_items b) {
    const size_t same = common_prefix(j, a, b);
    if (same == a.count || same == b.count)
        return order_integers(a.count, b.count);
    jinja_descend(j);
    const int order = jinja_order(j, jinja_at(a, same), jinja_at(b, same));
    jinja_ascend(j);
    return order;
}

int jinja_order(jinja *j, jinja_value a, jinja_value b) {
    if (jinja_is_whole(a) && jinja_is_whole(b))
        return order_integers(a.integer, b.integer);
    if (jinja_is_number(a) && jinja_is_number(b)) {
        const double x = jinja_as_real(j, a);
        const double y = jinja_as_real(j, b);
        return (x > y) - (x < y);
    }
    if (a.kind == b.kind && a.kind == JINJA_STRING)
        return order_texts(j, jinja_view(a.text), jinja_view(b.text));
    if (a.kind == b.kind && jinja_is_array(a))
        return order_items(j, a.items, b.items);
    jinja_fail(j, "cannot order %s and %s", jinja_kind_text(a), jinja_kind_text(b));
}
