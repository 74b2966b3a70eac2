/* Filters, tests, methods and global functions. Each is a row in a table. */
#ifndef TAKT_TEXT_JINJA_BUILTIN_H
#define TAKT_TEXT_JINJA_BUILTIN_H

#include "text/jinja/state.h"

/* The positional ones come first. */
typedef struct jinja_arguments {
    const jinja_slot *slots;
    size_t count;
    size_t positional_count;
} jinja_arguments;

typedef struct jinja_call {
    jinja *j;
    const struct jinja_builtin *builtin;
    jinja_value subject; /* What is filtered or tested, or whose method this is. */
    jinja_arguments arguments;
} jinja_call;

typedef struct jinja_builtin {
    const char *name; /* NULL ends a table. */
    jinja_value (*run)(const jinja_call *call);
    /* Names that spaces separate, or "*" for one that reads its arguments itself. */
    const char *parameters;
    size_t required_count;
    int variant; /* Tells apart the rows that share a function. */
} jinja_builtin;

extern const jinja_builtin jinja_scalar_filters[];
extern const jinja_builtin jinja_list_filters[];

/* The row with this name, or NULL. */
const jinja_builtin *jinja_find_builtin(jinja *j, const jinja_builtin *table, jinja_text name);
/* These three fail if there is none. */
const jinja_builtin *jinja_find_filter(jinja *j, jinja_text name);
const jinja_builtin *jinja_find_test(jinja *j, jinja_text name);
const jinja_builtin *jinja_find_method(jinja *j, jinja_value subject, jinja_text name);
/* Undefined if there is none. */
jinja_value jinja_global_function(jinja *j, jinja_text name);

jinja_value jinja_call_builtin(jinja *j, const jinja_builtin *builtin, jinja_value subject,
                               jinja_arguments arguments);

/* The argument at a position or with a name, or NULL. */
const jinja_value *jinja_find_argument(jinja *j, jinja_arguments arguments, size_t position,
                                       takt_text name);
/* The argument for one of the row's parameters, or `fallback`, or none. */
jinja_value jinja_argument_or(const jinja_call *call, const char *name, jinja_value fallback);
jinja_value jinja_argument(const jinja_call *call, const char *name);
bool jinja_flag(const jinja_call *call, const char *name);

/* For a row that takes "*". */
jinja_items jinja_positional_arguments(const jinja_call *call);
void jinja_add_named_arguments(const jinja_call *call, jinja_value *dict);

/* Rows that filters and methods share. The variants are a jinja_side and a jinja_case. */
jinja_value jinja_run_strip(const jinja_call *call);
jinja_value jinja_run_change_case(const jinja_call *call);

#endif
