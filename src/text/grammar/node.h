/* A compiled grammar: a graph of nodes, each of which reads one kind of value. */
#ifndef TAKT_TEXT_GRAMMAR_NODE_H
#define TAKT_TEXT_GRAMMAR_NODE_H

#include "text/grammar/grammar.h"
#include "text/grammar/literals.h"
#include "text/grammar/number_rule.h"
#include "text/grammar/string_rule.h"

typedef enum takt_node_kind {
    TAKT_NODE_UNION,
    TAKT_NODE_LITERALS,
    TAKT_NODE_NUMBER,
    TAKT_NODE_STRING,
    TAKT_NODE_PROSE,
    TAKT_NODE_ARRAY,
    TAKT_NODE_OBJECT,
    TAKT_NODE_CALLS,
} takt_node_kind;

typedef struct takt_node takt_node;

/* None of the alternatives is itself a union. */
typedef struct takt_union_rule {
    takt_node **alternatives;
    size_t count;
} takt_union_rule;

/* Any text, which turns into calls once it has spelt the trigger. */
typedef struct takt_prose_rule {
    takt_text trigger;
    const takt_node *calls;
} takt_prose_rule;

typedef struct takt_array_rule {
    takt_node **items; /* One for each place of the prefix, and one for all the rest. */
    uint32_t prefix_count;
    takt_count_range length;
} takt_array_rule;

typedef struct takt_property {
    takt_node *value;
    size_t next_required; /* The first from this one on, or the number of properties. */
} takt_property;

typedef struct takt_object_rule {
    takt_literals keys; /* With their quotes, colon and space. */
    takt_property *properties;
    takt_node *extra_key; /* NULL if there are no other members. */
    takt_node *extra_value;
} takt_object_rule;

typedef struct takt_calls_rule {
    takt_literals starts;
    takt_node **values;
    takt_text end;
    takt_text separator;
    uint32_t most;
} takt_calls_rule;

enum { TAKT_NO_HEIGHT = UINT8_MAX };

struct takt_node {
    takt_node_kind kind;
    uint16_t id;
    /* The frames that its shallowest instance needs; TAKT_NO_HEIGHT if it has none. A node is
     * entered only where that many are left, so the depth limit is never a dead end. */
    uint8_t height;
    union {
        takt_union_rule any;
        takt_literals literals;
        const takt_number_rule *number;
        takt_string_rule string;
        takt_prose_rule prose;
        takt_array_rule array;
        takt_object_rule object;
        takt_calls_rule calls;
    };
};

struct takt_grammar {
    takt_node **nodes; /* By id. */
    takt_node *root;
    uint64_t source_hash[2]; /* Equal sources give equal grammars, which can share masks. */
};

static inline bool takt_node_fits(const takt_node *node, size_t depth) {
    return depth + node->height <= TAKT_MAX_GRAMMAR_DEPTH;
}

static inline takt_node *takt_array_item(const takt_array_rule *array, size_t index) {
    return array->items[takt_min(index, array->prefix_count)];
}

static inline size_t takt_next_required(const takt_object_rule *object, size_t from) {
    return from < object->keys.count ? object->properties[from].next_required : object->keys.count;
}

#endif
