/* An object is written as its named properties, in order, and then any others that it may have. */
#include <xxhash.h>

#include "text/grammar/schema.h"
#include "text/grammar/spelling.h"

typedef struct name_list {
    takt_text *names;
    bool *required;
    size_t count;
    uint16_t *slots; /* A hash table of places, counted from 1, that is at most half full. */
    size_t slot_count;
} name_list;

/* ---- Named properties ---- */

static takt_status add_name(takt_builder *builder, name_list *list, takt_text name, bool required) {
    uint16_t *slot = NULL;
    uint64_t at = XXH3_64bits(name.bytes, name.size);
    do {
        TAKT_TRY(takt_builder_spend(builder, 1 + name.size / 64));
        slot = &list->slots[at++ % list->slot_count];
    } while (*slot != 0 && !takt_text_equal(list->names[*slot - 1], name));

    if (*slot == 0) {
        if (list->count == TAKT_MAX_SCHEMA_PROPERTIES)
            return takt_fail_limit(builder, TAKT_MAX_SCHEMA_PROPERTIES, "properties in an object");
        list->names[list->count++] = name;
        *slot = (uint16_t)list->count;
    }
    list->required[*slot - 1] |= required;
    return TAKT_OK;
}

static takt_status list_names(takt_builder *builder, const takt_parts *parts, name_list *list) {
    size_t capacity = 0;
    for (size_t i = 0; i < parts->count; i++) {
        capacity += json_object_size(json_object_get(parts->items[i], "properties"));
        capacity += json_array_size(json_object_get(parts->items[i], "required")) + 1;
    }
    TAKT_NEW_SCRATCH(builder, list->names, capacity);
    TAKT_NEW_SCRATCH(builder, list->required, capacity);
    list->slot_count = 2 * takt_min(capacity, TAKT_MAX_SCHEMA_PROPERTIES);
    TAKT_NEW_SCRATCH(builder, list->slots, list->slot_count);
    for (size_t part = 0; part < parts->count; part++) {
        json_t *properties = json_object_get(parts->items[part], "properties");
        const char *name;
        json_t *schema;
        json_object_foreach(properties, name, schema) {
            TAKT_TRY(add_name(builder, list, takt_text_of(name), false));
        }
    }
    for (size_t part = 0; part < parts->count; part++) {
        const json_t *name;
        for (size_t i = 0; (name = takt_required_name(parts->items[part], i)) != NULL; i++)
            TAKT_TRY(add_name(builder, list, takt_json_text(name), true));
    }
    return TAKT_OK;
}

static takt_status compile_properties(takt_schemas *schemas, const takt_parts *parts,
                                      const name_list *list, takt_object_rule *object) {
    takt_text *keys;
    TAKT_NEW_SCRATCH(schemas->builder, keys, list->count);
    TAKT_NEW_KEPT(schemas->builder, object->properties, list->count);
    size_t next_required = list->count;
    for (size_t i = list->count; i-- > 0;) {
        takt_parts property;
        TAKT_TRY(takt_spell_key(schemas->builder, list->names[i], &keys[i]));
        TAKT_TRY(takt_parts_of_property(schemas, parts, list->names[i], &property));
        TAKT_TRY(takt_schema_value(schemas, &property, &object->properties[i].value));
        if (list->required[i])
            next_required = i;
        object->properties[i].next_required = next_required;
    }
    return takt_literals_build(schemas->builder, keys, list->count, &object->keys);
}

/* ---- Other members ---- */

/* Keys are constrained only as dictionaries need: by one pattern, with no named properties. */
static takt_status check_key_keywords(takt_schemas *schemas, const takt_parts *parts,
                                      const name_list *list) {
    size_t pattern_count = 0;
    for (size_t i = 0; i < parts->count; i++) {
        const takt_keyword_place patterns = {parts->items[i], "patternProperties"};
        const takt_keyword_place names = {parts->items[i], "propertyNames"};
        const json_t *these = takt_keyword_value(patterns);
        pattern_count += json_object_size(these);
        if (these && (json_object_size(these) != 1 || pattern_count > 1 || list->count > 0))
            return takt_schema_fail(schemas, patterns, TAKT_ERR_UNSUPPORTED,
                                    "it is supported with one pattern and no named properties");
        if (takt_keyword_value(names) && list->count > 0)
            return takt_schema_fail(schemas, names, TAKT_ERR_UNSUPPORTED,
                                    "it is not supported beside named properties");
    }
    return TAKT_OK;
}

static takt_status compile_dictionary_key(takt_schemas *schemas, const takt_parts *parts,
                                          takt_node **out) {
    json_t *patterned = takt_parts_find(parts, "patternProperties").schema;
    takt_parts key = {.key_of = patterned ? patterned : json_true()};
    for (size_t i = 0; i < parts->count; i++)
        TAKT_TRY(takt_parts_add(schemas, &key, json_object_get(parts->items[i], "propertyNames")));
    return takt_schema_value(schemas, &key, out);
}

static takt_status compile_unnamed_key(takt_builder *builder, const name_list *list,
                                       takt_node **out) {
    takt_node node = {.kind = TAKT_NODE_STRING, .string = takt_any_text};
    node.string.quoted = true;
    takt_conditions conditions = {.builder = builder};
    TAKT_TRY(takt_exclude_texts(&conditions, list->names, list->count));
    TAKT_TRY(takt_automaton_build(&conditions, &node.string.automaton));
    TAKT_TRY(takt_string_rule_finish(builder, &node.string));
    return takt_builder_add(builder, &node, out);
}

static takt_status compile_extras(takt_schemas *schemas, const takt_parts *parts,
                                  const name_list *list, takt_object_rule *object) {
    takt_parts value = {0};
    for (size_t i = 0; i < parts->count; i++) {
        json_t *patterns = json_object_get(parts->items[i], "patternProperties");
        json_t *schema = patterns ? json_object_iter_value(json_object_iter(patterns))
                                  : json_object_get(parts->items[i], "additionalProperties");
        TAKT_TRY(takt_parts_add(schemas, &value, schema));
    }
    /* A model that may add keys to a record tends never to stop. */
    const bool invited = takt_parts_find(parts, "additionalProperties").schema ||
                         takt_parts_find(parts, "patternProperties").schema ||
                         !takt_parts_find(parts, "properties").schema;
    if (value.never || !invited)
        return TAKT_OK;
    TAKT_TRY(takt_schema_value(schemas, &value, &object->extra_value));
    if (list->count == 0)
        return compile_dictionary_key(schemas, parts, &object->extra_key);
    return compile_unnamed_key(schemas->builder, list, &object->extra_key);
}

takt_status takt_offer_object(takt_schemas *schemas, const takt_parts *parts) {
    takt_node node = {.kind = TAKT_NODE_OBJECT, .height = TAKT_NO_HEIGHT};
    name_list list = {0};
    TAKT_TRY(list_names(schemas->builder, parts, &list));
    TAKT_TRY(check_key_keywords(schemas, parts, &list));
    TAKT_TRY(compile_properties(schemas, parts, &list, &node.object));
    TAKT_TRY(compile_extras(schemas, parts, &list, &node.object));
    return takt_schema_offer(schemas, &node, takt_parts_find(parts, "required"));
}
