/* From the source of each format to a grammar. */
#include <xxhash.h>

#include "text/grammar/calls.h"
#include "text/grammar/grammar.h"

static takt_status compile_regex(takt_builder *builder, takt_text pattern, takt_node **out) {
    takt_node node = {.kind = TAKT_NODE_STRING, .string = takt_any_text};
    takt_conditions conditions = {.builder = builder};
    TAKT_TRY(takt_require_pattern(&conditions, pattern, true));
    TAKT_TRY(takt_automaton_build(&conditions, &node.string.automaton));
    TAKT_TRY(takt_string_rule_finish(builder, &node.string));
    if (!takt_string_viable(&node.string, TAKT_START_STATE, 0))
        return takt_fail(builder->error, TAKT_ERR_ARGUMENT, "the pattern matches no text");
    return takt_builder_add(builder, &node, out);
}

static takt_status compile_choices(takt_builder *builder, const json_t *choices, takt_node **out) {
    const size_t count = json_array_size(choices);
    takt_text *texts;
    TAKT_NEW_SCRATCH(builder, texts, count);
    size_t done = 0;
    for (; json_is_string(json_array_get(choices, done)); done++)
        texts[done] = takt_json_text(json_array_get(choices, done));
    if (count == 0 || done < count)
        return takt_fail(builder->error, TAKT_ERR_ARGUMENT,
                         "the choices must be an array of one or more strings");
    takt_node node = {.kind = TAKT_NODE_LITERALS};
    TAKT_TRY(takt_literals_build(builder, texts, count, &node.literals));
    return takt_builder_add(builder, &node, out);
}

static takt_status compile_document(takt_builder *builder, takt_format format, json_t *document,
                                    takt_grammar *grammar) {
    if (format == TAKT_FORMAT_CHOICES)
        return compile_choices(builder, document, &grammar->root);
    takt_schemas schemas;
    TAKT_TRY(takt_schemas_init(&schemas, builder, document));
    if (format == TAKT_FORMAT_CALLS)
        return takt_calls_compile(&schemas, grammar);
    return takt_schema_compile(&schemas, document, &grammar->root);
}

/* takt_json_parse() wants an object, so a source that has no members is made the member of one. */
static takt_status wrap_in_object(takt_builder *builder, takt_text *source) {
    static const char opening[] = {'{', '"', '"', ':'};
    const size_t size = sizeof opening + source->size + 1;
    char *bytes;
    TAKT_NEW_SCRATCH(builder, bytes, size);
    memcpy(bytes, opening, sizeof opening);
    memcpy(bytes + sizeof opening, source->bytes, source->size);
    bytes[size - 1] = '}';
    *source = (takt_text){bytes, size};
    return TAKT_OK;
}

static takt_status compile_json(takt_builder *builder, takt_format format, takt_text source,
                                takt_grammar *grammar) {
    const takt_json_census census = takt_json_census_text(source);
    if (census.depth > TAKT_MAX_GRAMMAR_SOURCE_DEPTH)
        return takt_fail_limit(builder, TAKT_MAX_GRAMMAR_SOURCE_DEPTH, "levels in a source");
    if (census.commas + census.objects + census.arrays > TAKT_MAX_GRAMMAR_SOURCE_VALUES)
        return takt_fail_limit(builder, TAKT_MAX_GRAMMAR_SOURCE_VALUES, "values in a source");
    const bool wrapped = census.members == 0;
    if (wrapped)
        TAKT_TRY(wrap_in_object(builder, &source));

    takt_json json;
    takt_status status =
        takt_json_parse(&json, source, "the source", builder->arena->budget, builder->error);
    if (status != TAKT_OK)
        return status == TAKT_ERR_FORMAT ? TAKT_ERR_ARGUMENT : status;
    json_t *document = wrapped ? json_object_get(json.root, "") : json.root;
    status = compile_document(builder, format, document, grammar);
    takt_json_free(&json);
    return status;
}

static takt_status compile(takt_builder *builder, takt_format format, takt_text source,
                           takt_grammar **out) {
    if (format < TAKT_FORMAT_JSON_SCHEMA || format > TAKT_FORMAT_CALLS)
        return takt_fail(builder->error, TAKT_ERR_ARGUMENT, "format %d has no grammar", format);
    if (source.size > TAKT_MAX_GRAMMAR_SOURCE_BYTES)
        return takt_fail_limit(builder, TAKT_MAX_GRAMMAR_SOURCE_BYTES, "bytes in a source");
    if (source.size == 0)
        source = takt_text_of("");

    takt_grammar *grammar;
    TAKT_NEW_KEPT(builder, grammar, 1);
    TAKT_NEW_SCRATCH(builder, builder->nodes, TAKT_MAX_GRAMMAR_NODES);
    if (format == TAKT_FORMAT_REGEX)
        TAKT_TRY(compile_regex(builder, source, &grammar->root));
    else
        TAKT_TRY(compile_json(builder, format, source, grammar));

    TAKT_NEW_KEPT(builder, grammar->nodes, builder->node_count);
    for (size_t id = 0; id < builder->node_count; id++)
        grammar->nodes[id] = builder->nodes[id];
    const XXH128_hash_t hash = XXH3_128bits_withSeed(source.bytes, source.size, format);
    grammar->source_hash[0] = hash.low64;
    grammar->source_hash[1] = hash.high64;
    *out = grammar;
    return TAKT_OK;
}

takt_status takt_grammar_compile(takt_format format, takt_text source, takt_arena *arena,
                                 takt_grammar **out, takt_error *error) {
    takt_error cause = {0};
    takt_builder builder = {
        .arena = arena,
        .scratch.budget = arena->budget,
        .workspace.budget = arena->budget,
        .error = &cause,
        .arena_bytes_before = arena->held_bytes,
    };
    *out = NULL;
    const takt_status status = compile(&builder, format, source, out);
    takt_arena_release(&builder.workspace);
    takt_arena_release(&builder.scratch);
    return status == TAKT_OK ? TAKT_OK : takt_fail(error, status, "%s", cause.message);
}
