#include "engine/state_pool.h"

#include <xxhash.h>

takt_state_name takt_state_name_of(const takt_sequence *sequence, size_t token_count) {
    const XXH128_hash_t hash = XXH3_128bits(sequence->tokens, token_count * sizeof(takt_token));
    return (takt_state_name){sequence->scope, {hash.low64, hash.high64}, token_count};
}

static bool answers_to(const takt_state *state, takt_state_name name) {
    if (state->rank >= TAKT_STATE_PINNING)
        name.scope = state->name.scope;
    return memcmp(&state->name, &name, sizeof name) == 0;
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

/* How little it would be missed. */
static uint64_t staleness(const takt_state_pool *pool, const takt_state *state) {
    enum { SHARED_LIFE = 8 };
    const uint64_t age = pool->uses - state->last_use;
    if (state->name.token_count == 0)
        return UINT64_MAX;
    return state->rank == TAKT_STATE_SHARED ? age : SHARED_LIFE * age;
}

size_t takt_states_pinned_count(const takt_state_pool *pool) {
    size_t count = 0;
    for (size_t i = 0; i < pool->count; i++)
        count += pool->states[i].rank == TAKT_STATE_PINNED;
    return count;
}

takt_state *takt_states_cheapest(const takt_state_pool *pool) {
    takt_state *cheapest = NULL;
    for (takt_state *state = pool->states; state < pool->states + pool->count; state++)
        if (!state->is_held && state->rank < TAKT_STATE_PINNING &&
            (!cheapest || staleness(pool, state) > staleness(pool, cheapest)))
            cheapest = state;
    return cheapest;
}

void takt_state_hold(takt_state *state) {
    state->is_held = true;
    state->name = (takt_state_name){0};
    state->rank = TAKT_STATE_PASSING;
}

void takt_state_free(takt_state *state) {
    takt_state_hold(state);
    state->is_held = false;
}

static void count_use(takt_state_pool *pool, takt_state *state, takt_state_rank rank,
                      uint64_t now_ns) {
    if (rank > state->rank)
        state->rank = rank;
    state->used_ns = now_ns;
    state->last_use = ++pool->uses;
}

bool takt_states_refresh(takt_state_pool *pool, takt_state_name name, takt_state_rank rank,
                         uint64_t now_ns) {
    for (takt_state *state = pool->states; state < pool->states + pool->count; state++) {
        if (answers_to(state, name)) {
            count_use(pool, state, rank, now_ns);
            return true;
        }
    }
    return false;
}

void takt_states_keep(takt_state_pool *pool, takt_state *state, takt_state_name name,
                      takt_state_rank rank, uint64_t now_ns) {
    takt_state_free(state);
    if (name.token_count == 0 || takt_states_refresh(pool, name, rank, now_ns))
        return;
    state->name = name;
    count_use(pool, state, rank, now_ns);
}

void takt_states_end_pinning(takt_state_pool *pool) {
    for (takt_state *state = pool->states; state < pool->states + pool->count; state++)
        if (state->rank == TAKT_STATE_PINNING)
            state->rank = TAKT_STATE_SHARED;
}

void takt_states_expire(takt_state_pool *pool, uint64_t now_ns, uint64_t ttl_ns) {
    for (takt_state *state = pool->states; state < pool->states + pool->count; state++)
        if (state->name.token_count > 0 && state->rank < TAKT_STATE_PINNING &&
            now_ns - state->used_ns >= ttl_ns)
            takt_state_free(state);
}
