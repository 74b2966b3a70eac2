/* Tags. Each parser starts after its tag's name and stops before the last "%}". */
#include "text/jinja/parser.h"
#include "text/jinja/state.h"

static jinja_node *parse_statements(jinja_parser *p);

/* The statements between the end of this tag and the name of the next that continues it. */
static jinja_node *parse_body(jinja_parser *p) {
    jinja_expect(p, "%}");
    return parse_statements(p);
}

/* What the parser must remember of the block around the one that it is in. */
typedef struct surroundings {
    jinja_node *block;
    bool in_branch;
    bool in_loop;
} surroundings;

static surroundings enter_block(jinja_parser *p, bool in_loop) {
    const surroundings outer = {p->block, p->in_branch, p->in_loop};
    p->block = jinja_new_node(p, JINJA_NODE_BLOCK, NULL);
    p->in_branch = false;
    p->in_loop = in_loop;
    return outer;
}

static jinja_node *leave_block(jinja_parser *p, surroundings outer) {
    jinja_node *block = p->block;
    p->block = outer.block;
    p->in_branch = outer.in_branch;
    p->in_loop = outer.in_loop;
    return block;
}

static jinja_node *finish_block(jinja_parser *p, surroundings outer) {
    jinja_node *statements = parse_body(p);
    p->block->list = statements;
    return leave_block(p, outer);
}

/* ---- Assignment ---- */

static jinja_node *parse_variable(jinja_parser *p) {
    jinja_node *variable = jinja_new_node(p, JINJA_NODE_NAME, NULL);
    variable->name = jinja_expect_name(p);
    if (jinja_text_among(variable->name, "true True false False none None"))
        jinja_fail(p->j, "cannot assign to %.*s", JINJA_SHOW(variable->name));
    return variable;
}

static jinja_node *parse_target(jinja_parser *p) {
    if (jinja_accept(p, "(")) {
        jinja_descend(p->j);
        jinja_node *targets = jinja_parse_tuple(p, parse_target);
        jinja_expect(p, ")");
        jinja_ascend(p->j);
        return targets;
    }
    jinja_node *variable = parse_variable(p);
    if (!jinja_accept(p, "."))
        return variable;
    jinja_mention(p, variable->name, JINJA_NODE_FIRST_READ);
    jinja_node *attribute = jinja_new_node(p, JINJA_NODE_ATTRIBUTE, variable);
    attribute->name = jinja_expect_name(p);
    return attribute;
}

static void mention_targets(jinja_parser *p, const jinja_node *target) {
    if (target->kind == JINJA_NODE_NAME)
        jinja_mention(p, target->name, JINJA_NODE_FIRST_SET);
    for (const jinja_node *item = target->list; item; item = item->next)
        mention_targets(p, item);
}

/* A block whose output is a value, after any filters. */
static jinja_node *parse_capture(jinja_parser *p, bool starts_with_filter, const char *end_tag) {
    const surroundings outer = enter_block(p, false);
    jinja_node *node = p->block;
    if (starts_with_filter)
        node = jinja_parse_filter(p, node);
    while (jinja_accept(p, "|"))
        node = jinja_parse_filter(p, node);
    finish_block(p, outer);
    jinja_expect(p, end_tag);
    return node;
}

static jinja_node *parse_set(jinja_parser *p) {
    jinja_node *node = jinja_new_node(p, JINJA_NODE_SET, NULL);
    node->list = jinja_parse_tuple(p, parse_target);
    node->subject = jinja_accept(p, "=") ? jinja_parse_tuple(p, jinja_parse_expression)
                                         : parse_capture(p, false, "endset");
    mention_targets(p, node->list);
    return node;
}

static jinja_node *parse_filter_block(jinja_parser *p) {
    return parse_capture(p, true, "endfilter");
}

/* transformers marks the assistant's words with this tag for training. It changes no text. */
static jinja_node *parse_generation(jinja_parser *p) {
    jinja_node *block = finish_block(p, enter_block(p, false));
    jinja_expect(p, "endgeneration");
    return block;
}

/* ---- Control ---- */

static jinja_node *parse_if(jinja_parser *p) {
    const bool in_branch = p->in_branch;
    p->in_branch = true;
    jinja_node *first = NULL;
    jinja_node **otherwise = &first;
    do {
        jinja_node *branch = jinja_new_node(p, JINJA_NODE_IF, NULL);
        branch->condition = jinja_parse_tuple(p, jinja_parse_condition);
        branch->body = parse_body(p);
        *otherwise = branch;
        otherwise = &branch->otherwise;
    } while (jinja_accept(p, "elif"));
    if (jinja_accept(p, "else"))
        *otherwise = parse_body(p);
    jinja_expect(p, "endif");
    p->in_branch = in_branch;
    return first;
}

