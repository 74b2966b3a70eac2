/* Runs a parsed template. */
#ifndef TAKT_TEXT_JINJA_EVALUATE_H
#define TAKT_TEXT_JINJA_EVALUATE_H

#include "text/jinja/builtin.h"
#include "text/jinja/syntax.h"

/* Returns the output of a whole template, which sees j->globals. */
jinja_text jinja_run(jinja *j, const jinja_node *block);

jinja_value jinja_evaluate(jinja *j, const jinja_node *expression);
/* Runs a block and returns its output rather than printing it. */
jinja_text jinja_capture(jinja *j, const jinja_node *block);
jinja_text jinja_call_macro(jinja *j, jinja_value macro, jinja_arguments arguments);
jinja_value jinja_loop_attribute(jinja *j, struct jinja_loop *loop, jinja_text name);
/* loop.cycle(). */
jinja_value jinja_loop_cycle(const jinja_call *call);

#endif
