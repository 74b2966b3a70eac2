/* Expressions. */
#include "text/jinja/evaluate.h"

#include "text/jinja/scope.h"

static jinja_value evaluate_constant(jinja *j, const jinja_node *node) {
    (void)j;
    return node->value;
}

static jinja_value evaluate_name(jinja *j, const jinja_node *node) {
    return jinja_look_up(j, node->name);
}

static jinja_value evaluate_array(jinja *j, const jinja_node *node) {
    jinja_value array = jinja_empty(node->kind == JINJA_NODE_LIST ? JINJA_LIST : JINJA_TUPLE);
    for (const jinja_node *item = node->list; item; item = item->next)
        jinja_push(j, &array.items, jinja_evaluate(j, item));
    return array;
}

static jinja_value evaluate_dict(jinja *j, const jinja_node *node) {
    jinja_value dict = jinja_empty(JINJA_DICT);
    for (const jinja_node *item = node->list; item; item = item->next->next) {
        const jinja_value key = jinja_evaluate(j, item);
        jinja_set_member(j, &dict, key, jinja_evaluate(j, item->next));
    }
    return dict;
}

static jinja_value evaluate_attribute(jinja *j, const jinja_node *node) {
    return jinja_attribute(j, jinja_evaluate(j, node->subject), node->name);
}

static jinja_value evaluate_item(jinja *j, const jinja_node *node) {
    const jinja_value subject = jinja_evaluate(j, node->subject);
    return jinja_item(j, subject, jinja_evaluate(j, node->list));
}

static jinja_value evaluate_slice(jinja *j, const jinja_node *node) {
    const jinja_value subject = jinja_evaluate(j, node->subject);
    jinja_value bounds[3];
    const jinja_node *bound = node->list;
    for (size_t i = 0; i < TAKT_COUNT(bounds); i++, bound = bound->next)
        bounds[i] = jinja_evaluate(j, bound);
    return jinja_slice(j, subject, bounds);
}

/* ---- Calls ---- */

/* The arguments stay on the stack of slots until pop_arguments(). */
static jinja_arguments push_arguments(jinja *j, const jinja_node *call) {
    jinja_arguments arguments = {.slots = j->slots + j->slot_count};
    for (const jinja_node *argument = call->list; argument; argument = argument->next) {
        if (argument->kind == JINJA_NODE_KEYWORD) {
            jinja_push_slot(j, argument->name, jinja_evaluate(j, argument->subject));
        } else {
            jinja_push_slot(j, (jinja_text){0}, jinja_evaluate(j, argument));
            arguments.positional_count++;
        }
        arguments.count++;
    }
    return arguments;
}

static void pop_arguments(jinja *j, jinja_arguments arguments) {
    j->slot_count -= arguments.count;
}

static jinja_value call_builtin(jinja *j, const jinja_builtin *builtin, jinja_value subject,
                                const jinja_node *call) {
    const jinja_arguments arguments = push_arguments(j, call);
    const jinja_value result = jinja_call_builtin(j, builtin, subject, arguments);
    pop_arguments(j, arguments);
    return result;
}

static jinja_value call_value(jinja *j, jinja_value callee, const jinja_node *call) {
    if (callee.kind == JINJA_FUNCTION)
        return call_builtin(j, callee.function, jinja_none(), call);
    if (callee.kind == JINJA_UNDEFINED && jinja_text_is(callee.text, "strftime_now"))
        jinja_fail(j, "this template needs a date, and the chat has none");
    if (callee.kind != JINJA_MACRO)
        jinja_fail_kind(j, callee, "a macro or a function");
    const jinja_arguments arguments = push_arguments(j, call);
    const jinja_text output = jinja_call_macro(j, callee, arguments);
    pop_arguments(j, arguments);
    return jinja_string(output);
}

static jinja_value evaluate_call(jinja *j, const jinja_node *node) {
    const jinja_node *callee = node->subject;
    if (callee->kind != JINJA_NODE_ATTRIBUTE)
        return call_value(j, jinja_evaluate(j, callee), node);

    const jinja_value subject = jinja_evaluate(j, callee->subject);
    const jinja_value attribute = jinja_attribute(j, subject, callee->name);
    if (attribute.kind == JINJA_METHOD || attribute.kind == JINJA_UNDEFINED)
        return call_builtin(j, jinja_find_method(j, subject, callee->name), subject, node);
    return call_value(j, attribute, node);
}

