/* It is made from the end backwards: `*next` is where a piece leads, and becomes where it starts.
 */
#include "text/grammar/nfa.h"

typedef struct writer {
    takt_builder *builder;
    takt_nfa *nfa;
    size_t capacity;
} writer;

static takt_status write_regex(writer *w, const takt_regex *regex, uint16_t *next);

static takt_status prepend(writer *w, takt_nfa_node node, uint16_t *next) {
    takt_nfa *nfa = w->nfa;
    if (nfa->count == TAKT_MAX_PATTERN_NODES)
        return takt_fail_limit(w->builder, TAKT_MAX_PATTERN_NODES,
                               "parts in a pattern, with its repeats written out");
    if (nfa->count == w->capacity) {
        takt_nfa_node *nodes;
        w->capacity = takt_max(256, 4 * w->capacity);
        TAKT_NEW_WORK(w->builder, nodes, w->capacity);
        if (nfa->count > 0)
            memcpy(nodes, nfa->nodes, nfa->count * sizeof *nodes);
        nfa->nodes = nodes;
    }
    node.next = *next;
    node.condition = (uint8_t)nfa->condition_count;
    *next = (uint16_t)nfa->count;
    nfa->nodes[nfa->count++] = node;
    return TAKT_OK;
}

static takt_status prepend_fork(writer *w, uint16_t other, uint16_t *next) {
    return prepend(w, (takt_nfa_node){.kind = TAKT_NFA_FORK, .other = other}, next);
}

static takt_status write_loop(writer *w, const takt_regex *body, uint16_t *next) {
    TAKT_TRY(prepend_fork(w, *next, next));
    uint16_t start = *next;
    TAKT_TRY(write_regex(w, body, &start));
    w->nfa->nodes[*next].other = start;
    return TAKT_OK;
}

static takt_status write_repeat(writer *w, const takt_regex *regex, uint16_t *next) {
    const takt_count_range repeats = regex->repeats;
    if (repeats.most == TAKT_UNBOUNDED) {
        TAKT_TRY(write_loop(w, regex->last_child, next));
    } else {
        /* Leaving out one optional copy leaves out all that follow, which keeps states small. */
        const uint16_t after = *next;
        for (size_t i = repeats.least; i < repeats.most; i++) {
            TAKT_TRY(write_regex(w, regex->last_child, next));
            TAKT_TRY(prepend_fork(w, after, next));
        }
    }
    for (size_t i = 0; i < repeats.least; i++)
        TAKT_TRY(write_regex(w, regex->last_child, next));
    return TAKT_OK;
}

static takt_status write_either(writer *w, const takt_regex *regex, uint16_t *next) {
    const uint16_t after = *next;
    for (const takt_regex *child = regex->last_child; child; child = child->previous) {
        const uint16_t others = *next;
        *next = after;
        TAKT_TRY(write_regex(w, child, next));
        if (child != regex->last_child)
            TAKT_TRY(prepend_fork(w, others, next));
    }
    return TAKT_OK;
}

static takt_status write_regex(writer *w, const takt_regex *regex, uint16_t *next) {
    TAKT_TRY(takt_builder_spend(w->builder, 2));
    switch (regex->kind) {
    case TAKT_REGEX_SET:
        return prepend(w, (takt_nfa_node){.kind = TAKT_NFA_CHARACTER, .set = regex->set}, next);
    case TAKT_REGEX_START:
        return prepend(w, (takt_nfa_node){.kind = TAKT_NFA_AT_START}, next);
    case TAKT_REGEX_END:
        return prepend(w, (takt_nfa_node){.kind = TAKT_NFA_AT_END}, next);
    case TAKT_REGEX_REPEAT:
        return write_repeat(w, regex, next);
    case TAKT_REGEX_EITHER:
        return write_either(w, regex, next);
    case TAKT_REGEX_SEQUENCE:
        for (const takt_regex *child = regex->last_child; child; child = child->previous)
            TAKT_TRY(write_regex(w, child, next));
    }
    return TAKT_OK;
}

static takt_status write_condition(writer *w, const takt_text_condition *condition,
                                   uint16_t *start) {
    static const takt_regex any_character = {.kind = TAKT_REGEX_SET};
    const takt_nfa_node match = {
        .kind = condition->open_end ? TAKT_NFA_MATCH_ANY_REST : TAKT_NFA_MATCH,
    };
    *start = (uint16_t)w->nfa->count; /* The match leads to itself. */
    TAKT_TRY(prepend(w, match, start));
    TAKT_TRY(write_regex(w, condition->regex, start));
    return condition->open_start ? write_loop(w, &any_character, start) : TAKT_OK;
}

takt_status takt_nfa_build(const takt_conditions *conditions, takt_nfa *out) {
    *out = (takt_nfa){0};
    writer w = {.builder = conditions->builder, .nfa = out};
    for (size_t i = 0; i < conditions->count; i++) {
        TAKT_TRY(write_condition(&w, &conditions->items[i], &out->starts[i]));
        out->required |= (uint32_t)!conditions->items[i].negated << i;
        out->condition_count++;
    }
    return TAKT_OK;
}
