#include "tasks/rules.h"

#include <math.h>

#include "base/os.h"
#include "tasks/keywords.h"
#include "text/splitter.h"

#define READING "reading the rules"

enum {
    /* For backtracking. PCRE2 takes it from malloc, and holds twice as much while it grows. */
    FRAMES_KIB = 128,
    BYTES_PER_STEP = 16,
    STEPS_BETWEEN_CLOCKS = 1024,
};

typedef struct rule {
    const char **keywords; /* Folded. */
    size_t keyword_count;
    pcre2_code *pattern;
    size_t label;
    json_t *fields;
    float confidence;
} rule;

struct takt_rules {
    takt_spec *spec;
    rule *items;
    size_t count;
    pcre2_compile_context *compiling;
    pcre2_match_context *matching;
    pcre2_match_data *match;

    /* Of the text at hand. */
    takt_text text;
    takt_text folded;
    char *folded_room;
    uint64_t deadline_ns;
    size_t steps;
    size_t next_clock_step;
    size_t position;
    takt_fields fields;
};

/* ---- Patterns ---- */

static bool is_late(const takt_rules *rules) {
    return takt_os_now_ns() >= rules->deadline_ns;
}

/* PCRE2's own limit starts again at each place in the text, so it does not bound the time. */
static int count_step(pcre2_callout_block *block, void *user) {
    takt_rules *rules = user;
    const size_t here = block->current_position;
    const size_t moved = takt_max(here, rules->position) - takt_min(here, rules->position);
    rules->position = here;
    rules->steps += 1 + moved / BYTES_PER_STEP;
    if (rules->steps > TAKT_MAX_RULE_STEPS + TAKT_MAX_RULE_STEPS_PER_BYTE * rules->text.size)
        return PCRE2_ERROR_MATCHLIMIT;
    if (rules->steps < rules->next_clock_step)
        return 0;
    rules->next_clock_step = rules->steps + STEPS_BETWEEN_CLOCKS;
    return is_late(rules) ? PCRE2_ERROR_CALLOUT : 0;
}

typedef struct named_group {
    const char *name;
    size_t number;
} named_group;

static bool find_group(const pcre2_code *pattern, size_t index, named_group *group) {
    uint32_t count = 0;
    uint32_t entry_bytes = 0;
    const uint8_t *table = NULL;
    if (pattern)
        pcre2_pattern_info(pattern, PCRE2_INFO_NAMECOUNT, &count);
    if (index >= count)
        return false;
    pcre2_pattern_info(pattern, PCRE2_INFO_NAMEENTRYSIZE, &entry_bytes);
    pcre2_pattern_info(pattern, PCRE2_INFO_NAMETABLE, (void *)&table);
    const uint8_t *entry = table + index * entry_bytes;
    *group = (named_group){(const char *)entry + 2, (size_t)entry[0] << 8 | entry[1]};
    return true;
}

static takt_status read_pattern(takt_rules *rules, const takt_members *item, const char *source,
                                rule *made) {
    int fault = 0;
    size_t offset = 0;
    const uint32_t options = PCRE2_UTF | PCRE2_NEVER_BACKSLASH_C | PCRE2_AUTO_CALLOUT;
    made->pattern = pcre2_compile((PCRE2_SPTR)source, PCRE2_ZERO_TERMINATED, options, &fault,
                                  &offset, rules->compiling);
    if (!made->pattern && fault == PCRE2_ERROR_HEAP_FAILED)
        return takt_fail_memory(item->error, READING);
    if (!made->pattern) {
        PCRE2_UCHAR cause[160];
        pcre2_get_error_message(fault, cause, sizeof cause);
        return takt_fail_members(item, "in the pattern, at byte %zu: %s", offset, cause);
    }
    uint32_t group_count = 0;
    pcre2_pattern_info(made->pattern, PCRE2_INFO_CAPTURECOUNT, &group_count);
    if (group_count > TAKT_MAX_RULE_GROUPS)
        return takt_fail_members(item, "a pattern can have at most %d groups",
                                 TAKT_MAX_RULE_GROUPS);
    return TAKT_OK;
}

