#include "text/jinja/scope.h"

#include "text/jinja/builtin.h"

void jinja_open_scope(jinja *j, jinja_scope *scope, const jinja_node *block,
                      jinja_scope *enclosing) {
    jinja_descend(j);
    *scope = (jinja_scope){.id = ++j->scopes_opened,
                           .block = block,
                           .enclosing = enclosing,
                           .previous = j->scope,
                           .first_slot = j->slot_count};
    j->scope = scope;
}

void jinja_close_scope(jinja *j) {
    j->slot_count = j->scope->first_slot;
    j->scope = j->scope->previous;
    jinja_ascend(j);
}

jinja_scope *jinja_find_scope(jinja *j, uint64_t id) {
    for (jinja_scope *scope = j->scope; scope; scope = scope->previous) {
        if (scope->id == id)
            return scope;
    }
    jinja_unsupported(j, "using a macro or a loop after the end of its block");
}

void jinja_push_slot(jinja *j, jinja_text name, jinja_value value) {
    if (j->slot_count == TAKT_MAX_TEMPLATE_VARIABLES)
        jinja_fail_with(j, TAKT_ERR_LIMIT, "there are more variables than the limit of %d",
                        TAKT_MAX_TEMPLATE_VARIABLES);
    j->slots[j->slot_count++] = (jinja_slot){name, value};
}

static jinja_slot *find_variable(jinja *j, const jinja_scope *scope, jinja_text name) {
    jinja_slot *slots = j->slots + scope->first_slot;
    jinja_spend_bytes(j, scope->slot_count);
    for (size_t i = 0; i < scope->slot_count; i++) {
        if (slots[i].name.size == name.size && jinja_text_equal(j, slots[i].name, name))
            return &slots[i];
    }
    return NULL;
}

void jinja_bind(jinja *j, jinja_text name, jinja_value value) {
    jinja_slot *variable = find_variable(j, j->scope, name);
    if (variable) {
        variable->value = value;
        return;
    }
    jinja_push_slot(j, name, value);
    j->scope->slot_count++;
}

/* Jinja resolves names as it compiles. If the outermost block that mentions a name starts by
 * setting it, the global is never fetched: an inner block that runs earlier finds nothing. */
static bool is_hidden(jinja *j, jinja_text name) {
    bool hidden = false;
    for (const jinja_scope *scope = j->scope; scope; scope = scope->enclosing) {
        const jinja_node *mention = scope->block ? jinja_find_mention(j, scope->block, name) : NULL;
        if (mention)
            hidden = mention->kind == JINJA_NODE_FIRST_SET;
    }
    return hidden;
}

jinja_value jinja_look_up(jinja *j, jinja_text name) {
    for (const jinja_scope *scope = j->scope; scope; scope = scope->enclosing) {
        const jinja_slot *variable = find_variable(j, scope, name);
        if (variable)
            return variable->value;
    }
    if (jinja_text_among(name, "self caller varargs kwargs"))
        jinja_fail(j, "the variable '%.*s' is not supported", JINJA_SHOW(name));
    if (is_hidden(j, name))
        return jinja_undefined(name);
    const jinja_value *global = jinja_member(j, j->globals, jinja_string(name));
    return global ? *global : jinja_global_function(j, name);
}
