/* A value is a union: of one node for each type, for each way through its anyOf and oneOf. */
#include "text/grammar/schema.h"

enum { STEPS_PER_PART = 160, FEW_LITERAL_SETS = 4 };

typedef struct takt_pending_value {
    struct takt_pending_value *next;
    takt_node *node;
    takt_text parts; /* As key_of() gives them. */
} pending_value;

/* What one set of parts, with no branch left open, came to. */
typedef struct offers {
    takt_node *nodes[6];
    size_t count;
    takt_keyword_place obstacle;
} offers;

static takt_text key_of(const takt_parts *parts) {
    const char *start = (const char *)parts;
    return (takt_text){start, (size_t)((const char *)(parts->items + parts->count) - start)};
}

static void add_once(takt_parts *parts, json_t *schema) {
    for (size_t i = 0; i < parts->count; i++) {
        if (parts->items[i] == schema)
            return;
    }
    parts->items[parts->count++] = schema;
}

takt_status takt_schema_value(takt_schemas *schemas, const takt_parts *parts, takt_node **out) {
    static const takt_node empty = {.kind = TAKT_NODE_UNION, .height = TAKT_NO_HEIGHT};
    takt_builder *builder = schemas->builder;
    if (parts->never)
        return takt_builder_add(builder, &empty, out);
    takt_parts distinct = {.key_of = parts->key_of};
    for (size_t i = 0; i < parts->count; i++)
        add_once(&distinct, parts->items[i]);

    takt_memo_entry *known;
    TAKT_TRY(takt_memo_find(builder, &schemas->memo, TAKT_MEMO_VALUE, key_of(&distinct), &known));
    if (!known->value) {
        pending_value *pending;
        TAKT_NEW_SCRATCH(builder, pending, 1);
        *pending = (pending_value){.next = schemas->pending, .parts = known->key};
        TAKT_TRY(takt_builder_add(builder, &empty, &pending->node));
        schemas->pending = pending;
        known->value = pending->node;
    }
    *out = known->value;
    return TAKT_OK;
}

/* ---- Alternatives ---- */

static takt_status add_alternative(takt_schemas *schemas, takt_node *node) {
    if (schemas->alternative_count == TAKT_MAX_GRAMMAR_NODES)
        return takt_fail_limit(schemas->builder, TAKT_MAX_GRAMMAR_NODES, "nodes in a grammar");
    schemas->alternatives[schemas->alternative_count++] = node;
    return TAKT_OK;
}

takt_status takt_schema_offer(takt_schemas *schemas, const takt_node *node,
                              takt_keyword_place obstacle) {
    takt_node *added;
    TAKT_TRY(takt_builder_add(schemas->builder, node, &added));
    schemas->obstacles[added->id] = obstacle;
    return add_alternative(schemas, added);
}

static takt_status offer_each_type(takt_schemas *schemas, const takt_parts *parts) {
    TAKT_TRY(takt_builder_spend(schemas->builder, (parts->count + 1) * STEPS_PER_PART));
    /* Whatever the types, so that a broken pattern never passes unnoticed. */
    takt_string_rule string;
    TAKT_TRY(takt_parts_string(schemas, parts, &string));
    const takt_keyword_place constants = takt_parts_find_constants(parts);
    if (constants.schema)
        return takt_schema_locate(schemas, constants,
                                  takt_offer_constants(schemas, parts, &string));

    const unsigned types = takt_parts_types(parts);
    if (types == 0)
        schemas->obstacle = takt_parts_find(parts, "type");
    TAKT_TRY(takt_offer_scalars(schemas, parts, &string));
    if (types & TAKT_TYPE_ARRAY)
        TAKT_TRY(takt_schema_locate(schemas, takt_parts_find(parts, "prefixItems"),
                                    takt_offer_array(schemas, parts)));
    if (types & TAKT_TYPE_OBJECT)
        TAKT_TRY(takt_schema_locate(schemas, takt_parts_find(parts, "properties"),
                                    takt_offer_object(schemas, parts)));
    return TAKT_OK;
}

/* Parts that only branch are left out, so every anyOf that names a definition shares its nodes. */
static takt_status offer_branch(takt_schemas *schemas, const takt_parts *parts) {
    takt_parts own = {.key_of = parts->key_of};
    for (size_t i = 0; i < parts->count; i++) {
        takt_keyword_summary summary;
        TAKT_TRY(takt_schema_check(schemas, parts->items[i], &summary));
        if (summary.constrains)
            add_once(&own, parts->items[i]);
    }
    takt_memo_entry *known;
    TAKT_TRY(takt_memo_find(schemas->builder, &schemas->memo, TAKT_MEMO_ALTERNATIVES, key_of(&own),
                            &known));
    offers *made = known->value;
    if (made) {
        schemas->obstacle = made->obstacle;
        for (size_t i = 0; i < made->count; i++)
            TAKT_TRY(add_alternative(schemas, made->nodes[i]));
        return TAKT_OK;
    }

    const size_t first = schemas->alternative_count;
    TAKT_TRY(offer_each_type(schemas, &own));
    TAKT_NEW_SCRATCH(schemas->builder, made, 1);
    made->obstacle = schemas->obstacle;
    for (size_t i = first; i < schemas->alternative_count; i++)
        made->nodes[made->count++] = schemas->alternatives[i];
    known->value = made;
    return TAKT_OK;
}

