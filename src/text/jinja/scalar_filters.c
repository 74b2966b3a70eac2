/* Filters that take their subject whole. */
#include <math.h>
#include <utf8proc.h>

#include "text/ascii.h"
#include "text/jinja/builtin.h"
#include "text/jinja/number.h"
#include "text/jinja/operators.h"
#include "text/jinja/print.h"

static jinja_value filter_default(const jinja_call *call) {
    const bool missing = call->subject.kind == JINJA_UNDEFINED ||
                         (jinja_flag(call, "boolean") && !jinja_truth(call->subject));
    if (!missing)
        return call->subject;
    return jinja_argument_or(call, "default_value", jinja_empty(JINJA_STRING));
}

/* ---- Text ---- */

static jinja_value filter_string(const jinja_call *call) {
    if (call->subject.kind == JINJA_STRING)
        return call->subject;
    return jinja_string(jinja_print(call->j, call->subject));
}

static jinja_value filter_safe(const jinja_call *call) {
    jinja_value string = filter_string(call);
    string.markup = true;
    return string;
}

static jinja_value filter_escape(const jinja_call *call) {
    jinja_value string = jinja_string(jinja_print_html(call->j, call->subject));
    string.markup = true;
    return string;
}

jinja_value jinja_run_strip(const jinja_call *call) {
    const jinja_side sides = (jinja_side)call->builtin->variant;
    const jinja_value chars = jinja_argument(call, "chars");
    jinja_value string = filter_string(call);
    if (chars.kind == JINJA_NONE) {
        string.text = jinja_strip(call->j, string.text, sides, NULL);
    } else {
        const jinja_text characters = jinja_as_text(call->j, chars);
        string.text = jinja_strip(call->j, string.text, sides, &characters);
    }
    return string;
}

jinja_value jinja_run_change_case(const jinja_call *call) {
    const jinja_text text = jinja_as_text(call->j, filter_string(call));
    return jinja_string(jinja_change_case(call->j, text, (jinja_case)call->builtin->variant));
}

static jinja_value filter_replace(const jinja_call *call) {
    jinja *j = call->j;
    const jinja_text text = jinja_print(j, call->subject);
    const jinja_text old = jinja_print(j, jinja_argument(call, "old"));
    const jinja_text replacement = jinja_print(j, jinja_argument(call, "new"));
    const jinja_value limit = jinja_argument(call, "count");
    const int64_t count = limit.kind == JINJA_NONE ? -1 : jinja_as_integer(j, limit);
    return jinja_string(jinja_replace(j, text, old, replacement, count));
}

static jinja_value filter_format(const jinja_call *call) {
    if (call->arguments.count > call->arguments.positional_count)
        jinja_unsupported(call->j, "the format filter with named arguments");
    const jinja_text format = jinja_as_text(call->j, filter_string(call));
    return jinja_string(jinja_format_percent(call->j, format, jinja_positional_arguments(call)));
}

/* An indent is given as a string or as a number of spaces. */
static jinja_text indent_of(jinja *j, jinja_value width) {
    if (width.kind == JINJA_STRING)
        return jinja_as_text(j, width);
    jinja_text spaces = {0};
    for (int64_t left = jinja_as_integer(j, width); left > 0; left--)
        jinja_append_ascii(j, &spaces, " ", !width.untrusted);
    return spaces;
}

static jinja_value filter_indent(const jinja_call *call) {
    jinja *j = call->j;
    const jinja_text indent = indent_of(j, jinja_argument_or(call, "width", jinja_integer(4)));
    const bool indents_blanks = jinja_flag(call, "blank");
    jinja_text text = jinja_as_text(j, call->subject);
    /* One more break, so that a text that ends with one keeps it. */
    jinja_append_ascii(j, &text, "\n", true);

    jinja_text result = jinja_flag(call, "first") ? indent : (jinja_text){0};
    for (size_t offset = 0; offset < text.size;) {
        const size_t start = offset;
        const jinja_text line = jinja_next_line(j, text, &offset);
        if (start > 0)
            jinja_append_ascii(j, &result, "\n", jinja_trusted_at(text, start - 1));
        if (start > 0 && (line.size > 0 || indents_blanks))
            jinja_append(j, &result, indent);
        jinja_append(j, &result, line);
    }
    return jinja_string(result);
}

