/* What a sequence keeps beside its pages. Its size is fixed, however long the sequence grows:
 *
 *   near       the pages of sliding windows, as a ring; or those of what an encoder heard
 *   recent     for each convolution, a ring of its latest inputs
 *   memories   for each DeltaNet's value head, a square matrix, in strips of columns
 *   hidden     for a draft head, a ring of the latest final states
 *
 * A ring has room for a draft beyond what must be kept, so a rejected draft harms nothing there.
 * A memory cannot be taken back, so it never takes in a draft. The next step replays the tokens
 * that were accepted, from `recent`. All zeros is the state of an empty sequence. */
#ifndef TAKT_BACKEND_STATE_H
#define TAKT_BACKEND_STATE_H

#include "backend/kv.h"
#include "backend/shape.h"

typedef struct takt_state_layout {
    takt_kv near;
    size_t most_draft_depth;
    size_t recent_rows;
    size_t recent_width;
    size_t hidden_rows;
    size_t recent_offset;
    size_t memories_offset;
    size_t hidden_offset;
    size_t bytes; /* 0 if pages are all that a sequence needs. */
} takt_state_layout;

/* A state's room is whole pages, so that a file can keep it as it keeps those. */
static inline size_t takt_state_pages(const takt_state_layout *state, const takt_kv *pages) {
    return takt_divide_up(state->bytes, pages->page_bytes);
}

/* The pages of the layers that attend to everything, with no memory yet. */
takt_kv takt_page_layout(const takt_shape *shape, takt_kv_type type);

/* For sequences that have up to `most_rows` in a step. */
takt_state_layout takt_state_layout_of(const takt_shape *shape, takt_kv_type type,
                                       size_t most_rows);

#endif
