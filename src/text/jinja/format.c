/* The plain forms of Python's two ways to fill in a string. */
#include "text/jinja/number.h"
#include "text/jinja/print.h"
#include "text/jinja/state.h"

static jinja_value positional_argument(jinja *j, jinja_items arguments, size_t index) {
    if (index >= arguments.count)
        jinja_fail(j, "a format has more fields than arguments");
    return jinja_at(arguments, index);
}

static size_t find_any(jinja *j, jinja_text text, size_t offset, char one, char other) {
    for (; offset < text.size; offset++) {
        jinja_spend(j, 1);
        const char byte = jinja_byte_at(text, offset);
        if (byte == one || byte == other)
            break;
    }
    return offset;
}

static jinja_text convert(jinja *j, char conversion, jinja_value argument) {
    if (conversion != 's' && (conversion != 'd' || argument.kind != JINJA_INTEGER))
        jinja_unsupported(j, "a format other than %s, %% or %d of an integer");
    return jinja_print(j, argument);
}

jinja_text jinja_format_percent(jinja *j, jinja_text format, jinja_items arguments) {
    jinja_text result = {0};
    size_t used = 0;
    for (size_t offset = 0; offset < format.size;) {
        const size_t field = find_any(j, format, offset, '%', '%');
        jinja_append(j, &result, jinja_part(format, offset, field));
        if (field == format.size)
            break;
        const char conversion = jinja_byte_at(format, field + 1);
        if (conversion == '%')
            jinja_append(j, &result, jinja_part(format, field, field + 1));
        else
            jinja_append(j, &result,
                         convert(j, conversion, positional_argument(j, arguments, used++)));
        offset = field + 2;
    }
    if (used < arguments.count)
        jinja_fail(j, "a format has fewer fields than arguments");
    return result;
}

static jinja_value named_argument(jinja *j, jinja_text name, jinja_items positional,
                                  jinja_value named) {
    if (jinja_skip_digits(name, 0) == name.size)
        return positional_argument(j, positional, (size_t)jinja_parse_number(j, name).integer);
    const jinja_value *argument = jinja_member(j, named, jinja_string(name));
    if (!argument)
        jinja_fail(j, "the format field {%.*s} is unknown or not supported", JINJA_SHOW(name));
    return *argument;
}

jinja_text jinja_format_braces(jinja *j, jinja_text format, jinja_items positional,
                               jinja_value named) {
    jinja_text result = {0};
    size_t used = 0;
    for (size_t offset = 0; offset < format.size;) {
        const size_t open = find_any(j, format, offset, '{', '}');
        jinja_append(j, &result, jinja_part(format, offset, open));
        if (open == format.size)
            break;
        if (jinja_byte_at(format, open + 1) == jinja_byte_at(format, open)) {
            jinja_append(j, &result, jinja_part(format, open, open + 1));
            offset = open + 2;
            continue;
        }
        const size_t close = find_any(j, format, open + 1, '{', '}');
        if (jinja_byte_at(format, open) != '{' || jinja_byte_at(format, close) != '}')
            jinja_fail(j, "a format has an unmatched brace");
        const jinja_text name = jinja_part(format, open + 1, close);
        const jinja_value argument = name.size == 0 ? positional_argument(j, positional, used++)
                                                    : named_argument(j, name, positional, named);
        jinja_append(j, &result, jinja_print(j, argument));
        offset = close + 1;
    }
    return result;
}
