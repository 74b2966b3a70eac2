#include "text/grammar/schema.h"

static takt_status compile_item(takt_schemas *schemas, const takt_parts *array, size_t index,
                                takt_node **out) {
    takt_parts item = {0};
    for (size_t i = 0; i < array->count; i++) {
        json_t *schema = json_array_get(json_object_get(array->items[i], "prefixItems"), index);
        if (!schema)
            schema = json_object_get(array->items[i], "items");
        TAKT_TRY(takt_parts_add(schemas, &item, schema));
    }
    return takt_schema_value(schemas, &item, out);
}

takt_status takt_offer_array(takt_schemas *schemas, const takt_parts *parts) {
    takt_node node = {.kind = TAKT_NODE_ARRAY, .height = TAKT_NO_HEIGHT};
    takt_array_rule *array = &node.array;
    TAKT_TRY(takt_parts_length(schemas, parts, "minItems", "maxItems", &array->length));
    if (array->length.least > array->length.most) {
        schemas->obstacle = takt_parts_find(parts, "maxItems");
        return TAKT_OK;
    }
    for (size_t i = 0; i < parts->count; i++) {
        const takt_keyword_place unique = {parts->items[i], "uniqueItems"};
        if (json_is_true(takt_keyword_value(unique)) && array->length.most > 1)
            return takt_schema_fail(schemas, unique, TAKT_ERR_UNSUPPORTED,
                                    "it is not supported for arrays of more than one item");
        const json_t *prefix = json_object_get(parts->items[i], "prefixItems");
        array->prefix_count = (uint32_t)takt_max(array->prefix_count, json_array_size(prefix));
    }

    TAKT_NEW_KEPT(schemas->builder, array->items, array->prefix_count + (size_t)1);
    for (size_t i = 0; i <= array->prefix_count; i++)
        TAKT_TRY(compile_item(schemas, parts, i, &array->items[i]));
    return takt_schema_offer(schemas, &node, takt_parts_find(parts, "minItems"));
}
