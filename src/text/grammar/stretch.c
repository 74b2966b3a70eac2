#include "text/grammar/stretch.h"

#include "base/utf8.h"

/* A search that has looked at this many edges settles for what it has found. */
enum { MOST_EDGES = 20000, STATE_WORDS = TAKT_MAX_PATTERN_STATES / 64 + 1 };

/* The states that the texts of one length lead to. */
typedef struct frontier {
    uint64_t states[STATE_WORDS];
} frontier;

typedef struct search {
    const takt_string_rule *rule;
    size_t words;
    size_t edges;
} search;

typedef struct outcome {
    takt_groups taken;   /* The groups of which some character is taken in some state. */
    takt_groups refused; /* And those of which some character is refused in some state. */
} outcome;

static void follow_state(search *s, size_t state, size_t count, takt_groups groups, frontier *to,
                         outcome *result) {
    const takt_alphabet *alphabet = &s->rule->automaton->alphabet;
    const uint16_t *next = takt_automaton_row(s->rule->automaton, state);
    s->edges += alphabet->class_count;
    for (size_t i = 1; i < alphabet->class_count; i++) {
        const takt_groups these = alphabet->class_groups[i] & groups;
        if (these == 0)
            continue;
        if (takt_string_viable(s->rule, next[i], count + 1)) {
            result->taken |= these;
            to->states[next[i] / 64] |= (uint64_t)1 << next[i] % 64;
        } else {
            result->refused |= these;
        }
    }
}

static outcome follow(search *s, const frontier *from, size_t count, takt_groups groups,
                      frontier *to) {
    outcome result = {0};
    memset(to->states, 0, s->words * sizeof *to->states);
    for (size_t word = 0; word < s->words; word++) {
        for (uint64_t bits = from->states[word]; bits != 0; bits &= bits - 1)
            follow_state(s, word * 64 + (size_t)__builtin_ctzll(bits), count, groups, to, &result);
    }
    return result;
}

/* The groups that are taken whole twice running, or failing that once. */
static takt_groups choose_groups(search *s, const frontier *start, size_t count,
                                 takt_groups groups) {
    frontier second;
    frontier third;
    groups &= (takt_groups)~follow(s, start, count, groups, &second).refused;
    (void)follow(s, start, count, groups, &second);
    const outcome later = follow(s, &second, count + 1, takt_groups_at(groups, 1), &third);
    const takt_groups lasting = groups & (takt_groups)~later.refused;
    return takt_groups_at(lasting, 1) != 0 ? lasting : groups;
}

static void search_automaton(const takt_string_rule *rule, size_t state, size_t count,
                             size_t horizon, takt_stretch *stretch) {
    search s = {.rule = rule, .words = takt_divide_up(rule->automaton->state_count, 64)};
    frontier frontiers[2] = {0};
    frontiers[0].states[state / 64] = (uint64_t)1 << state % 64;
    stretch->groups = choose_groups(&s, &frontiers[0], count, stretch->groups);

    const bool length_matters = count < rule->length.least || rule->length.most != TAKT_UNBOUNDED;
    for (size_t i = 0; i < horizon && stretch->groups != 0 && s.edges < MOST_EDGES; i++) {
        const frontier *from = &frontiers[i % 2];
        frontier *to = &frontiers[(i + 1) % 2];
        const outcome result = follow(&s, from, count + i, takt_groups_at(stretch->groups, i), to);
        if (result.refused != 0) {
            stretch->exact = result.taken == 0;
            return;
        }
        stretch->characters = i + 1;
        if (i > 0 && !length_matters && memcmp(from, to, s.words * sizeof *to->states) == 0) {
            stretch->characters = horizon;
            return;
        }
    }
}

static takt_stretch stretch_of_string(const takt_string_rule *rule, const takt_reading *reading,
                                      size_t horizon) {
    size_t state;
    if (!takt_string_between_characters(rule, reading, &state))
        return (takt_stretch){0};
    takt_stretch stretch = {
        .groups = rule->quoted ? TAKT_PLAIN_GROUPS : TAKT_ALL_GROUPS,
        .quoted = rule->quoted,
    };
    if (rule->automaton) {
        search_automaton(rule, state, reading->count, horizon, &stretch);
    } else {
        stretch.characters = takt_min(rule->length.most - reading->count, horizon);
        stretch.exact = stretch.characters < horizon;
    }
    return stretch;
}

takt_stretch takt_stretch_of(const takt_grammar *grammar, const takt_reading *reading,
                             size_t horizon) {
    const takt_node *node = grammar->nodes[reading->node];
    if (node->kind == TAKT_NODE_STRING)
        return stretch_of_string(&node->string, reading, horizon);
    if (node->kind != TAKT_NODE_PROSE)
        return (takt_stretch){0};

    /* A text that lacks the trigger's last character cannot complete it. */
    int32_t last;
    (void)takt_utf8_read_before(node->prose.trigger, node->prose.trigger.size, &last);
    takt_stretch stretch = stretch_of_string(&takt_any_text, reading, horizon);
    stretch.groups &= (takt_groups)~takt_groups_between((uint32_t)last, (uint32_t)last);
    return stretch;
}
