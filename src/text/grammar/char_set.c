#include "text/grammar/char_set.h"

#include <utf8proc.h>

#include "text/grammar/sort.h"

enum { SORTING_STEPS = 8 };

static uint64_t range_of(uint32_t first, uint32_t last) {
    return (uint64_t)first << 32 | last;
}

takt_status takt_char_set_add(takt_builder *builder, takt_char_set *set, uint32_t first,
                              uint32_t last) {
    if (set->count == set->capacity) {
        uint64_t *ranges;
        set->capacity = takt_max(2, 2 * set->capacity);
        TAKT_NEW_WORK(builder, ranges, set->capacity);
        if (set->count > 0)
            memcpy(ranges, set->ranges, set->count * sizeof *ranges);
        set->ranges = ranges;
    }
    set->ranges[set->count++] = range_of(first, last);
    return TAKT_OK;
}

/* Sorts the ranges, and joins those that touch. */
static takt_status tidy(takt_builder *builder, takt_char_set *set) {
    if (set->count < 2)
        return TAKT_OK;
    uint64_t *spare;
    TAKT_NEW_WORK(builder, spare, set->count);
    TAKT_TRY(takt_builder_spend(builder, set->count * SORTING_STEPS));
    takt_sort(set->ranges, spare, set->count, NULL, NULL);

    uint64_t *kept = set->ranges;
    for (size_t i = 1; i < set->count; i++) {
        const uint64_t range = set->ranges[i];
        if (takt_range_first(range) > takt_range_last(*kept) + 1)
            *++kept = range;
        else if (takt_range_last(range) > takt_range_last(*kept))
            *kept = range_of(takt_range_first(*kept), takt_range_last(range));
    }
    set->count = (size_t)(kept - set->ranges) + 1;
    return TAKT_OK;
}

takt_status takt_char_set_join(takt_builder *builder, takt_char_set *set, takt_char_set *other,
                               bool inverted) {
    TAKT_TRY(tidy(builder, other));
    uint32_t gap = 0;
    for (size_t i = 0; i < other->count; i++) {
        const uint32_t first = takt_range_first(other->ranges[i]);
        const uint32_t last = takt_range_last(other->ranges[i]);
        if (!inverted)
            TAKT_TRY(takt_char_set_add(builder, set, first, last));
        else if (gap < first)
            TAKT_TRY(takt_char_set_add(builder, set, gap, first - 1));
        gap = last + 1;
    }
    if (inverted && gap <= TAKT_LAST_CHARACTER)
        return takt_char_set_add(builder, set, gap, TAKT_LAST_CHARACTER);
    return TAKT_OK;
}

/* ---- General categories ---- */

enum { MOST_RUNS = 8192, SCANNING_STEPS = 200000 };

/* All of Unicode, as runs of one category. */
typedef struct takt_category_runs {
    size_t count;
    uint32_t firsts[MOST_RUNS + 1];
    char names[MOST_RUNS][2];
} category_runs;

/* The rest of the code space is unassigned or private, in long stretches. */
static bool is_in_use(uint32_t character) {
    return character < 0x34000 || (character >= 0xE0000 && character < 0xE1000) ||
           (character & 0xFFFF) == 0xFFFE || (character & 0xFFFF) == 0xFFFF;
}

static uint32_t next_to_look_at(uint32_t character) {
    return is_in_use(character) ? character + 1 : (character & ~0xFFFFU) + 0xFFFE;
}

static takt_status find_categories(takt_builder *builder) {
    category_runs *runs;
    TAKT_NEW_SCRATCH(builder, runs, 1);
    TAKT_TRY(takt_builder_spend(builder, SCANNING_STEPS));
    int previous = -1;
    for (uint32_t at = 0; at <= TAKT_LAST_CHARACTER; at = next_to_look_at(at)) {
        const int category = (int)utf8proc_category((int32_t)at);
        if (category == previous)
            continue;
        if (runs->count == MOST_RUNS)
            return takt_fail_limit(builder, MOST_RUNS, "runs of Unicode categories");
        memcpy(runs->names[runs->count], utf8proc_category_string((int32_t)at), 2);
        runs->firsts[runs->count++] = at;
        previous = category;
    }
    runs->firsts[runs->count] = TAKT_LAST_CHARACTER + 1;
    builder->categories = runs;
    return TAKT_OK;
}

takt_status takt_char_set_add_category(takt_builder *builder, takt_char_set *set, takt_text name) {
    if (!builder->categories)
        TAKT_TRY(find_categories(builder));
    const category_runs *runs = builder->categories;
    TAKT_TRY(takt_builder_spend(builder, runs->count));
    const size_t count_before = set->count;
    for (size_t i = 0; i < runs->count && (name.size == 1 || name.size == 2); i++) {
        if (memcmp(runs->names[i], name.bytes, name.size) == 0)
            TAKT_TRY(takt_char_set_add(builder, set, runs->firsts[i], runs->firsts[i + 1] - 1));
    }
    if (set->count == count_before)
        return takt_fail(builder->error, TAKT_ERR_UNSUPPORTED,
                         "\\p{%.*s} is not supported: only general categories, such as L or Nd",
                         (int)name.size, name.bytes);
    return TAKT_OK;
}

/* ---- Shorthands ---- */

static const struct {
    char letter;
    bool disputed;
    uint16_t first;
    uint16_t last;
} shorthand_ranges[] = {
    {'d', false, '0', '9'},       {'w', false, '0', '9'},       {'w', false, 'A', 'Z'},
    {'w', false, '_', '_'},       {'w', false, 'a', 'z'},       {'w', true, 0x200C, 0x200D},
    {'s', false, '\t', '\r'},     {'s', false, ' ', ' '},       {'s', false, 0xA0, 0xA0},
    {'s', false, 0x1680, 0x1680}, {'s', false, 0x2000, 0x200A}, {'s', false, 0x2028, 0x2029},
    {'s', false, 0x202F, 0x202F}, {'s', false, 0x205F, 0x205F}, {'s', false, 0x3000, 0x3000},
    {'s', true, 0x1C, 0x1F},      {'s', true, 0x85, 0x85},      {'s', true, 0xFEFF, 0xFEFF},
};

static const struct {
    char letter;
    const char *name;
} disputed_categories[] = {{'d', "Nd"}, {'w', "L"}, {'w', "M"}, {'w', "N"}, {'w', "Pc"}};

takt_status takt_char_set_add_shorthand(takt_builder *builder, takt_char_set *set, char letter,
                                        bool widest) {
    for (size_t i = 0; i < TAKT_COUNT(shorthand_ranges); i++) {
        if (shorthand_ranges[i].letter == letter && (widest || !shorthand_ranges[i].disputed))
            TAKT_TRY(takt_char_set_add(builder, set, shorthand_ranges[i].first,
                                       shorthand_ranges[i].last));
    }
    for (size_t i = 0; i < TAKT_COUNT(disputed_categories) && widest; i++) {
        const takt_text name = takt_text_of(disputed_categories[i].name);
        if (disputed_categories[i].letter == letter)
            TAKT_TRY(takt_char_set_add_category(builder, set, name));
    }
    return TAKT_OK;
}
