/* null, booleans, numbers and strings. */
#include <float.h>
#include <math.h>

#include "text/decimal.h"
#include "text/grammar/schema.h"
#include "text/grammar/string_formats.h"

static takt_status offer_words(takt_schemas *schemas, unsigned types) {
    static const takt_literal words[] = {{"false", 5}, {"true", 4}, {"null", 4}};
    const takt_node booleans = {.kind = TAKT_NODE_LITERALS, .literals = {words, 2}};
    const takt_node null = {.kind = TAKT_NODE_LITERALS, .literals = {words + 2, 1}};
    if (types & TAKT_TYPE_BOOLEAN)
        TAKT_TRY(takt_schema_offer(schemas, &booleans, (takt_keyword_place){0}));
    if (types & TAKT_TYPE_NULL)
        TAKT_TRY(takt_schema_offer(schemas, &null, (takt_keyword_place){0}));
    return TAKT_OK;
}

/* ---- Numbers ---- */

const takt_bound_keyword takt_bound_keywords[4] = {
    {"minimum", 1, false},
    {"exclusiveMinimum", 1, true},
    {"maximum", -1, false},
    {"exclusiveMaximum", -1, true},
};

/* The outermost double that is surely within the bound. */
static double inclusive_bound(const json_t *bound, takt_bound_keyword keyword) {
    const double value = json_number_value(bound);
    const bool rounded = json_is_integer(bound) &&
                         (value >= 0x1p63 || (json_int_t)value != json_integer_value(bound));
    if (!keyword.exclusive && !rounded)
        return value;
    /* The caller's thread may treat the doubles nearest to zero as zero. */
    return value == 0 ? keyword.inward * DBL_MIN : nextafter(value, keyword.inward * HUGE_VAL);
}

static takt_status offer_number(takt_schemas *schemas, const takt_parts *parts, bool integer) {
    double minimum = -HUGE_VAL;
    double maximum = HUGE_VAL;
    takt_keyword_place last = {0};
    for (size_t part = 0; part < parts->count; part++) {
        for (size_t i = 0; i < TAKT_COUNT(takt_bound_keywords); i++) {
            const takt_bound_keyword keyword = takt_bound_keywords[i];
            const json_t *bound = json_object_get(parts->items[part], keyword.name);
            if (!bound)
                continue;
            last = (takt_keyword_place){parts->items[part], keyword.name};
            if (keyword.inward > 0)
                minimum = fmax(minimum, inclusive_bound(bound, keyword));
            else
                maximum = fmin(maximum, inclusive_bound(bound, keyword));
        }
    }

    takt_number_rule *rule;
    TAKT_TRY(takt_builder_spend(schemas->builder, last.schema ? 2 * TAKT_DECIMAL_STEPS : 0));
    TAKT_NEW_KEPT(schemas->builder, rule, 1);
    if (!takt_number_rule_init(rule, minimum, maximum, integer)) {
        schemas->obstacle = last;
        return TAKT_OK;
    }
    return takt_schema_offer(schemas, &(takt_node){.kind = TAKT_NODE_NUMBER, .number = rule}, last);
}

/* ---- Strings ---- */

typedef struct pattern_list {
    struct {
        takt_text text;
        bool whole;
        takt_keyword_place place;
    } items[2 * TAKT_MAX_SCHEMA_PARTS + 1];
    size_t count;
} pattern_list;

static void list_pattern(pattern_list *list, takt_text text, bool whole, takt_keyword_place place) {
    list->items[list->count].text = text;
    list->items[list->count].whole = whole;
    list->items[list->count++].place = place;
}

static takt_status list_format(takt_schemas *schemas, takt_keyword_place place, pattern_list *list,
                               takt_count_range *length) {
    const takt_text name = takt_json_text(takt_keyword_value(place));
    const takt_string_format *format = takt_string_format_named(name);
    if (!format)
        return takt_schema_fail(schemas, place, TAKT_ERR_UNSUPPORTED,
                                "the format %s is not supported", name.bytes);
    if (format->pattern)
        list_pattern(list, takt_text_of(format->pattern), true, place);
    if (format->most_characters > 0)
        length->most = (uint32_t)takt_min(length->most, format->most_characters);
    return TAKT_OK;
}

