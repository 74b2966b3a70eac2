/* The tree that a template is parsed into. */
#ifndef TAKT_TEXT_JINJA_SYNTAX_H
#define TAKT_TEXT_JINJA_SYNTAX_H

#include "text/jinja/operators.h"

/* Each comment shows where the fields of a node stand in the source. */
typedef enum jinja_node_kind {
    /* Expressions. */
    JINJA_NODE_CONSTANT,  /* value */
    JINJA_NODE_NAME,      /* name */
    JINJA_NODE_LIST,      /* [list] */
    JINJA_NODE_TUPLE,     /* (list) */
    JINJA_NODE_DICT,      /* {list}, keys and values by turns */
    JINJA_NODE_ATTRIBUTE, /* subject.name */
    JINJA_NODE_ITEM,      /* subject[list] */
    JINJA_NODE_SLICE,     /* subject[list], always three bounds */
    JINJA_NODE_CALL,      /* subject(list) */
    JINJA_NODE_FILTER,    /* subject | name(list) */
    JINJA_NODE_TEST,      /* subject is name(list) */
    JINJA_NODE_KEYWORD,   /* name=subject, among arguments or a macro's parameters */
    JINJA_NODE_NOT,       /* not subject */
    JINJA_NODE_SIGN,      /* -subject, +subject */
    JINJA_NODE_CHAIN,     /* subject list, operands joined by operators of one precedence */
    JINJA_NODE_CHOICE,    /* body if condition else otherwise */
    /* The statements in `list`, with a scope of their own. As an expression it is their output.
     * `subject` starts a list of the names that they mention, outside any inner block. */
    JINJA_NODE_BLOCK,

    /* Statements. Any expression is one too, and is printed. */
    JINJA_NODE_IF,    /* {% if condition %}body{% else %}otherwise, both lists of statements */
    JINJA_NODE_FOR,   /* {% for list in subject if condition %}body{% else %}otherwise, blocks */
    JINJA_NODE_SET,   /* {% set list = subject %} */
    JINJA_NODE_MACRO, /* {% macro subject(list) %}body */
    JINJA_NODE_BREAK,
    JINJA_NODE_CONTINUE,

    /* A name, by how a block first mentions it. */
    JINJA_NODE_FIRST_READ,
    JINJA_NODE_FIRST_SET,
} jinja_node_kind;

typedef struct jinja_node {
    uint8_t kind;      /* A jinja_node_kind. */
    uint8_t operation; /* The jinja_operator before this operand of a chain. */
    uint32_t line;
    struct jinja_node *next; /* In the list that it belongs to. */
    struct jinja_node *subject;
    struct jinja_node *list;
    union {
        jinja_value value;
        jinja_text name;
        struct {
            struct jinja_node *condition;
            struct jinja_node *body;
            struct jinja_node *otherwise;
        };
    };
} jinja_node;

/* Returns the template as a block. */
const jinja_node *jinja_parse(jinja *j, takt_text source);

/* The block's first mention of a name, or NULL. */
const jinja_node *jinja_find_mention(jinja *j, const jinja_node *block, jinja_text name);

#endif
