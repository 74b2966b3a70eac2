/* Finds which nodes have an instance, and how deep the shallowest is. */
#include "text/grammar/schema.h"

/* The highest of the values that an array or an object must hold; NULL if it may be empty. */
static const takt_node *highest_member(const takt_node *node, size_t *steps) {
    const bool is_array = node->kind == TAKT_NODE_ARRAY;
    const size_t count = is_array ? takt_min(node->array.length.least, node->array.prefix_count + 1)
                                  : node->object.keys.count;
    const takt_node *highest = NULL;
    for (size_t i = 0; i < count; i++) {
        if (!is_array && node->object.properties[i].next_required != i)
            continue;
        const takt_node *member =
            is_array ? node->array.items[i] : node->object.properties[i].value;
        if (!highest || member->height > highest->height)
            highest = member;
    }
    *steps += count;
    return highest;
}

static size_t height_of(const takt_node *node, size_t *steps) {
    if (node->kind == TAKT_NODE_ARRAY || node->kind == TAKT_NODE_OBJECT) {
        const takt_node *highest = highest_member(node, steps);
        if (!highest)
            return 0;
        return highest->height < TAKT_MAX_GRAMMAR_DEPTH ? highest->height + 1U : TAKT_NO_HEIGHT;
    }
    size_t height = node->height;
    for (size_t i = 0; node->kind == TAKT_NODE_UNION && i < node->any.count; i++, ++*steps)
        height = takt_min(height, node->any.alternatives[i]->height);
    return height;
}

/* Follows what is required, down to a value with no alternative. */
static takt_status refuse_root(takt_schemas *schemas, const takt_node *value) {
    takt_keyword_place place = {0};
    size_t steps = 0;
    for (size_t depth = 0; value->any.count > 0; depth++) {
        const takt_node *container = value->any.alternatives[0];
        if (schemas->obstacles[container->id].schema)
            place = schemas->obstacles[container->id];
        if (depth == TAKT_MAX_GRAMMAR_DEPTH)
            return takt_schema_fail(schemas, place, TAKT_ERR_ARGUMENT,
                                    "every instance nests without end through a $ref, or past the "
                                    "limit of %d levels",
                                    TAKT_MAX_GRAMMAR_DEPTH);
        value = highest_member(container, &steps);
    }
    if (schemas->obstacles[value->id].schema)
        place = schemas->obstacles[value->id];
    return takt_schema_fail(schemas, place, TAKT_ERR_ARGUMENT,
                            "the schema has no instance that can be written");
}

takt_status takt_schema_measure(takt_schemas *schemas, size_t first_node, const takt_node *root) {
    takt_builder *builder = schemas->builder;
    /* Heights only fall, and members mostly come after what holds them. */
    for (bool changed = true; changed;) {
        changed = false;
        size_t steps = 0;
        for (size_t id = builder->node_count; id-- > first_node; steps++) {
            const uint8_t height = (uint8_t)height_of(builder->nodes[id], &steps);
            changed |= height != builder->nodes[id]->height;
            builder->nodes[id]->height = height;
        }
        TAKT_TRY(takt_builder_spend(builder, steps));
    }
    return root->height == TAKT_NO_HEIGHT ? refuse_root(schemas, root) : TAKT_OK;
}