static takt_status build_automaton(takt_schemas *schemas, const pattern_list *list,
                                   const takt_automaton **out) {
    takt_conditions conditions = {.builder = schemas->builder};
    for (size_t i = 0; i < list->count; i++) {
        const takt_status status =
            takt_require_pattern(&conditions, list->items[i].text, list->items[i].whole);
        TAKT_TRY(takt_schema_locate(schemas, list->items[i].place, status));
    }
    return takt_automaton_build(&conditions, out);
}

/* Schemas repeat a pattern or a format for every property of a type. */
static takt_status find_automaton(takt_schemas *schemas, const pattern_list *list,
                                  const takt_automaton **out) {
    if (list->count > 1)
        return build_automaton(schemas, list, out);
    const takt_memo_topic topic = list->items[0].whole ? TAKT_MEMO_FORMAT : TAKT_MEMO_PATTERN;
    takt_memo_entry *known;
    TAKT_TRY(takt_memo_find(schemas->builder, &schemas->memo, topic, list->items[0].text, &known));
    if (!known->value) {
        TAKT_TRY(build_automaton(schemas, list, out));
        known->value = (void *)*out;
    }
    *out = known->value;
    return TAKT_OK;
}

takt_status takt_parts_string(takt_schemas *schemas, const takt_parts *parts,
                              takt_string_rule *out) {
    *out = (takt_string_rule){.quoted = true};
    TAKT_TRY(takt_parts_length(schemas, parts, "minLength", "maxLength", &out->length));
    pattern_list list;
    list.count = 0;
    for (size_t i = 0; i < parts->count; i++) {
        const takt_keyword_place pattern = {parts->items[i], "pattern"};
        const takt_keyword_place format = {parts->items[i], "format"};
        if (takt_keyword_value(pattern))
            list_pattern(&list, takt_json_text(takt_keyword_value(pattern)), false, pattern);
        if (takt_keyword_value(format))
            TAKT_TRY(list_format(schemas, format, &list, &out->length));
    }
    const takt_keyword_place keys = {parts->key_of, "patternProperties"};
    const char *key_pattern = json_object_iter_key(json_object_iter(takt_keyword_value(keys)));
    if (key_pattern)
        list_pattern(&list, takt_text_of(key_pattern), false, keys);
    if (list.count == 0)
        return TAKT_OK;

    const takt_status status = find_automaton(schemas, &list, &out->automaton);
    TAKT_TRY(takt_schema_locate(schemas, list.items[0].place, status));
    return takt_schema_locate(schemas, takt_parts_find(parts, "minLength"),
                              takt_string_rule_finish(schemas->builder, out));
}

static takt_status offer_string(takt_schemas *schemas, const takt_parts *parts,
                                const takt_string_rule *string) {
    static const char *const keywords[] = {"format", "pattern", "minLength", "maxLength"};
    const takt_node node = {.kind = TAKT_NODE_STRING, .string = *string};
    if (takt_string_viable(string, TAKT_START_STATE, 0))
        return takt_schema_offer(schemas, &node, (takt_keyword_place){0});
    for (size_t i = 0; i < TAKT_COUNT(keywords); i++) {
        if (takt_parts_find(parts, keywords[i]).schema)
            schemas->obstacle = takt_parts_find(parts, keywords[i]);
    }
    return TAKT_OK;
}

takt_status takt_offer_scalars(takt_schemas *schemas, const takt_parts *parts,
                               const takt_string_rule *string) {
    const unsigned types = takt_parts_types(parts);
    if (types & TAKT_TYPE_STRING)
        TAKT_TRY(offer_string(schemas, parts, string));
    if (types & TAKT_TYPE_INTEGER)
        TAKT_TRY(offer_number(schemas, parts, !(types & TAKT_TYPE_FRACTION)));
    return offer_words(schemas, types);
}
