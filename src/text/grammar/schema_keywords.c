/* Every keyword that takt knows. One that is not here is refused, since it might constrain. */
#include <math.h>

#include "text/grammar/schema.h"

enum { STEPS_PER_KEYWORD = 32 };

static const struct {
    const char *name;
    unsigned types;
} type_names[] = {
    {"null", TAKT_TYPE_NULL},       {"boolean", TAKT_TYPE_BOOLEAN},
    {"integer", TAKT_TYPE_INTEGER}, {"number", TAKT_TYPE_INTEGER | TAKT_TYPE_FRACTION},
    {"string", TAKT_TYPE_STRING},   {"array", TAKT_TYPE_ARRAY},
    {"object", TAKT_TYPE_OBJECT},
};

static unsigned type_named(const json_t *name) {
    for (size_t i = 0; i < TAKT_COUNT(type_names); i++) {
        if (takt_text_is(takt_json_text(name), type_names[i].name))
            return type_names[i].types;
    }
    return 0;
}

unsigned takt_types_named(const json_t *type) {
    if (json_array_size(type) > TAKT_COUNT(type_names))
        return 0;
    unsigned types = type_named(type);
    for (size_t i = 0; i < json_array_size(type); i++) {
        const unsigned named = type_named(json_array_get(type, i));
        if (named == 0)
            return 0;
        types |= named;
    }
    return types;
}

/* ---- The shapes of their values ---- */

typedef enum shape {
    ANYTHING,
    ARRAY,
    BOOLEAN,
    COUNT,
    DISCRIMINATOR,
    NUMBER,
    SCHEMA,
    SCHEMA_LIST,
    SCHEMA_MAP,
    STRING,
    STRING_LIST,
    TYPES,
} shape;

static const char *const shape_names[] = {
    [ARRAY] = "an array",
    [BOOLEAN] = "true or false",
    [COUNT] = "a whole number, 0 or more",
    [DISCRIMINATOR] = "an object with a propertyName",
    [NUMBER] = "a number",
    [SCHEMA] = "a schema",
    [SCHEMA_LIST] = "an array of one or more schemas",
    [SCHEMA_MAP] = "an object of schemas",
    [STRING] = "a string",
    [STRING_LIST] = "an array of strings",
    [TYPES] = "the name of a JSON type, or an array of them",
};

static bool has_shape(json_t *value, shape wanted);

static bool all_have_shape(json_t *container, shape wanted) {
    for (size_t i = 0; i < json_array_size(container); i++) {
        if (!has_shape(json_array_get(container, i), wanted))
            return false;
    }
    const char *key;
    json_t *member;
    json_object_foreach(container, key, member) {
        if (!has_shape(member, wanted))
            return false;
    }
    return true;
}

static bool has_shape(json_t *value, shape wanted) {
    const double number = json_number_value(value);
    switch (wanted) {
    case ARRAY:
        return json_is_array(value);
    case BOOLEAN:
        return json_is_boolean(value);
    case COUNT:
        return json_is_number(value) && number >= 0 && number == floor(number);
    case DISCRIMINATOR:
        return json_is_string(json_object_get(value, "propertyName"));
    case NUMBER:
        return json_is_number(value);
    case SCHEMA:
        return takt_is_schema(value);
    case SCHEMA_LIST:
        return json_array_size(value) > 0 && all_have_shape(value, SCHEMA);
    case SCHEMA_MAP:
        return json_is_object(value) && all_have_shape(value, SCHEMA);
    case STRING:
        return json_is_string(value);
    case STRING_LIST:
        return json_is_array(value) && all_have_shape(value, STRING);
    case TYPES:
        return takt_types_named(value) != 0;
    default:
        return true;
    }
}

/* ---- Keywords ---- */

typedef enum role { CONSTRAINS, BRANCHES, INCLUDES } role;

static const struct {
    const char *name;
    shape shape;
    role role;
} keywords[] = {
    {"type", TYPES},
    {"enum", ARRAY},
    {"const", ANYTHING},
    {"$ref", STRING, INCLUDES},
    {"allOf", SCHEMA_LIST, INCLUDES},
    {"anyOf", SCHEMA_LIST, BRANCHES},
    {"oneOf", SCHEMA_LIST, BRANCHES},
    {"properties", SCHEMA_MAP},
    {"required", STRING_LIST},
    {"additionalProperties", SCHEMA},
    {"patternProperties", SCHEMA_MAP},
    {"propertyNames", SCHEMA},
    {"discriminator", DISCRIMINATOR},
    {"items", SCHEMA},
    {"prefixItems", SCHEMA_LIST},
    {"minItems", COUNT},
    {"maxItems", COUNT},
    {"uniqueItems", BOOLEAN},
    {"minLength", COUNT},
    {"maxLength", COUNT},
    {"pattern", STRING},
    {"format", STRING},
    {"minimum", NUMBER},
    {"maximum", NUMBER},
    {"exclusiveMinimum", NUMBER},
    {"exclusiveMaximum", NUMBER},
};

static const char *const annotations[] = {
    "title",    "description", "default",         "examples",         "example",
    "$schema",  "$comment",    "$defs",           "definitions",      "$anchor",
    "readOnly", "writeOnly",   "contentEncoding", "contentMediaType", "contentSchema",
    "xml",      "deprecated",  "externalDocs",
};

static bool is_annotation(const char *name) {
    for (size_t i = 0; i < TAKT_COUNT(annotations); i++) {
        if (strcmp(name, annotations[i]) == 0)
            return true;
    }
    return strncmp(name, "x-", 2) == 0;
}

static takt_status check_keyword(takt_schemas *schemas, takt_keyword_place place, json_t *value,
                                 takt_keyword_summary *summary) {
    TAKT_TRY(takt_builder_spend(schemas->builder, STEPS_PER_KEYWORD));
    for (size_t i = 0; i < TAKT_COUNT(keywords); i++) {
        if (strcmp(place.keyword, keywords[i].name) != 0)
            continue;
        if (!has_shape(value, keywords[i].shape))
            return takt_schema_fail(schemas, place, TAKT_ERR_ARGUMENT, "it must be %s",
                                    shape_names[keywords[i].shape]);
        summary->constrains |= keywords[i].role == CONSTRAINS;
        summary->branches |= keywords[i].role == BRANCHES;
        return TAKT_OK;
    }
    /* Below the root, an $id would change what the pointers inside it mean. */
    const bool names_root = strcmp(place.keyword, "$id") == 0 && place.schema == schemas->root;
    if (names_root || is_annotation(place.keyword))
        return TAKT_OK;
    return takt_schema_fail(schemas, place, TAKT_ERR_UNSUPPORTED, "this keyword is not supported");
}

takt_status takt_schema_check(takt_schemas *schemas, json_t *schema, takt_keyword_summary *out) {
    takt_memo_entry *known;
    const uintptr_t address = (uintptr_t)schema;
    const takt_text key = {(const char *)&address, sizeof address};
    TAKT_TRY(takt_memo_find(schemas->builder, &schemas->memo, TAKT_MEMO_KEYWORDS, key, &known));
    takt_keyword_summary *summary = known->value;
    if (!summary) {
        TAKT_NEW_SCRATCH(schemas->builder, summary, 1);
        const char *name;
        json_t *value;
        json_object_foreach(schema, name, value) {
            TAKT_TRY(check_keyword(schemas, (takt_keyword_place){schema, name}, value, summary));
        }
        known->value = summary;
    }
    *out = *summary;
    return TAKT_OK;
}
