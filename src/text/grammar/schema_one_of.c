/* A oneOf is an anyOf if no value meets two of its branches. That is proved from types, from
 * constants, and from a required property for which the same can be proved. */
#include "text/grammar/schema.h"

/* The search gives up early, which bounds its stack. */
enum { MOST_PROPERTY_DEPTH = 2, MOST_BRANCH_DEPTH = 8, STEPS_PER_PART = 40 };

static takt_status prove_empty(takt_schemas *schemas, const takt_parts *parts, size_t depth,
                               bool *empty);

static takt_status prove_by_constants(takt_schemas *schemas, const takt_parts *parts, bool *empty) {
    bool listed = false;
    for (size_t i = 0; !listed && takt_parts_constant(parts, i); i++)
        TAKT_TRY(takt_parts_list(schemas, parts, takt_parts_constant(parts, i), &listed));
    *empty = !listed;
    return TAKT_OK;
}

static takt_status prove_by_properties(takt_schemas *schemas, const takt_parts *parts, size_t depth,
                                       bool *empty) {
    for (size_t part = 0; part < parts->count; part++) {
        for (size_t i = 0; !*empty && takt_required_name(parts->items[part], i); i++) {
            const takt_text name = takt_json_text(takt_required_name(parts->items[part], i));
            takt_parts property;
            TAKT_TRY(takt_parts_of_property(schemas, parts, name, &property));
            TAKT_TRY(prove_empty(schemas, &property, depth + 1, empty));
        }
    }
    return TAKT_OK;
}

static takt_status prove_by_branches(takt_schemas *schemas, takt_parts parts, size_t depth,
                                     bool *empty) {
    const takt_keyword_place place = takt_parts_take_branches(&parts);
    if (!place.schema || __builtin_popcountll(parts.branched) > MOST_BRANCH_DEPTH)
        return TAKT_OK;
    const json_t *branches = takt_keyword_value(place);
    *empty = true;
    for (size_t i = 0; *empty && i < json_array_size(branches); i++) {
        takt_parts branch = parts;
        TAKT_TRY(takt_parts_add(schemas, &branch, json_array_get(branches, i)));
        TAKT_TRY(prove_empty(schemas, &branch, depth, empty));
    }
    return TAKT_OK;
}

static takt_status prove_empty(takt_schemas *schemas, const takt_parts *parts, size_t depth,
                               bool *empty) {
    TAKT_TRY(takt_builder_spend(schemas->builder, (parts->count + 1) * STEPS_PER_PART));
    const unsigned types = takt_parts_types(parts);
    *empty = types == 0;
    if (!*empty && takt_parts_find_constants(parts).schema)
        TAKT_TRY(prove_by_constants(schemas, parts, empty));
    if (!*empty && types == TAKT_TYPE_OBJECT && depth < MOST_PROPERTY_DEPTH)
        TAKT_TRY(prove_by_properties(schemas, parts, depth, empty));
    return *empty ? TAKT_OK : prove_by_branches(schemas, *parts, depth, empty);
}

takt_status takt_schema_check_one_of(takt_schemas *schemas, const takt_parts *parts,
                                     takt_keyword_place one_of) {
    const json_t *branches = takt_keyword_value(one_of);
    for (size_t second = 1; second < json_array_size(branches); second++) {
        takt_parts one = *parts;
        TAKT_TRY(takt_parts_add(schemas, &one, json_array_get(branches, second)));
        for (size_t first = 0; first < second; first++) {
            takt_parts both = one;
            bool empty;
            TAKT_TRY(takt_parts_add(schemas, &both, json_array_get(branches, first)));
            TAKT_TRY(prove_empty(schemas, &both, 0, &empty));
            if (!empty)
                return takt_schema_fail(schemas, one_of, TAKT_ERR_UNSUPPORTED,
                                        "branches %zu and %zu may overlap: give them different "
                                        "types or a required constant, or use anyOf",
                                        first, second);
        }
    }
    return TAKT_OK;
}