/* The filter of transformers, which unlike Jinja's neither sorts keys nor escapes HTML. */
static jinja_value filter_tojson(const jinja_call *call) {
    jinja *j = call->j;
    const jinja_value indent = jinja_argument(call, "indent");
    const jinja_value separators = jinja_argument(call, "separators");
    jinja_json_style style = {.ascii_only = jinja_flag(call, "ensure_ascii"),
                              .sorted_keys = jinja_flag(call, "sort_keys"),
                              .indented = indent.kind != JINJA_NONE,
                              .own_separators = separators.kind != JINJA_NONE};
    if (style.indented)
        style.indent = indent_of(j, indent);
    if (style.own_separators) {
        const jinja_items pair = jinja_iterate(j, separators);
        if (pair.count != 2)
            jinja_fail(j, "tojson takes two separators");
        style.item_separator = jinja_as_text(j, jinja_at(pair, 0));
        style.key_separator = jinja_as_text(j, jinja_at(pair, 1));
    }
    return jinja_string(jinja_print_json(j, call->subject, &style));
}

/* ---- Numbers ---- */

/* Python also reads infinities, digits of other scripts, and underscores between digits. */
static bool may_be_unusual_number(jinja *j, jinja_text text) {
    const jinja_text lower = jinja_change_case(j, text, JINJA_LOWER);
    if (jinja_text_among(lower, "inf +inf -inf infinity +infinity -infinity nan +nan -nan"))
        return true;
    bool unusual = false;
    for (size_t offset = 0; offset < text.size;) {
        const int32_t c = jinja_next_character(j, text, &offset);
        const bool is_sign = takt_is_one_of(c, "+-.eE_");
        if (!is_sign && utf8proc_category(c) != UTF8PROC_CATEGORY_ND)
            return false;
        unusual |= c == '_' || c >= 0x80;
    }
    return unusual;
}

/* The number that the subject is or spells, or else a value of another kind. */
static jinja_value subject_as_number(const jinja_call *call) {
    jinja *j = call->j;
    if (call->subject.kind == JINJA_UNDEFINED)
        jinja_fail_kind(j, call->subject, "a number");
    if (call->subject.kind != JINJA_STRING)
        return call->subject;

    const jinja_text text = jinja_strip(j, call->subject.text, JINJA_BOTH_SIDES, NULL);
    jinja_value number = jinja_parse_number(j, text);
    if (!jinja_is_number(number) && may_be_unusual_number(j, text))
        jinja_fail(j, "reading '%.*s' as a number is not supported", JINJA_SHOW(text));
    for (size_t i = 0; i < text.size; i++)
        number.untrusted |= !jinja_trusted_at(text, i);
    return number;
}

static jinja_value filter_int(const jinja_call *call) {
    jinja_value number = subject_as_number(call);
    if (!jinja_is_number(number))
        return jinja_argument_or(call, "default", jinja_integer(0));
    if (number.kind == JINJA_FLOAT) {
        const double real = number.real;
        if (fabs(real) >= 0x1p63)
            jinja_fail(call->j, "an integer overflows 64 bits");
        number.integer = (int64_t)real;
    }
    number.kind = JINJA_INTEGER;
    return number;
}

static jinja_value filter_float(const jinja_call *call) {
    const jinja_value number = subject_as_number(call);
    if (!jinja_is_number(number))
        return jinja_argument_or(call, "default", jinja_float(call->j, 0));
    return jinja_calculate(call->j, JINJA_DIVIDE, number, jinja_integer(1));
}

static jinja_value filter_abs(const jinja_call *call) {
    const jinja_value number = call->subject;
    if (!jinja_is_number(number))
        jinja_fail_kind(call->j, number, "a number");
    const bool negative = number.kind == JINJA_FLOAT ? signbit(number.real) : number.integer < 0;
    return jinja_calculate(call->j, JINJA_MULTIPLY, number, jinja_integer(negative ? -1 : 1));
}

const jinja_builtin jinja_scalar_filters[] = {
    {"abs", filter_abs, ""},
    {"capitalize", jinja_run_change_case, "", 0, JINJA_CAPITALIZE},
    {"d", filter_default, "default_value boolean"},
    {"default", filter_default, "default_value boolean"},
    {"e", filter_escape, ""},
    {"escape", filter_escape, ""},
    {"float", filter_float, "default"},
    {"format", filter_format, "*"},
    {"indent", filter_indent, "width first blank"},
    {"int", filter_int, "default"},
    {"lower", jinja_run_change_case, "", 0, JINJA_LOWER},
    {"replace", filter_replace, "old new count", 2},
    {"safe", filter_safe, ""},
    {"string", filter_string, ""},
    {"title", jinja_run_change_case, "", 0, JINJA_TITLE_WORDS},
    {"tojson", filter_tojson, "ensure_ascii indent separators sort_keys"},
    {"trim", jinja_run_strip, "chars", 0, JINJA_BOTH_SIDES},
    {"upper", jinja_run_change_case, "", 0, JINJA_UPPER},
    {0},
};
