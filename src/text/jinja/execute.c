/* Statements. */
#include "text/jinja/evaluate.h"
#include "text/jinja/print.h"
#include "text/jinja/scope.h"

/* How a list of statements ended. */
typedef enum flow { FLOW_FINISHED, FLOW_BREAK, FLOW_CONTINUE } flow;

static flow execute(jinja *j, const jinja_node *statements);

static void assign(jinja *j, const jinja_node *target, jinja_value value) {
    if (target->kind == JINJA_NODE_NAME) {
        jinja_bind(j, target->name, value);
        return;
    }
    if (target->kind == JINJA_NODE_ATTRIBUTE) {
        const jinja_value space = jinja_look_up(j, target->subject->name);
        jinja_set_attribute(j, space, target->name, value);
        return;
    }
    const jinja_items items = jinja_iterate(j, value);
    const jinja_node *part = target->list;
    size_t used = 0;
    for (; part && used < items.count; part = part->next)
        assign(j, part, jinja_at(items, used++));
    if (part || used < items.count)
        jinja_fail(j, "too %s values to unpack", part ? "few" : "many");
}

/* ---- Loops ---- */

typedef struct jinja_loop {
    const jinja_node *node;
    uint64_t scope_id;
    jinja_items untested; /* Items that the loop's filter has yet to see. */
    jinja_items items;
    size_t index;
} jinja_loop;

/* The filter runs no further ahead than it must, since the body may change what it tests. */
static bool has_item(jinja *j, jinja_loop *loop, size_t index) {
    while (index >= loop->items.count && loop->untested.count > 0) {
        const jinja_value item = jinja_at(loop->untested, 0);
        loop->untested = jinja_window(loop->untested, 1, 1, loop->untested.count - 1);

        jinja_scope scope;
        jinja_open_scope(j, &scope, NULL, jinja_find_scope(j, loop->scope_id));
        assign(j, loop->node->list, item);
        if (jinja_truth(jinja_evaluate(j, loop->node->condition)))
            jinja_push(j, &loop->items, item);
        jinja_close_scope(j);
    }
    return index < loop->items.count;
}

static int64_t loop_length(jinja *j, jinja_loop *loop) {
    has_item(j, loop, SIZE_MAX);
    return loop->items.count;
}

jinja_value jinja_loop_attribute(jinja *j, jinja_loop *loop, jinja_text name) {
    const size_t index = loop->index;
    if (jinja_text_among(name, "index0 index"))
        return jinja_integer((int64_t)index + jinja_text_is(name, "index"));
    if (jinja_text_is(name, "first"))
        return jinja_boolean(index == 0);
    if (jinja_text_is(name, "last"))
        return jinja_boolean(!has_item(j, loop, index + 1));
    if (jinja_text_is(name, "length"))
        return jinja_integer(loop_length(j, loop));
    if (jinja_text_among(name, "revindex0 revindex")) {
        const int64_t left = loop_length(j, loop) - (int64_t)index;
        return jinja_integer(left - jinja_text_is(name, "revindex0"));
    }
    if (jinja_text_among(name, "depth0 depth"))
        return jinja_integer(jinja_text_is(name, "depth"));
    if (jinja_text_is(name, "previtem") && index > 0)
        return jinja_at(loop->items, index - 1);
    if (jinja_text_is(name, "nextitem") && has_item(j, loop, index + 1))
        return jinja_at(loop->items, index + 1);
    if (jinja_text_among(name, "cycle changed"))
        return (jinja_value){.kind = JINJA_METHOD, .text = name};
    return jinja_undefined(name);
}

jinja_value jinja_loop_cycle(const jinja_call *call) {
    const jinja_arguments choices = call->arguments;
    return choices.slots[call->subject.loop->index % choices.count].value;
}

static flow execute_block(jinja *j, const jinja_node *block) {
    jinja_scope scope;
    jinja_open_scope(j, &scope, block, j->scope);
    const flow ending = execute(j, block->list);
    jinja_close_scope(j);
    return ending;
}

static flow execute_for(jinja *j, const jinja_node *node) {
    jinja_loop *loop = jinja_alloc(j, sizeof *loop);
    *loop = (jinja_loop){.node = node, .scope_id = j->scope->id};
    const jinja_items items = jinja_iterate(j, jinja_evaluate(j, node->subject));
    if (node->condition)
        loop->untested = items;
    else
        loop->items = items;

    bool finished_once = false;
    flow ending = FLOW_FINISHED;
    for (size_t index = 0; ending != FLOW_BREAK && has_item(j, loop, index); index++) {
        jinja_scope scope;
        jinja_open_scope(j, &scope, node->body, j->scope);
        j->line = node->line;
        loop->index = index;
        jinja_bind(j, j->loop_name, (jinja_value){.kind = JINJA_LOOP, .loop = loop});
        assign(j, node->list, jinja_at(loop->items, index));
        ending = execute(j, node->body->list);
        finished_once |= ending == FLOW_FINISHED;
        jinja_close_scope(j);
    }
    /* Jinja also runs the else block if every pass was cut short. */
    return node->otherwise && !finished_once ? execute_block(j, node->otherwise) : FLOW_FINISHED;
}

