/* Variables. Scopes live on the C stack and their variables on j->slots, so that a loop or a macro
 * takes no more memory however often it runs. */
#ifndef TAKT_TEXT_JINJA_SCOPE_H
#define TAKT_TEXT_JINJA_SCOPE_H

#include "text/jinja/state.h"
#include "text/jinja/syntax.h"

typedef struct jinja_scope {
    uint64_t id;
    const jinja_node *block;       /* NULL for a loop's filter. */
    struct jinja_scope *enclosing; /* In the source: where names are looked up next. */
    struct jinja_scope *previous;  /* In time: the one to go back to. */
    size_t first_slot;
    size_t slot_count;
} jinja_scope;

void jinja_open_scope(jinja *j, jinja_scope *scope, const jinja_node *block,
                      jinja_scope *enclosing);
void jinja_close_scope(jinja *j);
/* Macros and loops know their scope by its id, since a namespace can carry them out of it. */
jinja_scope *jinja_find_scope(jinja *j, uint64_t id);

void jinja_push_slot(jinja *j, jinja_text name, jinja_value value);
/* Sets a variable of the innermost scope. */
void jinja_bind(jinja *j, jinja_text name, jinja_value value);
jinja_value jinja_look_up(jinja *j, jinja_text name);

#endif