/* ---- Reading ---- */

static const json_t *property_of(const takt_rules *rules, const char *name) {
    return json_object_get(json_object_get(rules->spec->check.schema, "properties"), name);
}

static takt_status read_keywords(const takt_members *item, const json_t *list, takt_arena *arena,
                                 rule *made) {
    made->keyword_count = json_array_size(list);
    made->keywords = takt_arena_alloc(arena, made->keyword_count, sizeof *made->keywords);
    for (size_t i = 0; i < made->keyword_count; i++) {
        const takt_text keyword = takt_text_of(takt_plain_string(json_array_get(list, i)));
        char *folded = takt_arena_alloc(arena, takt_folded_bytes(keyword.size), 1);
        if (!made->keywords || !folded)
            return takt_fail_memory(item->error, READING);
        takt_fold(keyword, folded);
        if (!*folded)
            return takt_fail_members(item, "keyword %zu must be a string that is not blank", i + 1);
        made->keywords[i] = folded;
    }
    return TAKT_OK;
}

static takt_status check_fields(const takt_rules *rules, const takt_members *item, rule *made) {
    made->fields = json_object_get(item->object, "fields");
    if (takt_json_is_set(made->fields) && !json_is_object(made->fields))
        return takt_fail_members(item, "\"fields\" must be an object");
    named_group group;
    if (json_object_size(made->fields) == 0 && !find_group(made->pattern, 0, &group))
        return takt_fail_members(item, "it needs an object of \"fields\", or a named group");
    for (size_t i = 0; find_group(made->pattern, i, &group); i++)
        if (!property_of(rules, group.name))
            return takt_fail_members(item, "the schema has no property \"%s\"", group.name);
    const char *name = NULL;
    const json_t *value = NULL;
    json_object_foreach(made->fields, name, value) {
        if (!property_of(rules, name))
            return takt_fail_members(item, "the schema has no property \"%.80s\"", name);
    }
    return TAKT_OK;
}

static takt_status read_rule(takt_rules *rules, const takt_members *item, takt_arena *arena,
                             rule *made) {
    const bool has_labels = rules->spec->labels != NULL;
    const char *const names[] = {"keywords", "pattern", has_labels ? "label" : "fields",
                                 "confidence", NULL};
    TAKT_TRY(takt_members_expect(item, names));
    json_t *keywords = NULL;
    const char *pattern = NULL;
    made->confidence = 1;
    TAKT_TRY(takt_member_list(item, "keywords", TAKT_MAX_KEYWORDS, &keywords));
    TAKT_TRY(takt_member_string(item, "pattern", &pattern));
    TAKT_TRY(takt_member_share(item, "confidence", &made->confidence));
    if ((json_array_size(keywords) > 0) == (pattern != NULL))
        return takt_fail_members(item, "a rule has either \"keywords\" or a \"pattern\"");

    if (pattern)
        TAKT_TRY(read_pattern(rules, item, pattern, made));
    else
        TAKT_TRY(read_keywords(item, keywords, arena, made));
    if (has_labels)
        return takt_member_label(item, "label", rules->spec, &made->label);
    return check_fields(rules, item, made);
}

size_t takt_rules_heap_bytes(size_t text_bytes) {
    /* And one text's fields while they are JSON values, twice over to put them in order. */
    return 2 * FRAMES_KIB * TAKT_KIB + 4 * text_bytes + 128 * TAKT_KIB;
}

