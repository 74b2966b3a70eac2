#include "text/jinja/parser.h"

#include <stdio.h>

#include "text/jinja/state.h"

void jinja_advance(jinja_parser *p) {
    p->token = jinja_next_token(&p->lexer);
    p->j->line = p->token.line;
}

static bool token_is(const jinja_token *token, const char *spelling) {
    return (token->kind == JINJA_TOKEN_NAME || token->kind == JINJA_TOKEN_SYMBOL) &&
           jinja_text_is(token->spelling, spelling);
}

bool jinja_next_is(const jinja_parser *p, const char *spelling) {
    return token_is(&p->token, spelling);
}

bool jinja_second_is(const jinja_parser *p, const char *spelling) {
    jinja_lexer ahead = p->lexer;
    const jinja_token second = jinja_next_token(&ahead);
    return token_is(&second, spelling);
}

bool jinja_accept(jinja_parser *p, const char *spelling) {
    if (!jinja_next_is(p, spelling))
        return false;
    jinja_advance(p);
    return true;
}

void jinja_fail_syntax(jinja_parser *p, const char *wanted) {
    if (p->token.kind == JINJA_TOKEN_END)
        jinja_fail(p->j, "expected %s, found the end of the template", wanted);
    jinja_fail(p->j, "expected %s, found '%.*s'", wanted, JINJA_SHOW(p->token.spelling));
}

void jinja_expect(jinja_parser *p, const char *spelling) {
    if (jinja_accept(p, spelling))
        return;
    char wanted[32];
    snprintf(wanted, sizeof wanted, "'%s'", spelling);
    jinja_fail_syntax(p, wanted);
}

jinja_text jinja_expect_name(jinja_parser *p) {
    if (p->token.kind != JINJA_TOKEN_NAME)
        jinja_fail_syntax(p, "a name");
    const jinja_text name = p->token.spelling;
    jinja_advance(p);
    return name;
}

bool jinja_has_item(jinja_parser *p, const char *closing, bool is_first) {
    if (is_first || jinja_accept(p, ","))
        return !jinja_accept(p, closing);
    jinja_expect(p, closing);
    return false;
}

jinja_node *jinja_new_node(jinja_parser *p, jinja_node_kind kind, jinja_node *subject) {
    jinja_node *node = jinja_alloc(p->j, sizeof *node);
    *node = (jinja_node){.kind = (uint8_t)kind, .line = p->token.line, .subject = subject};
    return node;
}

jinja_node *jinja_new_constant(jinja_parser *p, jinja_value value) {
    jinja_node *node = jinja_new_node(p, JINJA_NODE_CONSTANT, NULL);
    node->value = value;
    return node;
}

jinja_node **jinja_link(jinja_node **end, jinja_node *node) {
    *end = node;
    return &node->next;
}

const jinja_node *jinja_find_mention(jinja *j, const jinja_node *block, jinja_text name) {
    const jinja_node *mention = block->subject;
    while (mention && !jinja_text_equal(j, mention->name, name))
        mention = mention->next;
    return mention;
}

void jinja_mention(jinja_parser *p, jinja_text name, jinja_node_kind how) {
    if (jinja_find_mention(p->j, p->block, name))
        return;
    /* A branch may not be taken, so what it sets must start with its outer value. */
    jinja_node *mention = jinja_new_node(p, p->in_branch ? JINJA_NODE_FIRST_READ : how, NULL);
    mention->name = name;
    mention->next = p->block->subject;
    p->block->subject = mention;
}
