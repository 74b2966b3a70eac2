/* What the parsers of statements and of expressions share. */
#ifndef TAKT_TEXT_JINJA_PARSER_H
#define TAKT_TEXT_JINJA_PARSER_H

#include "text/jinja/lexer.h"
#include "text/jinja/syntax.h"

typedef struct jinja_parser {
    jinja *j;
    jinja_lexer lexer;
    jinja_token token; /* The next one to be used. */
    jinja_node *block;
    bool in_branch; /* Inside an if statement of that block. */
    bool in_loop;
} jinja_parser;

void jinja_advance(jinja_parser *p);
/* Whether the next token, or the one after it, is this name or symbol. */
bool jinja_next_is(const jinja_parser *p, const char *spelling);
bool jinja_second_is(const jinja_parser *p, const char *spelling);
bool jinja_accept(jinja_parser *p, const char *spelling);
void jinja_expect(jinja_parser *p, const char *spelling);
jinja_text jinja_expect_name(jinja_parser *p);
_Noreturn void jinja_fail_syntax(jinja_parser *p, const char *wanted);
/* Steps through items that commas separate. False once it has taken the `closing` bracket. */
bool jinja_has_item(jinja_parser *p, const char *closing, bool is_first);

jinja_node *jinja_new_node(jinja_parser *p, jinja_node_kind kind, jinja_node *subject);
jinja_node *jinja_new_constant(jinja_parser *p, jinja_value value);
/* Adds a node to the list that ends at `end`, and returns the new end. */
jinja_node **jinja_link(jinja_node **end, jinja_node *node);
void jinja_mention(jinja_parser *p, jinja_text name, jinja_node_kind how);

jinja_node *jinja_parse_expression(jinja_parser *p);
/* Stops before an "if", which a for loop takes as its filter. */
jinja_node *jinja_parse_condition(jinja_parser *p);
/* One item, or a tuple of several with no brackets. */
jinja_node *jinja_parse_tuple(jinja_parser *p, jinja_node *(*parse_item)(jinja_parser *));
/* A filter's name and arguments. */
jinja_node *jinja_parse_filter(jinja_parser *p, jinja_node *subject);

#endif
