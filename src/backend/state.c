#include "backend/state.h"

/* A DeltaNet's inputs are wide, and deeper drafts would cost every state more than they gain. */
enum { MOST_REPLAYED = 7 };

takt_kv takt_page_layout(const takt_shape *shape, takt_kv_type type) {
    const size_t layers = takt_mixer_count(shape, TAKT_MIXER_ATTENTION) + shape->has_draft_head;
    return takt_kv_layout(type, layers, shape->kv_heads, shape->head_size);
}

static takt_kv near_layout(const takt_shape *shape, takt_kv_type type, size_t most_rows) {
    const size_t windows = takt_mixer_count(shape, TAKT_MIXER_WINDOW);
    const size_t layers = shape->heard_positions ? shape->layers : windows;
    takt_kv near = takt_kv_layout(type, layers, shape->kv_heads, shape->head_size);
    if (shape->heard_positions) {
        near.length = shape->heard_positions;
        near.state_pages = takt_divide_up(near.length, TAKT_PAGE_TOKENS);
    } else if (windows > 0) {
        /* A step stores all its rows before the first of them looks back. */
        near.window = shape->window;
        near.state_pages = takt_divide_up(near.window - 1 + most_rows, TAKT_PAGE_TOKENS);
    }
    return near;
}

takt_state_layout takt_state_layout_of(const takt_shape *shape, takt_kv_type type,
                                       size_t most_rows) {
    const size_t delta_nets = takt_mixer_count(shape, TAKT_MIXER_DELTA_NET);
    const size_t convolutions = delta_nets + takt_mixer_count(shape, TAKT_MIXER_CONVOLUTION);
    takt_state_layout state = {
        .near = near_layout(shape, type, most_rows),
        .most_draft_depth = delta_nets ? MOST_REPLAYED : TAKT_MAX_DRAFT_DEPTH,
    };
    if (convolutions > 0)
        state.recent_rows = shape->taps - 1 + state.most_draft_depth;
    /* A replay also needs each head's two gates. */
    const size_t gates = takt_round_up(2 * shape->delta_value_heads, TAKT_TILE_ROWS);
    state.recent_width = delta_nets ? takt_delta_input_width(shape) + gates : shape->width;
    if (shape->has_draft_head)
        state.hidden_rows = state.most_draft_depth + 2;

    const size_t recent = convolutions * state.recent_rows * state.recent_width;
    const size_t memories = delta_nets * takt_delta_value_width(shape) * shape->delta_head_size;
    state.recent_offset = state.near.state_pages * state.near.page_bytes;
    state.memories_offset = state.recent_offset + recent * sizeof(float);
    state.hidden_offset = state.memories_offset + memories * sizeof(float);
    state.bytes = state.hidden_offset + state.hidden_rows * shape->width * sizeof(float);
    return state;
}
