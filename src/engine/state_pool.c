#include "engine/state_pool.h"

#include <xxhash.h>

takt_state_name takt_state_name_of(const takt_sequence *sequence, size_t token_count) {
    const XXH128_hash_t hash = XXH3_128bits(sequence->tokens, token_count * sizeof(takt_token));
    return (takt_state_name){sequence->scope, {hash.low64, hash.high64}, token_count};
}

static bool answers_to(const takt_state *state, takt_state_name name) {
    if (state->is_pinned)
        name.scope = state->name.scope;
    return takt_state_names_equal(state->name, name);
}

takt_state *takt_states_find(const takt_state_pool *pool, const takt_sequence *sequence,
                             size_t most) {
    takt_state *best = NULL;
    for (takt_state *state = pool->states; state < pool->states + pool->count; state++) {
        const size_t count = state->name.token_count;
        const bool is_better = count > (best ? best->name.token_count : 0) && count <= most;
        if (is_better && answers_to(state, takt_state_name_of(sequence, count)))
            best = state;
    }
    return best;
}

/* Times may have wrapped round, as in the page pool. */
static bool is_cheaper(const takt_state *a, const takt_state *b, uint64_t now_ns) {
    if ((a->name.token_count == 0) != (b->name.token_count == 0))
        return a->name.token_count == 0;
    if (a->is_pinned != b->is_pinned)
        return b->is_pinned;
    return a->name.token_count > 0 && now_ns - a->used_ns > now_ns - b->used_ns;
}

takt_state *takt_states_cheapest(const takt_state_pool *pool, uint64_t now_ns) {
    takt_state *cheapest = NULL;
    for (takt_state *state = pool->states; state < pool->states + pool->count; state++)
        if (!state->is_held && (!cheapest || is_cheaper(state, cheapest, now_ns)))
            cheapest = state;
    return cheapest;
}

void takt_state_hold(takt_state *state) {
    state->is_held = true;
    state->name = (takt_state_name){0};
    state->is_pinned = false;
}

void takt_state_free(takt_state *state) {
    takt_state_hold(state);
    state->is_held = false;
}

bool takt_states_refresh(takt_state_pool *pool, takt_state_name name, bool is_pinned,
                         uint64_t now_ns) {
    for (takt_state *state = pool->states; state < pool->states + pool->count; state++) {
        if (!answers_to(state, name))
            continue;
        state->is_pinned |= is_pinned;
        state->used_ns = now_ns;
        return true;
    }
    return false;
}

void takt_states_keep(takt_state_pool *pool, takt_state *state, takt_state_name name,
                      bool is_pinned, uint64_t now_ns) {
    takt_state_free(state);
    if (name.token_count == 0 || takt_states_refresh(pool, name, is_pinned, now_ns))
        return;
    state->name = name;
    state->is_pinned = is_pinned;
    state->used_ns = now_ns;
}

void takt_states_expire(takt_state_pool *pool, uint64_t now_ns, uint64_t ttl_ns) {
    for (takt_state *state = pool->states; state < pool->states + pool->count; state++)
        if (state->name.token_count > 0 && !state->is_pinned && now_ns - state->used_ns >= ttl_ns)
            takt_state_free(state);
}
