/* The subset construction. All conditions run side by side in one subset, so that intersection and
 * negation cost nothing more: they only change which subsets are matches. */
#include "text/grammar/automaton.h"

#include "text/grammar/nfa.h"

enum { BUCKETS = 1024, SETUP_STEPS = 4000 };

typedef struct subset {
    struct subset *next_in_bucket;
    struct subset *older;
    struct subset *newer;
    uint16_t *members; /* The nodes that wait for a character. */
    size_t count;
    uint32_t hash;
    bool matches;
    struct subset **targets; /* By class; NULL for none. */
    uint16_t distance;
    uint16_t state; /* Its number in the finished automaton. */
} subset;

/* A node, and whether the way to it passed an end anchor. */
typedef struct visit {
    uint16_t node;
    bool ended;
} visit;

typedef struct construction {
    takt_builder *builder;
    takt_nfa nfa;
    size_t class_count;
    subset **buckets;
    subset *oldest;
    subset *newest;
    size_t subset_count;

    /* The subset being gathered. */
    uint32_t round;
    uint32_t (*visited_in)[2]; /* The last round that visited each node, by `ended`. */
    visit *pending;
    size_t pending_count;
    uint16_t *members;
    size_t member_count;
    uint32_t matched; /* A bit for each condition. */
    uint32_t settled; /* Those that stay matched, whatever follows. */
} construction;

/* ---- One subset ---- */

static void begin_subset(construction *c) {
    c->round++;
    c->member_count = 0;
    c->matched = 0;
    c->settled = 0;
}

static void reach(construction *c, uint16_t node, bool ended) {
    if (c->visited_in[node][ended] == c->round)
        return;
    c->visited_in[node][ended] = c->round;
    c->pending[c->pending_count++] = (visit){node, ended};
}

static void follow(construction *c, visit from, bool at_start) {
    const takt_nfa_node *node = &c->nfa.nodes[from.node];
    const uint32_t condition = (uint32_t)1 << node->condition;
    switch ((takt_nfa_kind)node->kind) {
    case TAKT_NFA_FORK:
        reach(c, node->next, from.ended);
        reach(c, node->other, from.ended);
        return;
    case TAKT_NFA_AT_START:
        if (at_start)
            reach(c, node->next, from.ended);
        return;
    case TAKT_NFA_AT_END:
        reach(c, node->next, true);
        return;
    case TAKT_NFA_MATCH:
        c->matched |= condition;
        return;
    case TAKT_NFA_MATCH_ANY_REST:
        c->matched |= condition;
        c->settled |= from.ended ? 0 : condition;
        break;
    case TAKT_NFA_CHARACTER:
        break;
    }
    if (!from.ended)
        c->members[c->member_count++] = from.node;
}

/* Forgets how a settled condition might match again. False if the text can no longer match. */
static bool prune(construction *c) {
    uint32_t alive = c->matched;
    size_t kept = 0;
    for (size_t i = 0; i < c->member_count; i++) {
        const uint16_t member = c->members[i];
        const takt_nfa_node *node = &c->nfa.nodes[member];
        const uint32_t condition = (uint32_t)1 << node->condition;
        alive |= condition;
        if ((c->settled & condition) && node->kind != TAKT_NFA_MATCH_ANY_REST)
            c->visited_in[member][false] = 0;
        else
            c->members[kept++] = member;
    }
    c->member_count = kept;
    return (c->nfa.required & ~alive) == 0 && (c->settled & ~c->nfa.required) == 0;
}

/* Members come in no fixed order, so the hash is a sum. */
static uint32_t hash_members(const construction *c) {
    uint32_t hash = 0;
    for (size_t i = 0; i < c->member_count; i++) {
        const uint32_t mixed = (c->members[i] + 1U) * 0x9E3779B1U;
        hash += mixed ^ mixed >> 15;
    }
    return hash;
}

static bool is_gathered(const construction *c, const subset *known) {
    if (known->count != c->member_count || known->matches != (c->matched == c->nfa.required))
        return false;
    for (size_t i = 0; i < known->count; i++) {
        if (c->visited_in[known->members[i]][false] != c->round)
            return false;
    }
    return true;
}

static takt_status add_subset(construction *c, uint32_t hash, subset **out) {
    if (c->subset_count++ == TAKT_MAX_PATTERN_STATES)
        return takt_fail_limit(c->builder, TAKT_MAX_PATTERN_STATES, "states in a pattern");
    subset *added;
    TAKT_NEW_WORK(c->builder, added, 1);
    *added = (subset){
        .next_in_bucket = c->buckets[hash % BUCKETS],
        .older = c->newest,
        .count = c->member_count,
        .hash = hash,
        .matches = c->matched == c->nfa.required,
    };
    added->distance = added->matches ? 0 : TAKT_NO_DISTANCE;
    TAKT_NEW_WORK(c->builder, added->members, added->count);
    TAKT_NEW_WORK(c->builder, added->targets, c->class_count);
    memcpy(added->members, c->members, added->count * sizeof *added->members);
    if (c->newest)
        c->newest->newer = added;
    c->newest = added;
    c->buckets[hash % BUCKETS] = added;
    *out = added;
    return TAKT_OK;
}

