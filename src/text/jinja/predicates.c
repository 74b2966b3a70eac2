/* What can follow "is". Jinja calls these tests. */
#include "text/jinja/builtin.h"
#include "text/jinja/operators.h"

#define KIND(name) (1 << JINJA_##name)

/* Python judges these by the methods that an object has, which gives some surprises. */
enum {
    SEQUENCES =
        KIND(UNDEFINED) | KIND(STRING) | KIND(LIST) | KIND(TUPLE) | KIND(RANGE) | KIND(DICT),
    ITERABLES = SEQUENCES | KIND(VIEW) | KIND(GENERATOR) | KIND(LOOP),
    CALLABLES = KIND(UNDEFINED) | KIND(LOOP) | KIND(MACRO) | KIND(FUNCTION) | KIND(METHOD),
};

static jinja_value test_kind(const jinja_call *call) {
    return jinja_boolean(call->builtin->variant & (1 << call->subject.kind));
}

static jinja_value test_boolean(const jinja_call *call) {
    const jinja_value subject = call->subject;
    return jinja_boolean(subject.kind == JINJA_BOOLEAN &&
                         subject.integer == call->builtin->variant);
}

static jinja_value test_comparison(const jinja_call *call) {
    const jinja_operator comparison = (jinja_operator)call->builtin->variant;
    const jinja_value other = jinja_argument(call, "other");
    return jinja_boolean(jinja_compare(call->j, comparison, call->subject, other));
}

static jinja_value test_remainder(const jinja_call *call) {
    const jinja_value divisor = jinja_argument_or(call, "num", jinja_integer(2));
    const jinja_value remainder = jinja_calculate(call->j, JINJA_MODULO, call->subject, divisor);
    return jinja_boolean(jinja_equal(call->j, remainder, jinja_integer(call->builtin->variant)));
}

static jinja_value test_identity(const jinja_call *call) {
    const jinja_value other = jinja_argument(call, "other");
    if (call->subject.kind != other.kind)
        return jinja_boolean(false);
    if (other.kind != JINJA_NONE && other.kind != JINJA_BOOLEAN && other.kind != JINJA_NAMESPACE)
        jinja_fail(call->j, "sameas with %s is not supported", jinja_kind_text(other));
    return jinja_boolean(jinja_equal(call->j, call->subject, other));
}

static const jinja_builtin tests[] = {
    {"defined", test_kind, "", 0, ~KIND(UNDEFINED)},
    {"undefined", test_kind, "", 0, KIND(UNDEFINED)},
    {"none", test_kind, "", 0, KIND(NONE)},
    {"boolean", test_kind, "", 0, KIND(BOOLEAN)},
    {"integer", test_kind, "", 0, KIND(INTEGER)},
    {"float", test_kind, "", 0, KIND(FLOAT)},
    {"number", test_kind, "", 0, KIND(BOOLEAN) | KIND(INTEGER) | KIND(FLOAT)},
    {"string", test_kind, "", 0, KIND(STRING)},
    {"mapping", test_kind, "", 0, KIND(DICT)},
    {"sequence", test_kind, "", 0, SEQUENCES},
    {"iterable", test_kind, "", 0, ITERABLES},
    {"callable", test_kind, "", 0, CALLABLES},
    {"true", test_boolean, "", 0, true},
    {"false", test_boolean, "", 0, false},
    {"even", test_remainder, "", 0, 0},
    {"odd", test_remainder, "", 0, 1},
    {"divisibleby", test_remainder, "num", 1, 0},
    {"sameas", test_identity, "other", 1},
    {"in", test_comparison, "other", 1, JINJA_IN},
    {"==", test_comparison, "other", 1, JINJA_EQUAL},
    {"eq", test_comparison, "other", 1, JINJA_EQUAL},
    {"equalto", test_comparison, "other", 1, JINJA_EQUAL},
    {"!=", test_comparison, "other", 1, JINJA_NOT_EQUAL},
    {"ne", test_comparison, "other", 1, JINJA_NOT_EQUAL},
    {"<", test_comparison, "other", 1, JINJA_LESS},
    {"lt", test_comparison, "other", 1, JINJA_LESS},
    {"lessthan", test_comparison, "other", 1, JINJA_LESS},
    {"<=", test_comparison, "other", 1, JINJA_LESS_OR_EQUAL},
    {"le", test_comparison, "other", 1, JINJA_LESS_OR_EQUAL},
    {">", test_comparison, "other", 1, JINJA_GREATER},
    {"gt", test_comparison, "other", 1, JINJA_GREATER},
    {"greaterthan", test_comparison, "other", 1, JINJA_GREATER},
    {">=", test_comparison, "other", 1, JINJA_GREATER_OR_EQUAL},
    {"ge", test_comparison, "other", 1, JINJA_GREATER_OR_EQUAL},
    {0},
};

const jinja_builtin *jinja_find_test(jinja *j, jinja_text name) {
    const jinja_builtin *test = jinja_find_builtin(j, tests, name);
    if (!test)
        jinja_fail(j, "the test '%.*s' is not supported", JINJA_SHOW(name));
    return test;
}
