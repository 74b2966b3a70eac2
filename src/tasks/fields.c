#include "tasks/fields.h"

#include <ctype.h>
#include <errno.h>

#include "text/grammar/node.h"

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
    json_t *read = json_loadb(text, size, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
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

/* ---- Members in order ----
 * The grammar wants members in the order of the branch that they meet, so its branches are tried in
 * turn. jansson keeps members in the order of insertion. */

/* Branches that differ only after a nested value multiply the work at every level. A step is a
 * byte that is checked. */
enum { MOST_STEPS = 1 << 20, STEPS_PER_VALUE = 16 };

typedef struct search {
    const takt_grammar *grammar;
    takt_fields *fields; /* The value that was checked last. */
    size_t steps;
    bool lacks_memory;
    takt_grammar_state state;
} search;

static bool goes_on(const search *s) {
    return !s->lacks_memory && s->steps < MOST_STEPS;
}

static bool meets(search *s, takt_node *node, const json_t *value) {
    const size_t size = dump(value, s->fields->text, TAKT_MAX_FIELDS_BYTES);
    s->steps += STEPS_PER_VALUE + size;
    s->lacks_memory |= size == 0;
    if (size == 0 || size > TAKT_MAX_FIELDS_BYTES)
        return false;
    s->fields->text[size] = '\0';

    takt_grammar part = *s->grammar;
    part.root = node;
    takt_grammar_begin(&part, &s->state);
    return takt_grammar_accept(&part, &s->state, (takt_text){s->fields->text, size}) &&
           takt_grammar_may_end(&part, &s->state);
}

static json_t *in_order(search *s, takt_node *node, json_t *value);

static bool order_items(search *s, const takt_array_rule *rule, json_t *array, json_t *items) {
    for (size_t i = 0; i < json_array_size(array); i++) {
        json_t *item = in_order(s, takt_array_item(rule, i), json_array_get(array, i));
        if (!item)
            return false;
        s->lacks_memory |= json_array_append_new(items, item) != 0;
    }
    return true;
}

/* Adds the member of this name, if there is one and it is not there yet. With no `node`, none is
 * allowed. */
static bool order_member(search *s, takt_node *node, takt_text name, json_t *object,
                         json_t *members) {
    json_t *member = json_object_getn(object, name.bytes, name.size);
    if (!member || json_object_getn(members, name.bytes, name.size))
        return true;
    json_t *ordered = node ? in_order(s, node, member) : NULL;
    if (ordered)
        s->lacks_memory |= json_object_setn_new(members, name.bytes, name.size, ordered) != 0;
    return ordered != NULL;
}

/* A new string, or NULL for want of memory. */
static json_t *property_name(const takt_object_rule *rule, size_t place) {
    const takt_literal *key = rule->keys.sorted;
    while (key->place != place)
        key++;
    return json_loadb(key->bytes, key->size - strlen(": "), JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
}

static bool order_members(search *s, const takt_object_rule *rule, json_t *object,
                          json_t *members) {
    for (size_t place = 0; place < rule->keys.count; place++) {
        json_t *name = property_name(rule, place);
        s->steps += STEPS_PER_VALUE;
        s->lacks_memory |= !name;
        const bool fits = name && order_member(s, rule->properties[place].value,
                                               takt_json_text(name), object, members);
        json_decref(name);
        if (!fits)
            return false;
    }
    takt_text name = {0};
    json_t *member = NULL;
    json_object_keylen_foreach(object, name.bytes, name.size, member) {
        if (!order_member(s, rule->extra_value, name, object, members))
            return false;
    }
    return true;
}

static json_t *in_order_of_branch(search *s, takt_node *branch, json_t *value) {
    const bool is_array = json_is_array(value) && branch->kind == TAKT_NODE_ARRAY;
    if (!is_array && !(json_is_object(value) && branch->kind == TAKT_NODE_OBJECT))
        return NULL;
    json_t *ordered = is_array ? json_array() : json_object();
    s->lacks_memory |= !ordered;
    const bool is_whole = ordered && (is_array ? order_items(s, &branch->array, value, ordered)
                                               : order_members(s, &branch->object, value, ordered));
    if (is_whole && meets(s, branch, ordered))
        return ordered;
    json_decref(ordered);
    return NULL;
}

/* A new reference to an equal value that meets the union `node`, or NULL if none is found. */
static json_t *in_order(search *s, takt_node *node, json_t *value) {
    if (goes_on(s) && meets(s, node, value))
        return json_incref(value);
    json_t *ordered = NULL;
    for (size_t i = 0; i < node->any.count && !ordered && goes_on(s); i++)
        ordered = in_order_of_branch(s, node->any.alternatives[i], value);
    return ordered;
}

takt_status takt_fields_write(takt_schema_check *check, json_t *object, takt_fields *fields) {
    if (!json_is_object(object))
        return TAKT_ERR_FORMAT;
    search s = {.grammar = check->grammar, .fields = fields};
    json_t *ordered = in_order(&s, check->grammar->root, object);
    const takt_status status = ordered ? TAKT_OK : TAKT_ERR_FORMAT;
    json_decref(ordered);
    return s.lacks_memory ? TAKT_ERR_SYSTEM : status;
}

/* ---- Values from text ---- */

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