static takt_status finish_subset(construction *c, bool at_start, subset **out) {
    size_t steps = 1;
    for (; c->pending_count > 0; steps += 2)
        follow(c, c->pending[--c->pending_count], at_start);
    TAKT_TRY(takt_builder_spend(c->builder, steps));
    *out = NULL;
    if (!prune(c))
        return TAKT_OK;

    const uint32_t hash = hash_members(c);
    for (subset *known = c->buckets[hash % BUCKETS]; known; known = known->next_in_bucket) {
        TAKT_TRY(takt_builder_spend(c->builder, 1));
        if (known->hash == hash && is_gathered(c, known)) {
            *out = known;
            return TAKT_OK;
        }
    }
    return add_subset(c, hash, out);
}

/* ---- All of them ---- */

static takt_status find_targets(construction *c, subset *from) {
    TAKT_TRY(takt_builder_spend(c->builder, from->count * c->class_count / 2));
    for (size_t char_class = 1; char_class < c->class_count; char_class++) {
        begin_subset(c);
        for (size_t i = 0; i < from->count; i++) {
            const takt_nfa_node *node = &c->nfa.nodes[from->members[i]];
            if (!node->set || node->set->classes[char_class / 64] >> char_class % 64 & 1)
                reach(c, node->next, false);
        }
        TAKT_TRY(finish_subset(c, false, &from->targets[char_class]));
    }
    return TAKT_OK;
}

static takt_status find_subsets(construction *c) {
    TAKT_NEW_WORK(c->builder, c->buckets, BUCKETS);
    TAKT_NEW_WORK(c->builder, c->visited_in, c->nfa.count);
    TAKT_NEW_WORK(c->builder, c->pending, 2 * c->nfa.count);
    TAKT_NEW_WORK(c->builder, c->members, c->nfa.count);
    begin_subset(c);
    for (size_t i = 0; i < c->nfa.condition_count; i++)
        reach(c, c->nfa.starts[i], false);
    TAKT_TRY(finish_subset(c, true, &c->oldest));
    for (subset *from = c->oldest; from; from = from->newer)
        TAKT_TRY(find_targets(c, from));
    return TAKT_OK;
}

/* Most edges lead to newer subsets, so a few passes from the newest are enough. */
static takt_status find_distances(construction *c) {
    for (bool changed = true; changed;) {
        TAKT_TRY(takt_builder_spend(c->builder, c->subset_count * c->class_count));
        changed = false;
        for (subset *from = c->newest; from; from = from->older) {
            for (size_t i = 0; i < c->class_count; i++) {
                const subset *target = from->targets[i];
                if (target && target->distance + 1 < from->distance) {
                    from->distance = (uint16_t)(target->distance + 1);
                    changed = true;
                }
            }
        }
    }
    return TAKT_OK;
}

/* Subsets that cannot reach a match all become the dead state. */
static takt_status write_states(construction *c, takt_automaton *automaton) {
    size_t count = TAKT_START_STATE;
    for (subset *from = c->oldest; from; from = from->newer) {
        if (from->distance != TAKT_NO_DISTANCE)
            from->state = (uint16_t)count++;
    }
    automaton->state_count = takt_max(count, TAKT_START_STATE + 1);
    TAKT_NEW_KEPT(c->builder, automaton->next, automaton->state_count * c->class_count);
    TAKT_NEW_KEPT(c->builder, automaton->distances, automaton->state_count);
    automaton->distances[TAKT_DEAD_STATE] = TAKT_NO_DISTANCE;
    automaton->distances[TAKT_START_STATE] = TAKT_NO_DISTANCE;
    for (const subset *from = c->oldest; from; from = from->newer) {
        automaton->distances[from->state] = from->distance;
        for (size_t i = 0; i < c->class_count; i++) {
            if (from->targets[i])
                automaton->next[from->state * c->class_count + i] = from->targets[i]->state;
        }
    }
    return TAKT_OK;
}

takt_status takt_automaton_build(const takt_conditions *conditions, const takt_automaton **out) {
    construction c = {.builder = conditions->builder};
    takt_automaton *automaton;
    TAKT_TRY(takt_builder_spend(c.builder, SETUP_STEPS));
    TAKT_NEW_KEPT(c.builder, automaton, 1);
    TAKT_TRY(takt_alphabet_build(c.builder, conditions->sets, &automaton->alphabet));
    c.class_count = automaton->alphabet.class_count;
    TAKT_TRY(takt_nfa_build(conditions, &c.nfa));
    TAKT_TRY(find_subsets(&c));
    TAKT_TRY(find_distances(&c));
    TAKT_TRY(write_states(&c, automaton));
    takt_arena_release(&c.builder->workspace);
    *out = automaton;
    return TAKT_OK;
}