static jinja_node *parse_for(jinja_parser *p) {
    jinja_node *node = jinja_new_node(p, JINJA_NODE_FOR, NULL);
    node->list = jinja_parse_tuple(p, parse_target);
    jinja_expect(p, "in");
    node->subject = jinja_parse_tuple(p, jinja_parse_condition);
    if (jinja_accept(p, "if")) {
        const surroundings outer = enter_block(p, false);
        node->condition = jinja_parse_expression(p);
        leave_block(p, outer);
    }
    if (jinja_next_is(p, "recursive"))
        jinja_unsupported(p->j, "a recursive loop");
    node->body = finish_block(p, enter_block(p, true));
    if (jinja_accept(p, "else"))
        node->otherwise = finish_block(p, enter_block(p, p->in_loop));
    jinja_expect(p, "endfor");
    return node;
}

static jinja_node *parse_jump(jinja_parser *p, jinja_node_kind kind) {
    if (!p->in_loop)
        jinja_unsupported(p->j, "break or continue outside the body of a loop");
    return jinja_new_node(p, kind, NULL);
}

static jinja_node *parse_break(jinja_parser *p) {
    return parse_jump(p, JINJA_NODE_BREAK);
}

static jinja_node *parse_continue(jinja_parser *p) {
    return parse_jump(p, JINJA_NODE_CONTINUE);
}

static jinja_node *parse_macro(jinja_parser *p) {
    jinja_node *node = jinja_new_node(p, JINJA_NODE_MACRO, parse_variable(p));
    mention_targets(p, node->subject);
    const surroundings outer = enter_block(p, false);
    jinja_expect(p, "(");
    for (jinja_node **end = &node->list; jinja_has_item(p, ")", !node->list);) {
        jinja_node *parameter = parse_variable(p);
        parameter->kind = JINJA_NODE_KEYWORD;
        if (jinja_accept(p, "="))
            parameter->subject = jinja_parse_expression(p);
        end = jinja_link(end, parameter);
    }
    node->body = finish_block(p, outer);
    jinja_expect(p, "endmacro");
    return node;
}

/* ---- Sequences of statements ---- */

static const struct {
    const char *name;
    jinja_node *(*parse)(jinja_parser *p);
} tags[] = {
    {"if", parse_if},
    {"for", parse_for},
    {"set", parse_set},
    {"macro", parse_macro},
    {"break", parse_break},
    {"continue", parse_continue},
    {"filter", parse_filter_block},
    {"generation", parse_generation},
};

static bool next_continues_tag(const jinja_parser *p) {
    return jinja_text_among(p->token.spelling,
                            "elif else endif endfor endset endmacro endfilter endgeneration");
}

static jinja_node *parse_tag(jinja_parser *p) {
    for (size_t i = 0; i < TAKT_COUNT(tags); i++) {
        if (jinja_accept(p, tags[i].name)) {
            jinja_node *node = tags[i].parse(p);
            jinja_expect(p, "%}");
            return node;
        }
    }
    if (p->token.kind != JINJA_TOKEN_NAME)
        jinja_fail_syntax(p, "the name of a tag");
    jinja_fail(p->j, "the tag '%.*s' is not supported", JINJA_SHOW(p->token.spelling));
}

static jinja_node *parse_statements(jinja_parser *p) {
    jinja_descend(p->j);
    jinja_node *first = NULL;
    for (jinja_node **end = &first; p->token.kind != JINJA_TOKEN_END;) {
        if (p->token.kind == JINJA_TOKEN_TEXT) {
            end = jinja_link(end, jinja_new_constant(p, jinja_string(p->token.spelling)));
            jinja_advance(p);
        } else if (jinja_accept(p, "{{")) {
            end = jinja_link(end, jinja_parse_tuple(p, jinja_parse_expression));
            jinja_expect(p, "}}");
        } else {
            jinja_expect(p, "{%");
            if (next_continues_tag(p))
                break;
            end = jinja_link(end, parse_tag(p));
        }
    }
    jinja_ascend(p->j);
    return first;
}

const jinja_node *jinja_parse(jinja *j, takt_text source) {
    jinja_parser p = {.j = j, .lexer = jinja_start_lexer(j, source)};
    jinja_advance(&p);
    jinja_node *block = jinja_new_node(&p, JINJA_NODE_BLOCK, NULL);
    p.block = block;
    block->list = parse_statements(&p);
    if (p.token.kind != JINJA_TOKEN_END)
        jinja_fail(j, "unexpected '%.*s'", JINJA_SHOW(p.token.spelling));
    return block;
}
