#include "text/jinja/operators.h"

#include <math.h>

#include "text/jinja/print.h"
#include "text/jinja/state.h"

const jinja_operator_syntax jinja_operators[JINJA_OPERATOR_COUNT] = {
    [JINJA_OR] = {"or", JINJA_BINDS_OR},
    [JINJA_AND] = {"and", JINJA_BINDS_AND},
    [JINJA_EQUAL] = {"==", JINJA_BINDS_COMPARISON},
    [JINJA_NOT_EQUAL] = {"!=", JINJA_BINDS_COMPARISON},
    [JINJA_LESS] = {"<", JINJA_BINDS_COMPARISON},
    [JINJA_LESS_OR_EQUAL] = {"<=", JINJA_BINDS_COMPARISON},
    [JINJA_GREATER] = {">", JINJA_BINDS_COMPARISON},
    [JINJA_GREATER_OR_EQUAL] = {">=", JINJA_BINDS_COMPARISON},
    [JINJA_IN] = {"in", JINJA_BINDS_COMPARISON},
    [JINJA_NOT_IN] = {"not in", JINJA_BINDS_COMPARISON},
    [JINJA_ADD] = {"+", JINJA_BINDS_SUM},
    [JINJA_SUBTRACT] = {"-", JINJA_BINDS_SUM},
    [JINJA_CONCATENATE] = {"~", JINJA_BINDS_CONCATENATION},
    [JINJA_MULTIPLY] = {"*", JINJA_BINDS_PRODUCT},
    [JINJA_DIVIDE] = {"/", JINJA_BINDS_PRODUCT},
    [JINJA_FLOOR_DIVIDE] = {"//", JINJA_BINDS_PRODUCT},
    [JINJA_MODULO] = {"%", JINJA_BINDS_PRODUCT},
    [JINJA_POWER] = {"**", JINJA_BINDS_POWER},
};

/* ---- Comparisons ---- */

static bool contains(jinja *j, jinja_value whole, jinja_value part) {
    if (whole.kind == JINJA_STRING) {
        if (part.kind != JINJA_STRING)
            jinja_fail_kind(j, part, "a string");
        return jinja_find(j, whole.text, part.text, 0) != JINJA_NOT_FOUND;
    }
    if (whole.kind == JINJA_DICT)
        jinja_check_key(j, part);
    return jinja_index_of(j, jinja_iterate(j, whole), part) != JINJA_NOT_FOUND;
}

bool jinja_compare(jinja *j, jinja_operator comparison, jinja_value a, jinja_value b) {
    switch (comparison) {
    case JINJA_EQUAL:
        return jinja_equal(j, a, b);
    case JINJA_NOT_EQUAL:
        return !jinja_equal(j, a, b);
    case JINJA_LESS:
        return jinja_order(j, a, b) < 0;
    case JINJA_LESS_OR_EQUAL:
        return jinja_order(j, a, b) <= 0;
    case JINJA_GREATER:
        return jinja_order(j, a, b) > 0;
    case JINJA_GREATER_OR_EQUAL:
        return jinja_order(j, a, b) >= 0;
    case JINJA_IN:
        return contains(j, b, a);
    default:
        return !contains(j, b, a);
    }
}

/* ---- Numbers. Python's quotients round down, and its remainders take the divisor's sign. ---- */

static bool power_overflows(jinja *j, int64_t base, int64_t exponent, int64_t *result) {
    if (base < 0 || exponent < 0)
        jinja_unsupported(j, "** with a negative number");
    for (*result = 1; exponent > 0; exponent--) {
        jinja_spend(j, 1);
        if (__builtin_mul_overflow(*result, base, result))
            return true;
    }
    return false;
}

static bool integers_overflow(jinja *j, jinja_operator operation, int64_t a, int64_t b,
                              int64_t *result) {
    switch (operation) {
    case JINJA_ADD:
        return __builtin_add_overflow(a, b, result);
    case JINJA_SUBTRACT:
        return __builtin_sub_overflow(a, b, result);
    case JINJA_MULTIPLY:
        return __builtin_mul_overflow(a, b, result);
    case JINJA_POWER:
        return power_overflows(j, a, b, result);
    default:
        if (a == INT64_MIN && b == -1)
            return true;
        const bool rounded_up = a % b != 0 && (a < 0) != (b < 0);
        *result = operation == JINJA_MODULO ? a % b + rounded_up * b : a / b - rounded_up;
        return false;
    }
}

