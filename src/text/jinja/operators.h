/* What operators, dots and subscripts do to values. */
#ifndef TAKT_TEXT_JINJA_OPERATORS_H
#define TAKT_TEXT_JINJA_OPERATORS_H

#include "text/jinja/value.h"

typedef enum jinja_operator {
    JINJA_OR,
    JINJA_AND,
    JINJA_EQUAL,
    JINJA_NOT_EQUAL,
    JINJA_LESS,
    JINJA_LESS_OR_EQUAL,
    JINJA_GREATER,
    JINJA_GREATER_OR_EQUAL,
    JINJA_IN,
    JINJA_NOT_IN,
    JINJA_ADD,
    JINJA_SUBTRACT,
    JINJA_CONCATENATE,
    JINJA_MULTIPLY,
    JINJA_DIVIDE,
    JINJA_FLOOR_DIVIDE,
    JINJA_MODULO,
    JINJA_POWER,
    JINJA_OPERATOR_COUNT,
} jinja_operator;

/* From the loosest to the tightest. */
typedef enum jinja_precedence {
    JINJA_BINDS_NOTHING,
    JINJA_BINDS_OR,
    JINJA_BINDS_AND,
    JINJA_BINDS_COMPARISON,
    JINJA_BINDS_SUM,
    JINJA_BINDS_CONCATENATION,
    JINJA_BINDS_PRODUCT,
    JINJA_BINDS_POWER,
} jinja_precedence;

typedef struct jinja_operator_syntax {
    const char *spelling;
    jinja_precedence precedence;
} jinja_operator_syntax;

extern const jinja_operator_syntax jinja_operators[JINJA_OPERATOR_COUNT];

bool jinja_compare(jinja *j, jinja_operator comparison, jinja_value a, jinja_value b);
/* For the operators that bind tighter than comparisons. */
jinja_value jinja_calculate(jinja *j, jinja_operator operation, jinja_value a, jinja_value b);

/* subject.name, which tries Python's attributes before the items. */
jinja_value jinja_attribute(jinja *j, jinja_value subject, jinja_text name);
/* subject[key], which tries them after. */
jinja_value jinja_item(jinja *j, jinja_value subject, jinja_value key);
/* subject[start:stop:step]. A bound that was left out is none. */
jinja_value jinja_slice(jinja *j, jinja_value subject, const jinja_value bounds[static 3]);

/* Fails on a name that transformers does not allow in a namespace. */
void jinja_check_attribute_name(jinja *j, jinja_text name);
void jinja_set_attribute(jinja *j, jinja_value space, jinja_text name, jinja_value value);

#endif
