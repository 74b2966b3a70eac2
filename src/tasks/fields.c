#include "tasks/fields.h"

#include <ctype.h>
#include <errno.h>

/* With 15 digits 0.1 stays 0.1, but some numbers need 17. */
#define SHORT_LAYOUT (JSON_ENCODE_ANY | JSON_REAL_PRECISION(15))
#define EXACT_LAYOUT (JSON_ENCODE_ANY | JSON_REAL_PRECISION(17))

/* Writes at most `capacity` bytes, and returns the whole size, or 0 for want of memory. */
static size_t dump(const json_t *value, char *text, size_t capacity) {
    const size_t size = json_dumpb(value, text, capacity, SHORT_LAYOUT);
    if (size == 0)
        return 0;
    /* Fewer digits may take more bytes, since they can bring an exponent. */
    if (size > capacity)
        return json_dumpb(value, text, capacity, EXACT_LAYOUT);
    errno = 0;
    json_t *read = json_loadb(text, size, JSON_ALLOW_NUL, NULL);
    if (!read && errno == ENOMEM)
        return 0;
    const bool is_exact = json_equal(read, value);
    json_decref(read);
    return is_exact ? size : json_dumpb(value, text, capacity, EXACT_LAYOUT);
}

takt_status takt_schema_check_open(takt_schema_check *check, json_t *schema, takt_arena *arena,
                                   takt_error *error) {
    const size_t size = json_dumpb(schema, NULL, 0, EXACT_LAYOUT);
    char *source = takt_arena_alloc(arena, size + 1, 1);
    const size_t written = source && size > 0 ? dump(schema, source, size) : 0;
    if (written == 0)
        return takt_fail_memory(error, "the schema");
    source[written] = '\0';
    *check = (takt_schema_check){.schema = schema, .source = source};
    return takt_grammar_compile(TAKT_FORMAT_JSON_SCHEMA, takt_text_of(source), arena,
                                &check->grammar, error);
}

/* Follows a reference to one of the root's definitions. */
static const json_t *referred(const json_t *root, const json_t *schema) {
    const char *reference = json_string_value(json_object_get(schema, "$ref"));
    const char *name = reference ? strrchr(reference, '/') : NULL;
    if (!name)
        return schema;
    const json_t *definitions = json_object_get(root, "$defs");
    return json_object_get(definitions ? definitions : json_object_get(root, "definitions"),
                           name + 1);
}

/* Of alternatives, the first that has members or items to put in order. */
static const json_t *plain_schema(const json_t *root, const json_t *schema) {
    const json_t *branches = json_object_get(schema, "anyOf");
    for (size_t i = 0; i < json_array_size(branches); i++) {
        const json_t *branch = referred(root, json_array_get(branches, i));
        if (json_object_get(branch, "properties") || json_object_get(branch, "items"))
            return branch;
    }
    return referred(root, schema);
}

bool takt_fields_add_missing(json_t *object, json_t *more) {
    /* json_object_update_missing() does not tell when it fails. */
    const char *name = NULL;
    size_t size = 0;
    json_t *value = NULL;
    json_object_keylen_foreach(more, name, size, value) {
        if (!json_object_getn(object, name, size) && json_object_setn(object, name, size, value))
            return false;
    }
    return true;
}

static json_t *in_order(const json_t *root, const json_t *schema, json_t *value, size_t depth);

static bool order_items(const json_t *root, const json_t *schema, json_t *array, size_t depth,
                        json_t *items) {
    const json_t *item_schema = json_object_get(schema, "items");
    for (size_t i = 0; i < json_array_size(array); i++) {
        json_t *item = in_order(root, item_schema, json_array_get(array, i), depth + 1);
        if (json_array_append_new(items, item) != 0)
            return false;
    }
    return true;
}

static bool order_members(const json_t *root, const json_t *schema, json_t *object, size_t depth,
                          json_t *members) {
    const char *name = NULL;
    const json_t *member_schema = NULL;
    json_object_foreach(json_object_get(schema, "properties"), name, member_schema) {
        json_t *member = json_object_get(object, name);
        if (member && json_object_set_new(members, name,
                                          in_order(root, member_schema, member, depth + 1)) != 0)
            return false;
    }
    return takt_fields_add_missing(members, object);
}

