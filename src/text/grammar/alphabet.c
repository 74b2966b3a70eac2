#include "text/grammar/alphabet.h"

#include "text/grammar/sort.h"

enum { SORTING_STEPS = 8, STEPS_PER_SET = 16 };

size_t takt_alphabet_span(const takt_alphabet *alphabet, uint32_t character) {
    size_t low = 0;
    size_t high = alphabet->span_count;
    while (high - low > 1) {
        const size_t middle = (low + high) / 2;
        if (alphabet->span_firsts[middle] <= character)
            low = middle;
        else
            high = middle;
    }
    return low;
}

/* A span starts wherever some set starts or stops. */
static takt_status cut_spans(takt_builder *builder, const takt_char_set *sets,
                             takt_alphabet *alphabet) {
    static const uint64_t fixed_cuts[] = {0, TAKT_FIRST_SURROGATE, TAKT_LAST_SURROGATE + 1};
    size_t capacity = TAKT_COUNT(fixed_cuts);
    for (const takt_char_set *set = sets; set; set = set->next)
        capacity += 2 * set->count;
    uint64_t *cuts;
    TAKT_NEW_WORK(builder, cuts, 2 * capacity);
    TAKT_TRY(takt_builder_spend(builder, capacity * SORTING_STEPS));

    memcpy(cuts, fixed_cuts, sizeof fixed_cuts);
    size_t count = TAKT_COUNT(fixed_cuts);
    for (const takt_char_set *set = sets; set; set = set->next) {
        for (size_t i = 0; i < set->count; i++) {
            cuts[count++] = takt_range_first(set->ranges[i]);
            cuts[count++] = takt_range_last(set->ranges[i]) + 1;
        }
    }
    takt_sort(cuts, cuts + count, count, NULL, NULL);
    alphabet->span_count = 1;
    for (size_t i = 1; i < count && cuts[i] <= TAKT_LAST_CHARACTER; i++) {
        if (cuts[i] != cuts[alphabet->span_count - 1])
            cuts[alphabet->span_count++] = cuts[i];
    }

    TAKT_NEW_KEPT(builder, alphabet->span_firsts, alphabet->span_count + 1);
    TAKT_NEW_KEPT(builder, alphabet->span_classes, alphabet->span_count);
    for (size_t i = 0; i < alphabet->span_count; i++) {
        alphabet->span_firsts[i] = (uint32_t)cuts[i];
        alphabet->span_classes[i] = cuts[i] < TAKT_FIRST_SURROGATE || cuts[i] > TAKT_LAST_SURROGATE;
    }
    alphabet->span_firsts[alphabet->span_count] = TAKT_LAST_CHARACTER + 1;
    return TAKT_OK;
}

/* For characters that are asked about in rising order. `range` starts at 0. */
static bool holds_next(const takt_char_set *set, size_t *range, uint32_t character) {
    while (*range < set->count && takt_range_last(set->ranges[*range]) < character)
        ++*range;
    return *range < set->count && takt_range_first(set->ranges[*range]) <= character;
}

/* Splits each class into what is in the set and what is not. */
static takt_status split_classes(takt_builder *builder, const takt_char_set *set,
                                 takt_alphabet *alphabet) {
    TAKT_TRY(takt_builder_spend(builder, STEPS_PER_SET + 2 * alphabet->span_count));
    uint8_t new_classes[TAKT_MAX_PATTERN_CLASSES + 1][2] = {0};
    size_t count = 0;
    size_t range = 0;
    for (size_t i = 0; i < alphabet->span_count; i++) {
        if (alphabet->span_classes[i] == 0)
            continue;
        const bool inside = holds_next(set, &range, alphabet->span_firsts[i]);
        uint8_t *new_class = &new_classes[alphabet->span_classes[i]][inside];
        if (*new_class == 0 && count == TAKT_MAX_PATTERN_CLASSES)
            return takt_fail_limit(builder, TAKT_MAX_PATTERN_CLASSES, "kinds of character");
        if (*new_class == 0)
            *new_class = (uint8_t)++count;
        alphabet->span_classes[i] = *new_class;
    }
    alphabet->class_count = count + 1;
    return TAKT_OK;
}

static void list_classes(const takt_alphabet *alphabet, takt_char_set *set) {
    size_t range = 0;
    for (size_t i = 0; i < alphabet->span_count; i++) {
        const size_t char_class = alphabet->span_classes[i];
        if (holds_next(set, &range, alphabet->span_firsts[i]))
            set->classes[char_class / 64] |= (uint64_t)1 << char_class % 64;
    }
}

takt_status takt_alphabet_build(takt_builder *builder, takt_char_set *sets, takt_alphabet *out) {
    *out = (takt_alphabet){.class_count = 2};
    TAKT_TRY(cut_spans(builder, sets, out));
    for (const takt_char_set *set = sets; set; set = set->next)
        TAKT_TRY(split_classes(builder, set, out));
    for (takt_char_set *set = sets; set; set = set->next)
        list_classes(out, set);

    for (uint32_t character = 0; character < TAKT_COUNT(out->ascii_classes); character++)
        out->ascii_classes[character] = out->span_classes[takt_alphabet_span(out, character)];
    TAKT_NEW_KEPT(builder, out->class_groups, out->class_count);
    for (size_t i = 0; i < out->span_count; i++) {
        out->class_groups[out->span_classes[i]] |=
            takt_groups_between(out->span_firsts[i], out->span_firsts[i + 1] - 1);
    }
    return TAKT_OK;
}
