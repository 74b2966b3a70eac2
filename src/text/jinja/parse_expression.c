/* Expressions, from the tightest binding to the loosest. */
#include "text/jinja/parser.h"
#include "text/jinja/state.h"

/* ---- Literals and names ---- */

/* A list of constants is built once, rather than each time that a loop passes it. */
static jinja_node *fold_constants(jinja_parser *p, jinja_node *node) {
    for (const jinja_node *item = node->list; item; item = item->next) {
        if (item->kind != JINJA_NODE_CONSTANT)
            return node;
    }
    node->value = jinja_empty(node->kind == JINJA_NODE_LIST ? JINJA_LIST : JINJA_TUPLE);
    for (const jinja_node *item = node->list; item; item = item->next)
        jinja_push(p->j, &node->value.items, item->value);
    node->kind = JINJA_NODE_CONSTANT;
    return node;
}

static jinja_node *parse_list(jinja_parser *p) {
    jinja_node *node = jinja_new_node(p, JINJA_NODE_LIST, NULL);
    for (jinja_node **end = &node->list; jinja_has_item(p, "]", !node->list);)
        end = jinja_link(end, jinja_parse_expression(p));
    return fold_constants(p, node);
}

static jinja_node *parse_dict(jinja_parser *p) {
    jinja_node *node = jinja_new_node(p, JINJA_NODE_DICT, NULL);
    for (jinja_node **end = &node->list; jinja_has_item(p, "}", !node->list);) {
        end = jinja_link(end, jinja_parse_expression(p));
        jinja_expect(p, ":");
        end = jinja_link(end, jinja_parse_expression(p));
    }
    return node;
}

static bool ends_tuple(const jinja_parser *p) {
    return jinja_next_is(p, ")") || jinja_next_is(p, "}}") || jinja_next_is(p, "%}");
}

jinja_node *jinja_parse_tuple(jinja_parser *p, jinja_node *(*parse_item)(jinja_parser *)) {
    jinja_node *first = parse_item(p);
    if (!jinja_next_is(p, ","))
        return first;
    jinja_node *node = jinja_new_node(p, JINJA_NODE_TUPLE, NULL);
    jinja_node **end = jinja_link(&node->list, first);
    while (jinja_accept(p, ",") && !ends_tuple(p))
        end = jinja_link(end, parse_item(p));
    return fold_constants(p, node);
}

static jinja_node *parse_parentheses(jinja_parser *p) {
    jinja_node *node = jinja_next_is(p, ")") ? jinja_new_constant(p, jinja_empty(JINJA_TUPLE))
                                             : jinja_parse_tuple(p, jinja_parse_expression);
    jinja_expect(p, ")");
    return node;
}

static bool next_is_string(const jinja_parser *p) {
    return p->token.kind == JINJA_TOKEN_LITERAL && p->token.literal.kind == JINJA_STRING;
}

static jinja_node *parse_literal(jinja_parser *p) {
    jinja_node *node = jinja_new_constant(p, p->token.literal);
    jinja_advance(p);
    for (; node->value.kind == JINJA_STRING && next_is_string(p); jinja_advance(p))
        jinja_append(p->j, &node->value.text, p->token.literal.text);
    return node;
}

static jinja_node *parse_name(jinja_parser *p) {
    jinja_node *node = jinja_new_constant(p, jinja_none());
    const jinja_text name = jinja_expect_name(p);
    if (jinja_text_among(name, "true True false False")) {
        node->value = jinja_boolean(jinja_text_among(name, "true True"));
    } else if (!jinja_text_among(name, "none None")) {
        node->kind = JINJA_NODE_NAME;
        node->name = name;
        jinja_mention(p, name, JINJA_NODE_FIRST_READ);
    }
    return node;
}

static jinja_node *parse_primary(jinja_parser *p) {
    if (p->token.kind == JINJA_TOKEN_NAME)
        return parse_name(p);
    if (p->token.kind == JINJA_TOKEN_LITERAL)
        return parse_literal(p);
    if (jinja_accept(p, "("))
        return parse_parentheses(p);
    if (jinja_accept(p, "["))
        return parse_list(p);
    if (jinja_accept(p, "{"))
        return parse_dict(p);
    jinja_fail_syntax(p, "an expression");
}

