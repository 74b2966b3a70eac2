/* Sequences' states: see backend/state.h. Under the runtime's mutex.
 *
 * A page can be cut short anywhere, but a state is of one position only, and is large. So a cached
 * prefix is of use only as far as a state has been kept for it. One that no sequence holds is kept
 * until its room is needed, and is found by the tokens that led to it. */
#ifndef TAKT_ENGINE_STATE_POOL_H
#define TAKT_ENGINE_STATE_POOL_H

#include "engine/page_pool.h"

typedef struct takt_state_name {
    uint64_t scope;
    uint64_t hash[2];
    size_t token_count; /* 0 in a state that is held or free. */
} takt_state_name;

typedef enum takt_state_rank {
    TAKT_STATE_PASSING, /* Of one conversation. */
    TAKT_STATE_SHARED,  /* Of an instruction. It outlasts the states of the requests that use it. */
    TAKT_STATE_PINNING, /* As good as pinned, but only for the step that is to complete its pin. */
    TAKT_STATE_PINNED,  /* Every scope finds it, and it stays. */
} takt_state_rank;

typedef struct takt_state {
    uint8_t *bytes;
    uint32_t unsettled_count; /* As in takt_row. */
    bool is_held;

    takt_state_name name;
    takt_state_rank rank;
    bool is_pending; /* The step at hand has yet to fill it. */
    uint64_t used_ns;
    uint64_t last_use; /* By the pool's count. */
} takt_state;

typedef struct takt_state_pool {
    takt_state *states;
    size_t count;
    uint64_t uses;
} takt_state_pool;

/* To be made in order, before the next step. With a NULL `from`, the state is to be emptied. */
typedef struct takt_state_order {
    takt_state *to;
    const takt_state *from;
} takt_state_order;

/* Of the sequence's first tokens. */
takt_state_name takt_state_name_of(const takt_sequence *sequence, size_t token_count);

/* The kept state that is furthest along the sequence's first `most` tokens, or NULL. */
takt_state *takt_states_find(const takt_state_pool *pool, const takt_sequence *sequence,
                             size_t most);

/* The one that would be missed least, or NULL if all are held or pinned. */
takt_state *takt_states_cheapest(const takt_state_pool *pool);

size_t takt_states_pinned_count(const takt_state_pool *pool);

void takt_state_hold(takt_state *state);
/* Makes one that was held free. */
void takt_state_free(takt_state *state);

/* Counts a use of the state with this name. False if there is none. */
bool takt_states_refresh(takt_state_pool *pool, takt_state_name name, takt_state_rank rank,
                         uint64_t now_ns);
/* Keeps one that was held, unless the pool has its like. */
void takt_states_keep(takt_state_pool *pool, takt_state *state, takt_state_name name,
                      takt_state_rank rank, uint64_t now_ns);

/* After a step: the states of pins that it did not complete are merely cached. */
void takt_states_end_pinning(takt_state_pool *pool);

void takt_states_expire(takt_state_pool *pool, uint64_t now_ns, uint64_t ttl_ns);

#endif
