#include "tasks/fields.h"

/* Enough digits for any number that a person wrote, and too few to show its binary error. */
#define LAYOUT (JSON_ENCODE_ANY | JSON_REAL_PRECISION(15))

takt_status takt_schema_check_open(takt_schema_check *check, json_t *schema, takt_arena *arena,
                                   takt_error *error) {
    const size_t size = json_dumpb(schema, NULL, 0, LAYOUT);
    char *source = takt_arena_alloc(arena, size + 1, 1);
    if (!source)
        return takt_fail_memory(error, "the schema");
    json_dumpb(schema, source, size, LAYOUT);
    *check = (takt_schema_check){.schema = schema, .source = source};
    return takt_grammar_compile(TAKT_FORMAT_JSON_SCHEMA, takt_text_of(source), arena,
                                &check->grammar, error);
}

/* Follows a reference to one of the root's definitions, and looks past an alternative of null. */
static const json_t *plain_schema(const json_t *root, const json_t *schema) {
    const json_t *branches = json_object_get(schema, "anyOf");
    if (branches)
        schema = json_array_get(branches, 0);
    const char *reference = json_string_value(json_object_get(schema, "$ref"));
    const char *name = reference ? strrchr(reference, '/') : NULL;
    if (!name)
        return schema;
    const json_t *definitions = json_object_get(root, "$defs");
    return json_object_get(definitions ? definitions : json_object_get(root, "definitions"),
                           name + 1);
}

/* The grammar wants members in the schema's order. jansson keeps them in the order of insertion. */
static json_t *in_order(const json_t *root, const json_t *schema, json_t *value, size_t depth) {
    if (depth > TAKT_MAX_GRAMMAR_DEPTH)
        return NULL;
    schema = plain_schema(root, schema);
    if (json_is_array(value)) {
        const json_t *item_schema = json_object_get(schema, "items");
        json_t *items = json_array();
        for (size_t i = 0; i < json_array_size(value); i++) {
            json_t *item = in_order(root, item_schema, json_array_get(value, i), depth + 1);
            if (json_array_append_new(items, item) != 0) {
                json_decref(items);
                return NULL;
            }
        }
        return items;
    }
    if (!json_is_object(value))
        return json_incref(value);

    json_t *members = json_object();
    const char *name = NULL;
    const json_t *member_schema = NULL;
    json_object_foreach(json_object_get(schema, "properties"), name, member_schema) {
        json_t *member = json_object_get(value, name);
        if (member)
            json_object_set_new(members, name, in_order(root, member_schema, member, depth + 1));
    }
    if (json_object_update_missing(members, value) == 0)
        return members;
    json_decref(members);
    return NULL;
}

bool takt_fields_write(takt_schema_check *check, json_t *object, takt_fields *fields) {
    json_t *ordered = in_order(check->schema, check->schema, object, 0);
    const size_t size = json_dumpb(ordered, fields->text, TAKT_MAX_FIELDS_BYTES, LAYOUT);
    json_decref(ordered);
    if (size == 0 || size > TAKT_MAX_FIELDS_BYTES)
        return false;
    fields->text[size] = '\0';

    takt_grammar_state state;
    takt_grammar_begin(check->grammar, &state);
    return takt_grammar_accept(check->grammar, &state, (takt_text){fields->text, size}) &&
           takt_grammar_may_end(check->grammar, &state);
}