/* ---- Attributes, subscripts, calls, filters and tests ---- */

static jinja_node *parse_argument(jinja_parser *p) {
    if (jinja_next_is(p, "*") || jinja_next_is(p, "**"))
        jinja_unsupported(p->j, "unpacking arguments with *");
    if (p->token.kind != JINJA_TOKEN_NAME || !jinja_second_is(p, "="))
        return jinja_parse_expression(p);
    jinja_node *keyword = jinja_new_node(p, JINJA_NODE_KEYWORD, NULL);
    keyword->name = jinja_expect_name(p);
    jinja_expect(p, "=");
    keyword->subject = jinja_parse_expression(p);
    return keyword;
}

static jinja_node *parse_arguments(jinja_parser *p, jinja_node *call) {
    bool after_keyword = false;
    for (jinja_node **end = &call->list; jinja_has_item(p, ")", !call->list);) {
        jinja_node *argument = parse_argument(p);
        if (after_keyword && argument->kind != JINJA_NODE_KEYWORD)
            jinja_fail(p->j, "a positional argument follows a named one");
        after_keyword = argument->kind == JINJA_NODE_KEYWORD;
        end = jinja_link(end, argument);
    }
    return call;
}

static jinja_node *parse_attribute(jinja_parser *p, jinja_node *subject) {
    jinja_node *node = jinja_new_node(p, JINJA_NODE_ATTRIBUTE, subject);
    if (p->token.kind == JINJA_TOKEN_LITERAL && p->token.literal.kind == JINJA_INTEGER) {
        node->kind = JINJA_NODE_ITEM;
        node->list = parse_literal(p);
    } else {
        node->name = jinja_expect_name(p);
    }
    return node;
}

static jinja_node *parse_bound(jinja_parser *p) {
    if (jinja_next_is(p, ":") || jinja_next_is(p, "]"))
        return jinja_new_constant(p, jinja_none());
    return jinja_parse_expression(p);
}

static jinja_node *parse_subscript(jinja_parser *p, jinja_node *subject) {
    jinja_node *node = jinja_new_node(p, JINJA_NODE_ITEM, subject);
    jinja_node **end = jinja_link(&node->list, parse_bound(p));
    if (jinja_accept(p, ":")) {
        node->kind = JINJA_NODE_SLICE;
        end = jinja_link(end, parse_bound(p));
        const bool has_step = jinja_accept(p, ":");
        jinja_link(end, has_step ? parse_bound(p) : jinja_new_constant(p, jinja_none()));
    }
    jinja_expect(p, "]");
    return node;
}

static jinja_node *parse_postfix(jinja_parser *p, jinja_node *node) {
    for (;;) {
        if (jinja_accept(p, "."))
            node = parse_attribute(p, node);
        else if (jinja_accept(p, "["))
            node = parse_subscript(p, node);
        else if (jinja_accept(p, "("))
            node = parse_arguments(p, jinja_new_node(p, JINJA_NODE_CALL, node));
        else
            return node;
    }
}

jinja_node *jinja_parse_filter(jinja_parser *p, jinja_node *subject) {
    jinja_node *node = jinja_new_node(p, JINJA_NODE_FILTER, subject);
    node->name = jinja_expect_name(p);
    return jinja_accept(p, "(") ? parse_arguments(p, node) : node;
}

/* A test may take one argument without brackets, as in `x is divisibleby 3`. */
static bool next_is_bare_argument(const jinja_parser *p) {
    if (p->token.kind == JINJA_TOKEN_NAME)
        return !jinja_text_among(p->token.spelling, "else or and");
    return p->token.kind == JINJA_TOKEN_LITERAL || jinja_next_is(p, "[") || jinja_next_is(p, "{");
}

