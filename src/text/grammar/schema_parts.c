/* Gathers the schemas that apply to one value, and reads what they ask for together. */
#include <math.h>

#include "text/grammar/schema.h"

enum { STEPS_PER_PART = 8 };

_Static_assert(2 * TAKT_MAX_SCHEMA_PARTS <= 64, "`branched` has two bits for each part");

static takt_status too_many_parts(takt_schemas *schemas, takt_keyword_place place) {
    return takt_schema_fail(schemas, place, TAKT_ERR_LIMIT,
                            "it passes the limit of %d schemas for one value; a $ref may lead "
                            "back to itself with no array or object between",
                            TAKT_MAX_SCHEMA_PARTS);
}

static takt_status add_part(takt_schemas *schemas, takt_parts *parts, json_t *schema,
                            size_t depth) {
    parts->never |= json_is_false(schema);
    if (!json_is_object(schema))
        return takt_builder_spend(schemas->builder, 1);
    takt_keyword_summary summary;
    TAKT_TRY(takt_schema_check(schemas, schema, &summary));
    if (depth == TAKT_MAX_SCHEMA_PARTS || parts->count == TAKT_MAX_SCHEMA_PARTS) {
        const char *first_keyword = json_object_iter_key(json_object_iter(schema));
        if (first_keyword)
            return too_many_parts(schemas, (takt_keyword_place){schema, first_keyword});
    }
    if (summary.constrains || summary.branches)
        parts->items[parts->count++] = schema;

    if (json_object_get(schema, "$ref")) {
        json_t *target;
        TAKT_TRY(takt_schema_resolve(schemas, schema, &target));
        TAKT_TRY(add_part(schemas, parts, target, depth + 1));
    }
    const json_t *all_of = json_object_get(schema, "allOf");
    for (size_t i = 0; i < json_array_size(all_of); i++)
        TAKT_TRY(add_part(schemas, parts, json_array_get(all_of, i), depth + 1));
    return TAKT_OK;
}

takt_status takt_parts_add(takt_schemas *schemas, takt_parts *parts, json_t *schema) {
    return add_part(schemas, parts, schema, 0);
}

takt_status takt_parts_of_property(takt_schemas *schemas, const takt_parts *object, takt_text name,
                                   takt_parts *out) {
    *out = (takt_parts){0};
    TAKT_TRY(takt_builder_spend(schemas->builder, object->count * (STEPS_PER_PART + name.size)));
    for (size_t i = 0; i < object->count; i++) {
        const json_t *part = object->items[i];
        json_t *schema =
            json_object_getn(json_object_get(part, "properties"), name.bytes, name.size);
        if (!schema && !json_object_get(part, "patternProperties"))
            schema = json_object_get(part, "additionalProperties");
        TAKT_TRY(takt_parts_add(schemas, out, schema));
    }
    return TAKT_OK;
}

takt_keyword_place takt_parts_take_branches(takt_parts *parts) {
    for (size_t i = 0; i < 2 * parts->count; i++) {
        const takt_keyword_place place = {parts->items[i / 2], i % 2 ? "oneOf" : "anyOf"};
        const uint64_t bit = (uint64_t)1 << i;
        if (!(parts->branched & bit) && takt_keyword_value(place)) {
            parts->branched |= bit;
            return place;
        }
    }
    return (takt_keyword_place){0};
}

takt_keyword_place takt_parts_find(const takt_parts *parts, const char *keyword) {
    for (size_t i = 0; i < parts->count; i++) {
        if (json_object_get(parts->items[i], keyword))
            return (takt_keyword_place){parts->items[i], keyword};
    }
    return (takt_keyword_place){NULL, keyword};
}

unsigned takt_parts_types(const takt_parts *parts) {
    unsigned types = parts->key_of ? TAKT_TYPE_STRING : TAKT_ALL_TYPES;
    for (size_t i = 0; i < parts->count; i++) {
        const json_t *type = json_object_get(parts->items[i], "type");
        if (type)
            types &= takt_types_named(type);
    }
    return parts->never ? 0 : types;
}

takt_status takt_parts_length(takt_schemas *schemas, const takt_parts *parts, const char *least,
                              const char *most, takt_count_range *out) {
    *out = (takt_count_range){0, TAKT_UNBOUNDED};
    for (size_t i = 0; i < parts->count; i++) {
        const takt_keyword_place place = {parts->items[i], least};
        const double lower = json_number_value(takt_keyword_value(place));
        if (lower > (double)TAKT_MAX_GRAMMAR_COUNT)
            return takt_schema_fail(schemas, place, TAKT_ERR_LIMIT, "it passes the limit of %d",
                                    TAKT_MAX_GRAMMAR_COUNT);
        out->least = (uint32_t)fmax(out->least, lower);
        const json_t *upper = json_object_get(parts->items[i], most);
        if (upper && json_number_value(upper) < out->most)
            out->most = (uint32_t)json_number_value(upper);
    }
    if (out->most != TAKT_UNBOUNDED)
        out->most = (uint32_t)takt_min(out->most, TAKT_MAX_GRAMMAR_COUNT);
    return TAKT_OK;
}

const json_t *takt_required_name(const json_t *schema, size_t index) {
    const json_t *required = json_object_get(schema, "required");
    if (index != json_array_size(required))
        return json_array_get(required, index);
    return json_object_get(json_object_get(schema, "discriminator"), "propertyName");
}
