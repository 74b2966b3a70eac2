#include "engine/prefix_states.h"

typedef struct piece_name {
    uint64_t hash;
    uint32_t token_count;
    uint32_t unsettled_count;
    uint64_t piece;
} piece_name;

static size_t piece_count(const takt_model *model) {
    return takt_state_pages(&model->step.state, &model->step.kv);
}

static void name_piece(takt_slot_label *label, takt_state_name name, uint32_t unsettled_count,
                       size_t piece) {
    const piece_name rest = {name.hash[1], (uint32_t)name.token_count, unsettled_count, piece};
    label->is_state = true;
    label->parent_key = name.hash[0];
    label->scope = name.scope;
    label->token_count = sizeof rest / sizeof(takt_token);
    memcpy(label->tokens, &rest, sizeof rest);
}

static uint64_t piece_key(takt_state_name name, uint32_t unsettled_count, size_t piece) {
    takt_slot_label label = {0};
    name_piece(&label, name, unsettled_count, piece);
    return takt_label_key(&label);
}

/* ---- Saving ---- */

static bool is_settled(const takt_state *state) {
    return state->name.token_count > 0 && !state->is_pending;
}

static uint64_t idle_ns(const takt_state *state, uint64_t now_ns) {
    return state->rank == TAKT_STATE_PINNED ? 0 : now_ns - state->used_ns + 1;
}

static takt_state *newest_unlisted(const takt_model *model, uint64_t now_ns) {
    takt_state *newest = NULL;
    for (size_t i = 0; i < model->states.count; i++) {
        takt_state *state = &model->states.states[i];
        if (is_settled(state) && (!newest || idle_ns(state, now_ns) < idle_ns(newest, now_ns)) &&
            !takt_prefix_list_find(&model->prefixes,
                                   piece_key(state->name, state->unsettled_count, 0)))
            newest = state;
    }
    return newest;
}

void takt_want_states(takt_model *model, size_t most, uint64_t now_ns) {
    while (model->prefixes.count + piece_count(model) <= most) {
        takt_state *state = newest_unlisted(model, now_ns);
        if (!state)
            return;
        for (size_t piece = 0; piece < piece_count(model); piece++) {
            const takt_prefix prefix = {
                .key = piece_key(state->name, state->unsettled_count, piece),
                .idle_ns = idle_ns(state, now_ns),
                .is_pinned = state->rank == TAKT_STATE_PINNED,
                .slot = TAKT_NO_SLOT,
                .state = state,
                .piece = piece,
            };
            takt_prefix_list_add(&model->prefixes, prefix);
        }
    }
}

const uint8_t *takt_state_piece(const takt_model *model, const takt_prefix *prefix,
                                takt_slot_label *label) {
    const takt_state *state = prefix->state;
    name_piece(label, state->name, state->unsettled_count, prefix->piece);
    if (!is_settled(state) || takt_label_key(label) != prefix->key)
        return NULL;
    return state->bytes + prefix->piece * model->step.kv.page_bytes;
}

/* ---- Restoring ---- */

static takt_status read_pieces(takt_prefix_file *prefixes, takt_state_name name, takt_state *state,
                               bool *is_whole, takt_error *error) {
    const takt_model *model = prefixes->model;
    for (size_t piece = 0; piece < piece_count(model); piece++) {
        const takt_prefix *prefix =
            takt_prefix_list_find(&model->prefixes, piece_key(name, state->unsettled_count, piece));
        takt_slot_label label = {0};
        if (prefix)
            TAKT_TRY(takt_slot_read(prefixes, prefix, &label,
                                    state->bytes + piece * model->step.kv.page_bytes, error));
        if (label.token_count == 0)
            return TAKT_OK;
    }
    *is_whole = true;
    return TAKT_OK;
}

static takt_state *take_free_state(takt_model *model) {
    takt_mutex_lock(&model->runtime->mutex);
    takt_state *state = takt_states_cheapest(&model->states);
    if (state && state->name.token_count > 0)
        state = NULL;
    if (state)
        takt_state_hold(state);
    takt_mutex_unlock(&model->runtime->mutex);
    return state;
}

takt_status takt_restore_state(takt_prefix_file *prefixes, const takt_prefix *first,
                               takt_error *error) {
    takt_model *model = prefixes->model;
    takt_slot_label label;
    TAKT_TRY(takt_label_read(prefixes, first->slot, &label, error));
    piece_name rest;
    memcpy(&rest, label.tokens, sizeof rest);
    const size_t most_unsettled = takt_min(model->step.state.most_draft_depth, rest.token_count);
    takt_state *state =
        rest.piece == 0 && rest.unsettled_count <= most_unsettled ? take_free_state(model) : NULL;
    if (!state)
        return TAKT_OK;

    const takt_state_name name = {label.scope, {label.parent_key, rest.hash}, rest.token_count};
    bool is_whole = false;
    state->unsettled_count = rest.unsettled_count;
    const takt_status status = read_pieces(prefixes, name, state, &is_whole, error);

    takt_mutex_lock(&model->runtime->mutex);
    if (is_whole)
        takt_states_keep(&model->states, state, name, TAKT_STATE_PASSING,
                         model->runtime->now_ns() - first->idle_ns);
    else
        takt_state_free(state);
    /* The newest is restored first, but must not be the first to go. */
    state->last_use = 0 - state->last_use;
    takt_mutex_unlock(&model->runtime->mutex);
    return status;
}