static jinja_node *parse_test(jinja_parser *p, jinja_node *subject) {
    const bool negated = jinja_accept(p, "not");
    jinja_node *node = jinja_new_node(p, JINJA_NODE_TEST, subject);
    node->name = jinja_expect_name(p);
    if (jinja_accept(p, "("))
        parse_arguments(p, node);
    else if (next_is_bare_argument(p))
        node->list = parse_postfix(p, parse_primary(p));
    return negated ? jinja_new_node(p, JINJA_NODE_NOT, node) : node;
}

/* ---- Operators ---- */

static jinja_node *parse_signed(jinja_parser *p) {
    const bool negative = jinja_accept(p, "-");
    if (!negative && !jinja_accept(p, "+"))
        return parse_postfix(p, parse_primary(p));
    jinja_descend(p->j);
    jinja_node *node = jinja_new_node(p, JINJA_NODE_SIGN, NULL);
    node->value = jinja_integer(negative ? -1 : 1);
    node->subject = parse_signed(p);
    jinja_ascend(p->j);
    return node;
}

static jinja_node *parse_filtered(jinja_parser *p) {
    jinja_node *node = parse_signed(p);
    for (;;) {
        if (jinja_accept(p, "|"))
            node = jinja_parse_filter(p, node);
        else if (jinja_accept(p, "is"))
            node = parse_test(p, node);
        else
            return node;
    }
}

/* The operator that comes next, or JINJA_OPERATOR_COUNT. */
static jinja_operator next_operator(const jinja_parser *p) {
    if (jinja_next_is(p, "not") && jinja_second_is(p, "in"))
        return JINJA_NOT_IN;
    size_t found = 0;
    while (found < JINJA_OPERATOR_COUNT && !jinja_next_is(p, jinja_operators[found].spelling))
        found++;
    return (jinja_operator)found;
}

static jinja_precedence next_precedence(const jinja_parser *p) {
    const jinja_operator operation = next_operator(p);
    return operation < JINJA_OPERATOR_COUNT ? jinja_operators[operation].precedence
                                            : JINJA_BINDS_NOTHING;
}

static jinja_node *parse_operators(jinja_parser *p, jinja_precedence above);

/* A chain is flat, so that a sum of a hundred strings is no deeper than a sum of two. */
static jinja_node *parse_chain(jinja_parser *p, jinja_node *first) {
    const jinja_precedence precedence = next_precedence(p);
    jinja_node *chain = jinja_new_node(p, JINJA_NODE_CHAIN, first);
    for (jinja_node **end = &chain->list; next_precedence(p) == precedence;) {
        const jinja_operator operation = next_operator(p);
        jinja_accept(p, "not");
        jinja_advance(p);
        jinja_node *operand = parse_operators(p, precedence);
        operand->operation = (uint8_t)operation;
        end = jinja_link(end, operand);
    }
    return chain;
}

/* Takes only operators that bind tighter than `above`. */
static jinja_node *parse_operators(jinja_parser *p, jinja_precedence above) {
    jinja_descend(p->j);
    jinja_node *node = above <= JINJA_BINDS_AND && jinja_accept(p, "not")
                           ? jinja_new_node(p, JINJA_NODE_NOT, parse_operators(p, JINJA_BINDS_AND))
                           : parse_filtered(p);
    while (next_precedence(p) > above)
        node = parse_chain(p, node);
    jinja_ascend(p->j);
    return node;
}

jinja_node *jinja_parse_condition(jinja_parser *p) {
    return parse_operators(p, JINJA_BINDS_NOTHING);
}

jinja_node *jinja_parse_expression(jinja_parser *p) {
    jinja_node *node = jinja_parse_condition(p);
    jinja_descend(p->j);
    while (jinja_accept(p, "if")) {
        jinja_node *choice = jinja_new_node(p, JINJA_NODE_CHOICE, NULL);
        choice->body = node;
        choice->condition = jinja_parse_condition(p);
        choice->otherwise = jinja_accept(p, "else")
                                ? jinja_parse_expression(p)
                                : jinja_new_constant(p, jinja_empty(JINJA_UNDEFINED));
        node = choice;
    }
    jinja_ascend(p->j);
    return node;
}