/* ---- Other statements ---- */

static const jinja_node *choose_branch(jinja *j, const jinja_node *node) {
    /* An elif is an else that holds one if. Following it here keeps long ladders shallow. */
    do {
        if (jinja_truth(jinja_evaluate(j, node->condition)))
            return node->body;
        node = node->otherwise;
    } while (node && node->kind == JINJA_NODE_IF && !node->next);
    return node;
}

static flow execute_statement(jinja *j, const jinja_node *node) {
    j->line = node->line;
    switch (node->kind) {
    case JINJA_NODE_IF:
        return execute(j, choose_branch(j, node));
    case JINJA_NODE_FOR:
        return execute_for(j, node);
    case JINJA_NODE_BREAK:
        return FLOW_BREAK;
    case JINJA_NODE_CONTINUE:
        return FLOW_CONTINUE;
    case JINJA_NODE_SET:
        assign(j, node->list, jinja_evaluate(j, node->subject));
        return FLOW_FINISHED;
    case JINJA_NODE_MACRO:
        assign(j, node->subject, (jinja_value){.kind = JINJA_MACRO, .macro = {node, j->scope->id}});
        return FLOW_FINISHED;
    default:
        jinja_append(j, &j->output, jinja_print(j, jinja_evaluate(j, node)));
        return FLOW_FINISHED;
    }
}

static flow execute(jinja *j, const jinja_node *statements) {
    jinja_descend(j);
    flow ending = FLOW_FINISHED;
    for (const jinja_node *node = statements; node && ending == FLOW_FINISHED; node = node->next)
        ending = execute_statement(j, node);
    jinja_ascend(j);
    return ending;
}

/* ---- Blocks and macros ---- */

static jinja_text capture_statements(jinja *j, const jinja_node *statements) {
    const jinja_text outer = j->output;
    j->output = (jinja_text){0};
    execute(j, statements);
    const jinja_text captured = j->output;
    j->output = outer;
    return captured;
}

jinja_text jinja_capture(jinja *j, const jinja_node *block) {
    jinja_scope scope;
    jinja_open_scope(j, &scope, block, j->scope);
    const jinja_text captured = capture_statements(j, block->list);
    jinja_close_scope(j);
    return captured;
}

static void bind_parameters(jinja *j, const jinja_node *macro, jinja_arguments arguments) {
    size_t used = 0;
    size_t position = 0;
    for (const jinja_node *parameter = macro->list; parameter; parameter = parameter->next) {
        const takt_text name = jinja_view(parameter->name);
        const jinja_value *given = jinja_find_argument(j, arguments, position++, name);
        jinja_bind(j, parameter->name, given ? *given : jinja_undefined(parameter->name));
        used += given != NULL;
    }
    if (used < arguments.count)
        jinja_fail(j, "the macro '%.*s' does not take these arguments",
                   JINJA_SHOW(macro->subject->name));

    /* Defaults come second, since they may refer to any parameter. */
    position = 0;
    for (const jinja_node *parameter = macro->list; parameter; parameter = parameter->next) {
        const takt_text name = jinja_view(parameter->name);
        if (!jinja_find_argument(j, arguments, position++, name) && parameter->subject)
            jinja_bind(j, parameter->name, jinja_evaluate(j, parameter->subject));
    }
}

jinja_text jinja_call_macro(jinja *j, jinja_value macro, jinja_arguments arguments) {
    const jinja_node *node = macro.macro.node;
    jinja_scope scope;
    jinja_open_scope(j, &scope, node->body, jinja_find_scope(j, macro.macro.scope_id));
    bind_parameters(j, node, arguments);
    const jinja_text output = capture_statements(j, node->body->list);
    jinja_close_scope(j);
    return output;
}

jinja_text jinja_run(jinja *j, const jinja_node *block) {
    j->slots = jinja_alloc(j, TAKT_MAX_TEMPLATE_VARIABLES * sizeof *j->slots);
    j->loop_name = jinja_borrow(j, takt_text_of("loop"), true);
    return jinja_capture(j, block);
}