static takt_status offer_branches(takt_schemas *schemas, takt_parts parts) {
    if (parts.never)
        return TAKT_OK;
    TAKT_TRY(takt_builder_spend(schemas->builder, STEPS_PER_PART / 8 * (parts.count + 1)));
    const takt_keyword_place place = takt_parts_take_branches(&parts);
    if (!place.schema)
        return offer_branch(schemas, &parts);

    takt_status status = TAKT_OK;
    if (strcmp(place.keyword, "oneOf") == 0)
        status = takt_schema_check_one_of(schemas, &parts, place);
    const json_t *branches = takt_keyword_value(place);
    for (size_t i = 0; status == TAKT_OK && i < json_array_size(branches); i++) {
        takt_parts branch = parts;
        status = takt_parts_add(schemas, &branch, json_array_get(branches, i));
        if (status == TAKT_OK)
            status = offer_branches(schemas, branch);
    }
    schemas->obstacle = place;
    return takt_schema_locate(schemas, place, status);
}

/* An anyOf of many constants then takes one reading, and not one for each. */
static takt_status merge_literals(takt_schemas *schemas) {
    size_t set_count = 0;
    size_t text_count = 0;
    for (size_t i = 0; i < schemas->alternative_count; i++) {
        if (schemas->alternatives[i]->kind == TAKT_NODE_LITERALS) {
            set_count++;
            text_count += schemas->alternatives[i]->literals.count;
        }
    }
    if (set_count <= FEW_LITERAL_SETS)
        return TAKT_OK;

    takt_text *texts;
    TAKT_NEW_SCRATCH(schemas->builder, texts, text_count);
    takt_text *next = texts;
    size_t kept = 0;
    for (size_t i = 0; i < schemas->alternative_count; i++) {
        takt_node *node = schemas->alternatives[i];
        if (node->kind != TAKT_NODE_LITERALS) {
            schemas->alternatives[kept++] = node;
            continue;
        }
        for (size_t j = 0; j < node->literals.count; j++)
            *next++ = (takt_text){node->literals.sorted[j].bytes, node->literals.sorted[j].size};
    }
    schemas->alternative_count = kept;
    takt_node merged = {.kind = TAKT_NODE_LITERALS};
    TAKT_TRY(takt_literals_build(schemas->builder, texts, text_count, &merged.literals));
    return takt_schema_offer(schemas, &merged, (takt_keyword_place){0});
}

static takt_status fill_value(takt_schemas *schemas, const pending_value *pending) {
    takt_parts parts = {0};
    memcpy(&parts, pending->parts.bytes, pending->parts.size);
    schemas->alternative_count = 0;
    schemas->obstacle = (takt_keyword_place){0};
    TAKT_TRY(offer_branches(schemas, parts));
    TAKT_TRY(takt_schema_locate(schemas, schemas->obstacle, merge_literals(schemas)));
    if (schemas->alternative_count > TAKT_MAX_GRAMMAR_READINGS)
        return takt_schema_fail(schemas, schemas->obstacle, TAKT_ERR_LIMIT,
                                "it passes the limit of %d alternatives for one value",
                                TAKT_MAX_GRAMMAR_READINGS);

    takt_union_rule *any = &pending->node->any;
    TAKT_NEW_KEPT(schemas->builder, any->alternatives, schemas->alternative_count);
    for (; any->count < schemas->alternative_count; any->count++)
        any->alternatives[any->count] = schemas->alternatives[any->count];
    schemas->obstacles[pending->node->id] = schemas->obstacle;
    return TAKT_OK;
}

/* ---- Schemas ---- */

takt_status takt_schemas_init(takt_schemas *schemas, takt_builder *builder, json_t *document) {
    *schemas = (takt_schemas){.builder = builder, .document = document};
    TAKT_NEW_SCRATCH(builder, schemas->alternatives, TAKT_MAX_GRAMMAR_NODES);
    TAKT_NEW_SCRATCH(builder, schemas->obstacles, TAKT_MAX_GRAMMAR_NODES);
    return TAKT_OK;
}

takt_status takt_schema_compile(takt_schemas *schemas, json_t *root, takt_node **out) {
    if (!takt_is_schema(root))
        return takt_fail(schemas->builder->error, TAKT_ERR_ARGUMENT,
                         "a schema must be an object, true or false");
    const size_t first_node = schemas->builder->node_count;
    schemas->root = root;
    takt_parts parts = {0};
    TAKT_TRY(takt_parts_add(schemas, &parts, root));
    TAKT_TRY(takt_schema_value(schemas, &parts, out));
    while (schemas->pending) {
        const pending_value *pending = schemas->pending;
        schemas->pending = pending->next;
        TAKT_TRY(fill_value(schemas, pending));
    }
    return takt_schema_measure(schemas, first_node, *out);
}
