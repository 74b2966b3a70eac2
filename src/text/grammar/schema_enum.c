/* const and enum: the values that also meet the keywords beside them become literals. */
#include <math.h>

#include "text/grammar/schema.h"
#include "text/grammar/spelling.h"

enum { STEPS_PER_PART = 24, STEPS_PER_COMPARISON = 4 };

takt_keyword_place takt_parts_find_constants(const takt_parts *parts) {
    const takt_keyword_place constant = takt_parts_find(parts, "const");
    return constant.schema ? constant : takt_parts_find(parts, "enum");
}

json_t *takt_parts_constant(const takt_parts *parts, size_t index) {
    const takt_keyword_place place = takt_parts_find_constants(parts);
    if (strcmp(place.keyword, "enum") == 0)
        return json_array_get(takt_keyword_value(place), index);
    return index == 0 ? takt_keyword_value(place) : NULL;
}

/* ---- Comparing ---- */

/* Exact, although not every integer is a double. Both are numbers. */
static int compare_numbers(const json_t *a, const json_t *b) {
    const double x = json_number_value(a);
    const double y = json_number_value(b);
    if (x != y || (json_is_real(a) && json_is_real(b)))
        return (x > y) - (x < y);
    if (x >= 0x1p63 && json_is_real(a) != json_is_real(b))
        return json_is_real(a) ? 1 : -1;
    const json_int_t i = json_is_real(a) ? (json_int_t)x : json_integer_value(a);
    const json_int_t j = json_is_real(b) ? (json_int_t)y : json_integer_value(b);
    return (i > j) - (i < j);
}

/* Unlike json_equal(), it takes 1 and 1.0 to be the same. */
static bool equal(json_t *a, json_t *b, size_t *steps) {
    *steps += STEPS_PER_COMPARISON + json_string_length(a) / 16;
    if (json_is_number(a) && json_is_number(b))
        return compare_numbers(a, b) == 0;
    if (json_is_array(a) && json_is_array(b) && json_array_size(a) == json_array_size(b)) {
        for (size_t i = 0; i < json_array_size(a); i++) {
            if (!equal(json_array_get(a, i), json_array_get(b, i), steps))
                return false;
        }
        return true;
    }
    if (json_is_object(a) && json_is_object(b) && json_object_size(a) == json_object_size(b)) {
        const char *key;
        json_t *member;
        json_object_foreach(a, key, member) {
            *steps += strlen(key);
            if (!equal(member, json_object_get(b, key), steps))
                return false;
        }
        return true;
    }
    return json_equal(a, b);
}

static bool is_among(json_t *value, const json_t *values, size_t *steps) {
    for (size_t i = 0; i < json_array_size(values); i++) {
        if (equal(json_array_get(values, i), value, steps))
            return true;
    }
    return false;
}

static unsigned type_of(const json_t *value) {
    const double number = json_number_value(value);
    if (json_is_number(value))
        return number == floor(number) ? TAKT_TYPE_INTEGER : TAKT_TYPE_FRACTION;
    if (json_is_string(value))
        return TAKT_TYPE_STRING;
    if (json_is_array(value))
        return TAKT_TYPE_ARRAY;
    if (json_is_object(value))
        return TAKT_TYPE_OBJECT;
    return json_is_null(value) ? TAKT_TYPE_NULL : TAKT_TYPE_BOOLEAN;
}

takt_status takt_parts_list(takt_schemas *schemas, const takt_parts *parts, json_t *value,
                            bool *listed) {
    const json_t *source = takt_keyword_value(takt_parts_find_constants(parts));
    *listed = (takt_parts_types(parts) & type_of(value)) != 0;
    for (size_t i = 0; i < parts->count; i++) {
        json_t *constant = json_object_get(parts->items[i], "const");
        const json_t *values = json_object_get(parts->items[i], "enum");
        size_t steps = STEPS_PER_PART;
        if (*listed && constant)
            *listed = equal(constant, value, &steps);
        if (*listed && values && values != source)
            *listed = is_among(value, values, &steps);
        TAKT_TRY(takt_builder_spend(schemas->builder, steps));
    }
    return TAKT_OK;
}

/* ---- The other keywords ---- */

static bool within_bounds(const takt_parts *parts, const json_t *number) {
    for (size_t part = 0; part < parts->count; part++) {
        for (size_t i = 0; i < TAKT_COUNT(takt_bound_keywords); i++) {
            const takt_bound_keyword keyword = takt_bound_keywords[i];
            const json_t *bound = json_object_get(parts->items[part], keyword.name);
            if (bound && compare_numbers(number, bound) * keyword.inward < keyword.exclusive)
                return false;
        }
    }
    return true;
}

/* Checking an array or an object against its keywords would take a second validator. */
static takt_status refuse_keywords_for(takt_schemas *schemas, const takt_parts *parts,
                                       unsigned type) {
    static const struct {
        const char *name;
        unsigned type;
    } keywords[] = {
        {"items", TAKT_TYPE_ARRAY},
        {"prefixItems", TAKT_TYPE_ARRAY},
        {"minItems", TAKT_TYPE_ARRAY},
        {"maxItems", TAKT_TYPE_ARRAY},
        {"uniqueItems", TAKT_TYPE_ARRAY},
        {"properties", TAKT_TYPE_OBJECT},
        {"required", TAKT_TYPE_OBJECT},
        {"additionalProperties", TAKT_TYPE_OBJECT},
        {"patternProperties", TAKT_TYPE_OBJECT},
        {"propertyNames", TAKT_TYPE_OBJECT},
        {"discriminator", TAKT_TYPE_OBJECT},
    };
    for (size_t i = 0; i < TAKT_COUNT(keywords); i++) {
        if (keywords[i].type != type)
            continue;
        const takt_keyword_place place = takt_parts_find(parts, keywords[i].name);
        if (place.schema)
            return takt_schema_fail(schemas, place, TAKT_ERR_UNSUPPORTED,
                                    "it is not supported beside a constant array or object");
    }
    return TAKT_OK;
}

static takt_status check_constant(takt_schemas *schemas, const takt_parts *parts,
                                  const takt_string_rule *string, json_t *value, bool *valid) {
    TAKT_TRY(takt_parts_list(schemas, parts, value, valid));
    if (!*valid)
        return TAKT_OK;
    TAKT_TRY(takt_builder_spend(schemas->builder,
                                parts->count * STEPS_PER_PART + json_string_length(value)));
    if (json_is_string(value))
        *valid = takt_string_matches(string, takt_json_text(value));
    else if (json_is_number(value))
        *valid = within_bounds(parts, value);
    return refuse_keywords_for(schemas, parts, type_of(value));
}

takt_status takt_offer_constants(takt_schemas *schemas, const takt_parts *parts,
                                 const takt_string_rule *string) {
    const takt_keyword_place place = takt_parts_find_constants(parts);
    takt_text *texts;
    TAKT_NEW_SCRATCH(schemas->builder, texts, json_array_size(takt_keyword_value(place)) + 1);
    size_t count = 0;
    json_t *value;
    for (size_t i = 0; (value = takt_parts_constant(parts, i)) != NULL; i++) {
        bool valid;
        TAKT_TRY(check_constant(schemas, parts, string, value, &valid));
        if (valid)
            TAKT_TRY(takt_spell_value(schemas->builder, value, &texts[count++]));
    }
    if (count == 0) {
        schemas->obstacle = place;
        return TAKT_OK;
    }
    takt_node node = {.kind = TAKT_NODE_LITERALS};
    TAKT_TRY(takt_literals_build(schemas->builder, texts, count, &node.literals));
    return takt_schema_offer(schemas, &node, place);
}