/* Names are resolved only here, since Jinja allows an unknown one in a branch that is not taken. */
static jinja_value evaluate_filter(jinja *j, const jinja_node *node) {
    const jinja_value subject = jinja_evaluate(j, node->subject);
    return call_builtin(j, jinja_find_filter(j, node->name), subject, node);
}

static jinja_value evaluate_test(jinja *j, const jinja_node *node) {
    const jinja_value subject = jinja_evaluate(j, node->subject);
    return call_builtin(j, jinja_find_test(j, node->name), subject, node);
}

/* ---- Operators ---- */

static jinja_value evaluate_not(jinja *j, const jinja_node *node) {
    return jinja_boolean(!jinja_truth(jinja_evaluate(j, node->subject)));
}

static jinja_value evaluate_sign(jinja *j, const jinja_node *node) {
    const jinja_value number = jinja_evaluate(j, node->subject);
    if (!jinja_is_number(number))
        jinja_fail_kind(j, number, "a number");
    return jinja_calculate(j, JINJA_MULTIPLY, node->value, number);
}

static jinja_value evaluate_chain(jinja *j, const jinja_node *node) {
    const jinja_precedence precedence = jinja_operators[node->list->operation].precedence;
    jinja_value left = jinja_evaluate(j, node->subject);
    for (const jinja_node *operand = node->list; operand; operand = operand->next) {
        const jinja_operator operation = operand->operation;
        if (precedence < JINJA_BINDS_COMPARISON && jinja_truth(left) == (operation == JINJA_OR))
            return left;
        const jinja_value right = jinja_evaluate(j, operand);
        if (precedence == JINJA_BINDS_COMPARISON && !jinja_compare(j, operation, left, right))
            return jinja_boolean(false);
        if (precedence > JINJA_BINDS_COMPARISON)
            left = jinja_calculate(j, operation, left, right);
        else
            left = right;
    }
    return precedence == JINJA_BINDS_COMPARISON ? jinja_boolean(true) : left;
}

static jinja_value evaluate_choice(jinja *j, const jinja_node *node) {
    const bool holds = jinja_truth(jinja_evaluate(j, node->condition));
    return jinja_evaluate(j, holds ? node->body : node->otherwise);
}

static jinja_value evaluate_block(jinja *j, const jinja_node *node) {
    return jinja_string(jinja_capture(j, node));
}

/* A table rather than a switch: inlined together, the cases would make each level's frame large. */
static jinja_value (*const evaluators[])(jinja *j, const jinja_node *node) = {
    [JINJA_NODE_CONSTANT] = evaluate_constant, [JINJA_NODE_NAME] = evaluate_name,
    [JINJA_NODE_LIST] = evaluate_array,        [JINJA_NODE_TUPLE] = evaluate_array,
    [JINJA_NODE_DICT] = evaluate_dict,         [JINJA_NODE_ATTRIBUTE] = evaluate_attribute,
    [JINJA_NODE_ITEM] = evaluate_item,         [JINJA_NODE_SLICE] = evaluate_slice,
    [JINJA_NODE_CALL] = evaluate_call,         [JINJA_NODE_FILTER] = evaluate_filter,
    [JINJA_NODE_TEST] = evaluate_test,         [JINJA_NODE_NOT] = evaluate_not,
    [JINJA_NODE_SIGN] = evaluate_sign,         [JINJA_NODE_CHAIN] = evaluate_chain,
    [JINJA_NODE_CHOICE] = evaluate_choice,     [JINJA_NODE_BLOCK] = evaluate_block,
};

jinja_value jinja_evaluate(jinja *j, const jinja_node *expression) {
    const uint32_t outer_line = j->line;
    j->line = expression->line;
    jinja_descend(j);
    const jinja_value value = evaluators[expression->kind](j, expression);
    jinja_ascend(j);
    j->line = outer_line;
    return value;
}
