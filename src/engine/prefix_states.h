/* Kept states in the prefix file. Each is cut into pieces of a page's size, which have a slot each.
 * A piece's label has the state's name where a page's has its tokens. */
#ifndef TAKT_ENGINE_PREFIX_STATES_H
#define TAKT_ENGINE_PREFIX_STATES_H

#include "engine/prefix_file.h"

/* Under the mutex: adds the pieces of whole states to the model's list, until it has `most`. Pinned
 * ones come first, and then the most recently used. */
void takt_want_states(takt_model *model, size_t most, uint64_t now_ns);

/* Under the mutex: names the piece in its label, and returns its bytes. NULL if it has gone. */
const uint8_t *takt_state_piece(const takt_model *model, const takt_prefix *prefix,
                                takt_slot_label *label);

/* Restores the state that this piece of the model's list is the first of, if it is, and if a state
 * is free and every piece is sound. */
takt_status takt_restore_state(takt_prefix_file *prefixes, const takt_prefix *first,
                               takt_error *error);

#endif
