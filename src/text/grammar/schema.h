/* Compiles JSON Schemas. Several schemas may apply to one value, through $ref, allOf and the branch
 * taken of an anyOf. These are its parts, and a node is made for all the parts at once. */
#ifndef TAKT_TEXT_GRAMMAR_SCHEMA_H
#define TAKT_TEXT_GRAMMAR_SCHEMA_H

#include "base/json.h"
#include "text/grammar/memo.h"
#include "text/grammar/node.h"

typedef struct takt_parts {
    /* Set if the value is an object's key: to the schema whose patternProperties it must match, or
     * to `true`. */
    json_t *key_of;
    size_t count;
    json_t *items[TAKT_MAX_SCHEMA_PARTS];
    uint64_t branched; /* Two bits a part: a branch of its anyOf, or its oneOf, has been added. */
    bool never;        /* One of them was `false`. */
} takt_parts;

typedef struct takt_keyword_place {
    json_t *schema; /* NULL if there is none. */
    const char *keyword;
} takt_keyword_place;

typedef struct takt_schemas {
    takt_builder *builder;
    json_t *document; /* Pointers in messages start here. */
    json_t *root;     /* And those in $ref here. */
    takt_memo memo;
    struct takt_pending_value *pending;
    takt_node **alternatives; /* Of the value in hand. */
    size_t alternative_count;
    takt_keyword_place obstacle;   /* What last ruled an alternative out. */
    takt_keyword_place *obstacles; /* By node: what to name if it has no instance. */
    bool error_has_place;
} takt_schemas;

enum {
    TAKT_TYPE_NULL = 1 << 0,
    TAKT_TYPE_BOOLEAN = 1 << 1,
    TAKT_TYPE_INTEGER = 1 << 2,
    TAKT_TYPE_FRACTION = 1 << 3, /* The other numbers. */
    TAKT_TYPE_STRING = 1 << 4,
    TAKT_TYPE_ARRAY = 1 << 5,
    TAKT_TYPE_OBJECT = 1 << 6,
    TAKT_ALL_TYPES = (1 << 7) - 1,
};

static inline bool takt_is_schema(const json_t *json) {
    return json_is_object(json) || json_is_boolean(json);
}

/* ---- schema.c ---- */

takt_status takt_schemas_init(takt_schemas *schemas, takt_builder *builder, json_t *document);

/* Compiles a schema that is its own root into a union, and refuses it if it has no instance. */
takt_status takt_schema_compile(takt_schemas *schemas, json_t *root, takt_node **out);

/* The union for these parts. It is filled in later, so nesting and recursion use no stack. */
takt_status takt_schema_value(takt_schemas *schemas, const takt_parts *parts, takt_node **out);

/* Adds an alternative to the value in hand. */
takt_status takt_schema_offer(takt_schemas *schemas, const takt_node *node,
                              takt_keyword_place obstacle);

/* ---- schema_place.c ---- */

/* If `status` is an error that has no place yet, puts this one before its message. */
takt_status takt_schema_locate(takt_schemas *schemas, takt_keyword_place place, takt_status status);

#define takt_schema_fail(schemas, place, status, ...)                                              \
    (takt_schema_locate(schemas, place,                                                            \
                        takt_fail((schemas)->builder->error, status, __VA_ARGS__)),                \
     (takt_status)(status))

/* Finds the schema that the $ref in `schema` points to. */
takt_status takt_schema_resolve(takt_schemas *schemas, json_t *schema, json_t **out);

/* ---- schema_keywords.c ---- */

typedef struct takt_keyword_summary {
    bool constrains; /* By a keyword of its own, and not through another schema. */
    bool branches;
} takt_keyword_summary;

/* Refuses unknown, unsupported and malformed keywords. The rest of the compiler relies on it. */
takt_status takt_schema_check(takt_schemas *schemas, json_t *schema, takt_keyword_summary *out);

/* 0 if it names none. */
unsigned takt_types_named(const json_t *type);

/* ---- schema_parts.c ---- */

/* Adds a schema, which may be NULL, with all that its $ref and allOf bring. */
takt_status takt_parts_add(takt_schemas *schemas, takt_parts *parts, json_t *schema);

/* The parts of one of an object's properties. */
takt_status takt_parts_of_property(takt_schemas *schemas, const takt_parts *object, takt_text name,
                                   takt_parts *out);

/* An anyOf or oneOf that is still open, which it marks as branched; no schema if none is. */
takt_keyword_place takt_parts_take_branches(takt_parts *parts);

/* The first part that has the keyword. */
takt_keyword_place takt_parts_find(const takt_parts *parts, const char *keyword);

unsigned takt_parts_types(const takt_parts *parts);

takt_status takt_parts_length(takt_schemas *schemas, const takt_parts *parts, const char *least,
                              const char *most, takt_count_range *out);

/* The names that one part requires, counting the property of a discriminator; NULL past them. */
const json_t *takt_required_name(const json_t *schema, size_t index);

static inline json_t *takt_keyword_value(takt_keyword_place place) {
    return json_object_get(place.schema, place.keyword);
}

/* ---- schema_one_of.c ---- */

/* Refuses a oneOf unless no value can meet `parts` and two of its branches. */
takt_status takt_schema_check_one_of(takt_schemas *schemas, const takt_parts *parts,
                                     takt_keyword_place one_of);

/* ---- schema_enum.c ---- */

/* The values of the first const or enum among the parts; NULL past them. */
json_t *takt_parts_constant(const takt_parts *parts, size_t index);
takt_keyword_place takt_parts_find_constants(const takt_parts *parts);

/* Whether a value has the parts' types, and is in each of their consts and enums. */
takt_status takt_parts_list(takt_schemas *schemas, const takt_parts *parts, json_t *value,
                            bool *listed);

takt_status takt_offer_constants(takt_schemas *schemas, const takt_parts *parts,
                                 const takt_string_rule *string);

/* ---- schema_scalars.c ---- */

typedef struct takt_bound_keyword {
    const char *name;
    int inward; /* 1 for a lower bound, and -1 for an upper. */
    bool exclusive;
} takt_bound_keyword;

extern const takt_bound_keyword takt_bound_keywords[4];

takt_status takt_parts_string(takt_schemas *schemas, const takt_parts *parts,
                              takt_string_rule *out);

takt_status takt_offer_scalars(takt_schemas *schemas, const takt_parts *parts,
                               const takt_string_rule *string);

/* ---- schema_array.c and schema_object.c ---- */

takt_status takt_offer_array(takt_schemas *schemas, const takt_parts *parts);
takt_status takt_offer_object(takt_schemas *schemas, const takt_parts *parts);

/* ---- schema_heights.c ---- */

/* Finds the heights of the nodes from `first_node` on, and refuses a root that has none. */
takt_status takt_schema_measure(takt_schemas *schemas, size_t first_node, const takt_node *root);

#endif