static bool start_matching(takt_rules *rules, size_t text_bytes, takt_arena *arena) {
    rules->match = pcre2_match_data_create(TAKT_MAX_RULE_GROUPS + 1, NULL);

    pcre2_general_context *memory = takt_pcre2_memory(arena);
    if (!memory || !rules->match)
        return false;
    rules->compiling = pcre2_compile_context_create(memory);
    rules->matching = pcre2_match_context_create(NULL);
    rules->folded_room = takt_arena_alloc(arena, takt_folded_bytes(text_bytes), 1);
    if (!rules->compiling || !rules->matching || !rules->folded_room)
        return false;
    pcre2_set_heap_limit(rules->matching, FRAMES_KIB);
    pcre2_set_callout(rules->matching, count_step, rules);
    return true;
}

takt_status takt_rules_open(takt_spec *spec, size_t text_bytes, takt_arena *arena, takt_rules **out,
                            takt_error *error) {
    takt_rules *rules = takt_arena_alloc(arena, 1, sizeof *rules);
    *out = rules;
    if (!rules)
        return takt_fail_memory(error, READING);
    rules->spec = spec;
    rules->count = json_array_size(spec->rules);
    rules->items = takt_arena_alloc(arena, rules->count, sizeof *rules->items);
    if (!rules->items || !start_matching(rules, text_bytes, arena))
        return takt_fail_memory(error, READING);

    size_t keyword_count = 0;
    for (size_t i = 0; i < rules->count; i++) {
        const takt_members item =
            takt_members_within(&spec->top, json_array_get(spec->rules, i), "rule %zu", i + 1);
        TAKT_TRY(read_rule(rules, &item, arena, &rules->items[i]));
        keyword_count += rules->items[i].keyword_count;
    }
    if (keyword_count > TAKT_MAX_KEYWORDS)
        return takt_fail(error, TAKT_ERR_LIMIT, "%s has %zu keywords, and the limit is %d",
                         spec->top.place, keyword_count, TAKT_MAX_KEYWORDS);
    return TAKT_OK;
}

void takt_rules_close(takt_rules *rules) {
    if (!rules)
        return;
    pcre2_match_data_free(rules->match);
    pcre2_match_context_free(rules->matching);
}

/* ---- Applying ---- */

typedef enum outcome {
    MISSED,
    MATCHED,
    OUT_OF_STEPS,
    OUT_OF_ROOM,
    OUT_OF_MEMORY,
    OUT_OF_TIME
} outcome;

static const char *const hindrances[] = {
    [OUT_OF_STEPS] = "the patterns take too many steps",
    [OUT_OF_ROOM] = "its pattern has too much to backtrack over",
    [OUT_OF_MEMORY] = "the system refused memory",
    [OUT_OF_TIME] = "no time was left",
};

static takt_text group_text(const takt_rules *rules, size_t number) {
    const size_t *ends = pcre2_get_ovector_pointer(rules->match) + 2 * number;
    if (ends[0] == PCRE2_UNSET || ends[1] < ends[0])
        return (takt_text){0};
    return (takt_text){rules->text.bytes + ends[0], ends[1] - ends[0]};
}

static outcome try_rule(takt_rules *rules, const rule *tried, takt_text *found) {
    for (size_t i = 0; i < tried->keyword_count; i++) {
        *found = takt_text_of(tried->keywords[i]);
        if (takt_has_keyword(rules->folded, tried->keywords[i]))
            return MATCHED;
        if (is_late(rules))
            return OUT_OF_TIME;
    }
    if (!tried->pattern)
        return MISSED;
    rules->position = 0;
    const int result = pcre2_match(tried->pattern, (PCRE2_SPTR)rules->text.bytes, rules->text.size,
                                   0, PCRE2_NO_UTF_CHECK, rules->match, rules->matching);
    if (result >= 0) {
        *found = group_text(rules, 0);
        return MATCHED;
    }
    if (is_late(rules))
        return OUT_OF_TIME;
    if (result == PCRE2_ERROR_NOMATCH)
        return MISSED;
    if (result == PCRE2_ERROR_NOMEMORY)
        return OUT_OF_MEMORY;
    return result == PCRE2_ERROR_MATCHLIMIT ? OUT_OF_STEPS : OUT_OF_ROOM;
}

