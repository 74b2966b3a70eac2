#include "text/jinja/builtin.h"

const jinja_builtin *jinja_find_builtin(jinja *j, const jinja_builtin *table, jinja_text name) {
    enum { STEPS_PER_SEARCH = 2 };
    jinja_spend(j, STEPS_PER_SEARCH);
    const char initial = jinja_byte_at(name, 0);
    for (const jinja_builtin *row = table; row->name; row++) {
        if (row->name[0] == initial && jinja_text_is(name, row->name))
            return row;
    }
    return NULL;
}

const jinja_builtin *jinja_find_filter(jinja *j, jinja_text name) {
    const jinja_builtin *filter = jinja_find_builtin(j, jinja_scalar_filters, name);
    if (!filter)
        filter = jinja_find_builtin(j, jinja_list_filters, name);
    if (!filter)
        jinja_fail(j, "the filter '%.*s' is not supported", JINJA_SHOW(name));
    return filter;
}

/* The position of a parameter, or the number of parameters if none has that name. */
static size_t parameter_position(const jinja_builtin *builtin, takt_text name) {
    size_t position = 0;
    for (const char *names = builtin->parameters; *names; position++) {
        const takt_text parameter = {names, strcspn(names, " ")};
        if (takt_text_equal(parameter, name))
            break;
        names += parameter.size + (names[parameter.size] == ' ');
    }
    return position;
}

static bool arguments_fit(const jinja_builtin *builtin, jinja_arguments arguments) {
    if (builtin->parameters[0] == '*')
        return arguments.positional_count >= builtin->required_count;

    const size_t parameter_count = parameter_position(builtin, (takt_text){0});
    unsigned given = 0;
    for (size_t i = 0; i < arguments.count; i++) {
        const takt_text name = jinja_view(arguments.slots[i].name);
        const size_t position = name.size == 0 ? i : parameter_position(builtin, name);
        if (position >= parameter_count || (given & (1U << position)))
            return false;
        given |= 1U << position;
    }
    const unsigned required = (1U << builtin->required_count) - 1;
    return (given & required) == required;
}

jinja_value jinja_call_builtin(jinja *j, const jinja_builtin *builtin, jinja_value subject,
                               jinja_arguments arguments) {
    if (!arguments_fit(builtin, arguments))
        jinja_fail(j, "these arguments are wrong or not supported for %s(%s)", builtin->name,
                   builtin->parameters);
    const jinja_call call = {j, builtin, subject, arguments};
    jinja_descend(j);
    const jinja_value result = builtin->run(&call);
    jinja_ascend(j);
    return result;
}

const jinja_value *jinja_find_argument(jinja *j, jinja_arguments arguments, size_t position,
                                       takt_text name) {
    if (position < arguments.positional_count)
        return &arguments.slots[position].value;
    for (size_t i = arguments.positional_count; i < arguments.count; i++) {
        jinja_spend_bytes(j, name.size);
        if (takt_text_equal(jinja_view(arguments.slots[i].name), name))
            return &arguments.slots[i].value;
    }
    return NULL;
}

jinja_value jinja_argument_or(const jinja_call *call, const char *name, jinja_value fallback) {
    const takt_text text = takt_text_of(name);
    const size_t position = parameter_position(call->builtin, text);
    const jinja_value *given = jinja_find_argument(call->j, call->arguments, position, text);
    return given ? *given : fallback;
}

jinja_value jinja_argument(const jinja_call *call, const char *name) {
    return jinja_argument_or(call, name, jinja_none());
}

bool jinja_flag(const jinja_call *call, const char *name) {
    return jinja_truth(jinja_argument(call, name));
}

jinja_items jinja_positional_arguments(const jinja_call *call) {
    jinja_items items = {0};
    for (size_t i = 0; i < call->arguments.positional_count; i++)
        jinja_push(call->j, &items, call->arguments.slots[i].value);
    return items;
}

void jinja_add_named_arguments(const jinja_call *call, jinja_value *dict) {
    for (size_t i = call->arguments.positional_count; i < call->arguments.count; i++) {
        const jinja_slot *argument = &call->arguments.slots[i];
        jinja_set_member(call->j, dict, jinja_string(argument->name), argument->value);
    }
}