static double calculate_reals(jinja *j, jinja_operator operation, double a, double b) {
    switch (operation) {
    case JINJA_ADD:
        return a + b;
    case JINJA_SUBTRACT:
        return a - b;
    case JINJA_MULTIPLY:
        return a * b;
    case JINJA_DIVIDE:
        return a / b;
    case JINJA_MODULO: {
        const double remainder = fmod(a, b);
        if (remainder == 0)
            return copysign(0, b);
        return (remainder < 0) == (b < 0) ? remainder : remainder + b;
    }
    default:
        jinja_fail(j, "%s with a float is not supported", jinja_operators[operation].spelling);
    }
}

static jinja_value calculate_numbers(jinja *j, jinja_operator operation, jinja_value a,
                                     jinja_value b) {
    const bool divides =
        operation == JINJA_DIVIDE || operation == JINJA_FLOOR_DIVIDE || operation == JINJA_MODULO;
    if (divides && !jinja_truth(b))
        jinja_fail(j, "division by zero");

    jinja_value result = jinja_integer(0);
    if (!jinja_is_whole(a) || !jinja_is_whole(b) || operation == JINJA_DIVIDE) {
        const double x = jinja_as_real(j, a);
        result = jinja_float(j, calculate_reals(j, operation, x, jinja_as_real(j, b)));
    } else if (integers_overflow(j, operation, a.integer, b.integer, &result.integer)) {
        jinja_fail(j, "an integer overflows 64 bits");
    }
    result.untrusted = a.untrusted || b.untrusted;
    return result;
}

/* ---- Strings and lists ---- */

static bool is_repeatable(jinja_value value) {
    return value.kind == JINJA_STRING || jinja_is_array(value);
}

static jinja_value add_sequences(jinja *j, jinja_value a, jinja_value b) {
    if (a.kind != JINJA_STRING) {
        jinja_push_all(j, &a.items, b.items);
    } else if (a.markup || b.markup) {
        a.text = jinja_print_html(j, a);
        jinja_append(j, &a.text, jinja_print_html(j, b));
        a.markup = true;
    } else {
        jinja_append(j, &a.text, b.text);
    }
    return a;
}

static jinja_value repeat(jinja *j, jinja_value sequence, int64_t times) {
    const size_t size = sequence.kind == JINJA_STRING ? sequence.text.size : 0;
    if (size > 0 && times > (int64_t)(TAKT_MAX_TEMPLATE_TEXT_BYTES / size))
        jinja_fail_with(j, TAKT_ERR_LIMIT, "a repeated text is past the limit of %d bytes",
                        TAKT_MAX_TEMPLATE_TEXT_BYTES);
    jinja_value result = jinja_empty(sequence.kind);
    result.markup = sequence.markup;
    for (int64_t i = 0; i < times && jinja_truth(sequence); i++)
        result = add_sequences(j, result, sequence);
    return result;
}

static jinja_value format(jinja *j, jinja_value text, jinja_value arguments) {
    jinja_items items = {0};
    if (arguments.kind == JINJA_TUPLE)
        items = arguments.items;
    else
        jinja_push(j, &items, arguments);
    return jinja_string(jinja_format_percent(j, jinja_as_text(j, text), items));
}

jinja_value jinja_calculate(jinja *j, jinja_operator operation, jinja_value a, jinja_value b) {
    if (operation == JINJA_CONCATENATE) {
        jinja_text text = jinja_print(j, a);
        jinja_append(j, &text, jinja_print(j, b));
        return jinja_string(text);
    }
    if (jinja_is_number(a) && jinja_is_number(b))
        return calculate_numbers(j, operation, a, b);
    if (operation == JINJA_ADD && a.kind == b.kind && is_repeatable(a))
        return add_sequences(j, a, b);
    if (operation == JINJA_MULTIPLY && is_repeatable(a) && jinja_is_whole(b))
        return repeat(j, a, b.integer);
    if (operation == JINJA_MULTIPLY && jinja_is_whole(a) && is_repeatable(b))
        return repeat(j, b, a.integer);
    if (operation == JINJA_MODULO && a.kind == JINJA_STRING)
        return format(j, a, b);

    if (a.kind == JINJA_UNDEFINED || b.kind == JINJA_UNDEFINED)
        jinja_fail_kind(j, a.kind == JINJA_UNDEFINED ? a : b, "an operand");
    jinja_fail(j, "cannot apply %s to %s and %s", jinja_operators[operation].spelling,
               jinja_kind_text(a), jinja_kind_text(b));
}