/* After what the finding says already. */
static void note_giving_up(takt_finding *finding, size_t index, outcome result) {
    const char *so_far = finding->note.message;
    takt_finding_note(finding, "%s%sgiven up at rule %zu: %s", so_far, *so_far ? ", then " : "",
                      index + 1, hindrances[result]);
}

static void find_label(takt_rules *rules, takt_finding *finding) {
    for (size_t i = 0; i < rules->count; i++) {
        takt_text found = {0};
        const outcome result = try_rule(rules, &rules->items[i], &found);
        if (result == MISSED)
            continue;
        if (result != MATCHED) {
            note_giving_up(finding, i, result);
            return;
        }
        *finding = (takt_finding){true, rules->items[i].label, NULL, rules->items[i].confidence};
        takt_finding_note(finding, "rule %zu, for \"%.*s\"", i + 1, (int)takt_min(found.size, 60),
                          found.size > 0 ? found.bytes : "");
        return;
    }
    takt_finding_note(finding, "no match");
}

/* False for want of memory. */
static bool fill_in(const takt_rules *rules, const rule *matched, json_t *object) {
    named_group group;
    for (size_t i = 0; find_group(matched->pattern, i, &group); i++) {
        const takt_text text = group_text(rules, group.number);
        if (text.size == 0 || json_object_get(object, group.name))
            continue;
        json_t *value = takt_field_of_text(&rules->spec->check, group.name, text);
        if (json_object_set_new(object, group.name, value) != 0)
            return false;
    }
    return takt_fields_add_missing(object, matched->fields);
}

static void report_fields(takt_rules *rules, json_t *object, float confidence,
                          takt_finding *finding) {
    takt_schema_check *check = &rules->spec->check;
    const size_t filled = json_object_size(object);
    const size_t wanted = json_object_size(json_object_get(check->schema, "properties"));
    if (filled == 0) {
        takt_finding_note(finding, "no match");
        return;
    }
    const takt_status status = takt_fields_add_missing(object, rules->spec->default_object)
                                   ? takt_fields_write(check, object, &rules->fields)
                                   : TAKT_ERR_SYSTEM;
    if (status == TAKT_ERR_SYSTEM) {
        takt_finding_note(finding, "%s", hindrances[OUT_OF_MEMORY]);
    } else if (status != TAKT_OK) {
        takt_finding_note(finding, "%zu of %zu fields, which do not meet the schema", filled,
                          wanted);
    } else {
        confidence *= (float)filled / (float)wanted;
        *finding = (takt_finding){true, TAKT_NO_LABEL, rules->fields.text, confidence};
        takt_finding_note(finding, "%zu of %zu fields", filled, wanted);
    }
}

static void find_fields(takt_rules *rules, takt_finding *finding) {
    json_t *object = json_object();
    float confidence = 1;
    outcome result = MISSED;
    size_t tried = 0;
    while (tried < rules->count && result <= MATCHED) {
        const rule *next = &rules->items[tried++];
        const size_t filled_before = json_object_size(object);
        takt_text found = {0};
        result = try_rule(rules, next, &found);
        if (result == MATCHED && !fill_in(rules, next, object))
            result = OUT_OF_MEMORY;
        if (json_object_size(object) > filled_before)
            confidence = fminf(confidence, next->confidence);
    }
    report_fields(rules, object, confidence, finding);
    if (result > MATCHED)
        note_giving_up(finding, tried - 1, result);
    json_decref(object);
}

void takt_rules_apply(takt_rules *rules, takt_text text, uint64_t deadline_ns,
                      takt_finding *finding) {
    takt_fold(text, rules->folded_room);
    rules->text = text;
    rules->folded = takt_text_of(rules->folded_room);
    rules->steps = 0;
    rules->next_clock_step = STEPS_BETWEEN_CLOCKS;
    rules->deadline_ns = deadline_ns;
    if (rules->spec->labels)
        find_label(rules, finding);
    else
        find_fields(rules, finding);
}
