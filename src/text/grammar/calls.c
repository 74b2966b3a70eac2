#include "text/grammar/calls.h"

static takt_status refuse_other_members(takt_schemas *schemas, json_t *object,
                                        const char *const *known, size_t known_count) {
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value) {
        size_t i = 0;
        while (i < known_count && strcmp(key, known[i]) != 0)
            i++;
        const takt_keyword_place place = {object, key};
        if (i == known_count)
            return takt_schema_fail(schemas, place, TAKT_ERR_ARGUMENT, "there is no such member");
    }
    return TAKT_OK;
}

/* A text that may be empty may also be left out. */
static takt_status read_text(takt_schemas *schemas, takt_keyword_place place, size_t least_bytes,
                             size_t most_bytes, takt_text *out) {
    const json_t *value = takt_keyword_value(place);
    *out = takt_json_text(value);
    if ((value && !json_is_string(value)) || out->size < least_bytes || out->size > most_bytes)
        return takt_schema_fail(schemas, place, TAKT_ERR_ARGUMENT,
                                "it must be a string of %zu to %zu bytes", least_bytes, most_bytes);
    return takt_builder_keep_text(schemas->builder, out);
}

static takt_status compile_entry(takt_schemas *schemas, json_t *entry, takt_text trigger,
                                 takt_text *start, takt_node **value) {
    static const char *const members[] = {"start", "schema"};
    const takt_keyword_place start_place = {entry, "start"};
    const takt_keyword_place schema = {entry, "schema"};
    TAKT_TRY(refuse_other_members(schemas, entry, members, TAKT_COUNT(members)));
    TAKT_TRY(read_text(schemas, start_place, 1, TAKT_MAX_GRAMMAR_LITERALS, start));
    if (start->size < trigger.size || memcmp(start->bytes, trigger.bytes, trigger.size) != 0)
        return takt_schema_fail(schemas, start_place, TAKT_ERR_ARGUMENT,
                                "it must begin with the trigger");
    return takt_schema_locate(schemas, schema,
                              takt_schema_compile(schemas, takt_keyword_value(schema), value));
}

static takt_status compile_entries(takt_schemas *schemas, takt_text trigger,
                                   takt_calls_rule *calls) {
    const takt_keyword_place place = {schemas->document, "calls"};
    const json_t *entries = takt_keyword_value(place);
    const size_t count = json_array_size(entries);
    takt_text *starts;
    TAKT_NEW_SCRATCH(schemas->builder, starts, count);
    TAKT_NEW_KEPT(schemas->builder, calls->values, count);
    size_t done = 0;
    for (; json_is_object(json_array_get(entries, done)); done++)
        TAKT_TRY(compile_entry(schemas, json_array_get(entries, done), trigger, &starts[done],
                               &calls->values[done]));
    if (count == 0 || done < count)
        return takt_schema_fail(schemas, place, TAKT_ERR_ARGUMENT,
                                "it must be an array of one or more objects");
    for (size_t i = 0; i < count; i++) {
        if (!takt_node_fits(calls->values[i], 1))
            return takt_schema_fail(
                schemas, place, TAKT_ERR_LIMIT,
                "every instance of schema %zu nests past the limit of %d levels", i,
                TAKT_MAX_GRAMMAR_DEPTH - 1);
    }
    return takt_literals_build(schemas->builder, starts, count, &calls->starts);
}

static takt_status compile_calls(takt_schemas *schemas, takt_text trigger, takt_node **out) {
    const takt_keyword_place end = {schemas->document, "end"};
    const takt_keyword_place separator = {schemas->document, "separator"};
    const takt_keyword_place most = {schemas->document, "most"};
    takt_node node = {.kind = TAKT_NODE_CALLS};
    TAKT_TRY(read_text(schemas, end, 0, TAKT_MAX_GRAMMAR_LITERALS, &node.calls.end));
    TAKT_TRY(read_text(schemas, separator, 0, TAKT_MAX_GRAMMAR_LITERALS, &node.calls.separator));
    const json_t *given = takt_keyword_value(most);
    const json_int_t count = given ? json_integer_value(given) : 1;
    if (count < 1 || count > TAKT_MAX_GRAMMAR_COUNT)
        return takt_schema_fail(schemas, most, TAKT_ERR_ARGUMENT,
                                "it must be an integer from 1 to %d", TAKT_MAX_GRAMMAR_COUNT);
    node.calls.most = (uint32_t)count;
    TAKT_TRY(compile_entries(schemas, trigger, &node.calls));
    return takt_builder_add(schemas->builder, &node, out);
}

static takt_status compile_calls_or_value(takt_schemas *schemas, takt_node *calls,
                                          takt_keyword_place otherwise, takt_node **out) {
    if (!takt_is_schema(takt_keyword_value(otherwise)))
        return takt_schema_fail(schemas, otherwise, TAKT_ERR_ARGUMENT,
                                "it must be \"text\" or a schema");
    takt_node *value;
    const takt_status status = takt_schema_compile(schemas, takt_keyword_value(otherwise), &value);
    if (status != TAKT_OK)
        return takt_schema_locate(schemas, otherwise, status);

    takt_node node = {.kind = TAKT_NODE_UNION, .any.count = value->any.count + 1};
    TAKT_NEW_KEPT(schemas->builder, node.any.alternatives, node.any.count);
    node.any.alternatives[0] = calls;
    for (size_t i = 0; i < value->any.count; i++)
        node.any.alternatives[i + 1] = value->any.alternatives[i];
    return takt_builder_add(schemas->builder, &node, out);
}

takt_status takt_calls_compile(takt_schemas *schemas, takt_grammar *grammar) {
    static const char *const members[] = {"calls", "end",     "separator",
                                          "most",  "trigger", "otherwise"};
    if (!json_is_object(schemas->document))
        return takt_fail(schemas->builder->error, TAKT_ERR_ARGUMENT,
                         "calls must be described by an object");
    TAKT_TRY(refuse_other_members(schemas, schemas->document, members, TAKT_COUNT(members)));
    const takt_keyword_place otherwise = {schemas->document, "otherwise"};
    const bool may_be_text = takt_text_is(takt_json_text(takt_keyword_value(otherwise)), "text");
    takt_node prose = {.kind = TAKT_NODE_PROSE};
    TAKT_TRY(read_text(schemas, (takt_keyword_place){schemas->document, "trigger"}, may_be_text,
                       TAKT_MAX_TRIGGER_BYTES, &prose.prose.trigger));

    takt_node *calls;
    TAKT_TRY(compile_calls(schemas, prose.prose.trigger, &calls));
    grammar->root = calls;
    if (may_be_text) {
        prose.prose.calls = calls;
        return takt_builder_add(schemas->builder, &prose, &grammar->root);
    }
    if (takt_keyword_value(otherwise))
        return compile_calls_or_value(schemas, calls, otherwise, &grammar->root);
    return TAKT_OK;
}