/* The grammar wants members in the schema's order. jansson keeps them in the order of insertion.
 * What nests too deeply is left for the grammar to refuse. NULL for want of memory. */
static json_t *in_order(const json_t *root, const json_t *schema, json_t *value, size_t depth) {
    const bool is_array = json_is_array(value);
    if (depth > TAKT_MAX_GRAMMAR_DEPTH || (!is_array && !json_is_object(value)))
        return json_incref(value);
    schema = plain_schema(root, schema);
    json_t *ordered = is_array ? json_array() : json_object();
    if (ordered && (is_array ? order_items : order_members)(root, schema, value, depth, ordered))
        return ordered;
    json_decref(ordered);
    return NULL;
}

takt_status takt_fields_write(takt_schema_check *check, json_t *object, takt_fields *fields) {
    if (!json_is_object(object))
        return TAKT_ERR_FORMAT;
    json_t *ordered = in_order(check->schema, check->schema, object, 0);
    const size_t size = dump(ordered, fields->text, TAKT_MAX_FIELDS_BYTES);
    json_decref(ordered);
    if (size == 0)
        return TAKT_ERR_SYSTEM;
    if (size > TAKT_MAX_FIELDS_BYTES)
        return TAKT_ERR_FORMAT;
    fields->text[size] = '\0';

    takt_grammar_state state;
    takt_grammar_begin(check->grammar, &state);
    const bool is_valid =
        takt_grammar_accept(check->grammar, &state, (takt_text){fields->text, size}) &&
        takt_grammar_may_end(check->grammar, &state);
    return is_valid ? TAKT_OK : TAKT_ERR_FORMAT;
}

/* ---- Values from text ---- */

static bool names_a_number(const json_t *type) {
    const takt_text name = takt_text_of(json_string_value(type));
    return takt_text_is(name, "integer") || takt_text_is(name, "number");
}

static bool takes_numbers(const json_t *root, const json_t *schema, size_t depth) {
    schema = referred(root, schema);
    const json_t *types = json_object_get(schema, "type");
    const json_t *constants = json_object_get(schema, "enum");
    const json_t *branches = json_object_get(schema, "anyOf");
    bool takes = names_a_number(types) || json_is_number(json_object_get(schema, "const"));
    for (size_t i = 0; i < json_array_size(types); i++)
        takes |= names_a_number(json_array_get(types, i));
    for (size_t i = 0; i < json_array_size(constants); i++)
        takes |= json_is_number(json_array_get(constants, i));
    for (size_t i = 0; i < json_array_size(branches) && depth < 2; i++)
        takes |= takes_numbers(root, json_array_get(branches, i), depth + 1);
    return takes;
}

/* People write +5 and 007, which JSON does not. NULL if the text is no number. */
static json_t *number_of(takt_text text) {
    char plain[64];
    if (text.size == 0 || text.size > sizeof plain)
        return NULL;
    size_t size = 0;
    size_t at = text.bytes[0] == '+' || text.bytes[0] == '-';
    if (text.bytes[0] == '-')
        plain[size++] = '-';
    while (at + 1 < text.size && text.bytes[at] == '0' && isdigit((uint8_t)text.bytes[at + 1]))
        at++;
    memcpy(plain + size, text.bytes + at, text.size - at);
    json_t *value = json_loadb(plain, size + text.size - at, JSON_DECODE_ANY, NULL);
    if (json_is_number(value))
        return value;
    json_decref(value);
    return NULL;
}

json_t *takt_field_of_text(const takt_schema_check *check, const char *name, takt_text text) {
    const json_t *property = json_object_get(json_object_get(check->schema, "properties"), name);
    errno = 0;
    json_t *number = takes_numbers(check->schema, property, 0) ? number_of(text) : NULL;
    return number || errno == ENOMEM ? number : json_stringn(text.bytes, text.size);
}
