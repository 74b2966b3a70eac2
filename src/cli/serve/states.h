/* A hybrid model has a state for each stream, and goes on from a cached prefix only where it has
 * kept one. Left to the plan, the pool would take the room that those need. */
#ifndef TAKT_CLI_SERVE_STATES_H
#define TAKT_CLI_SERVE_STATES_H

#include "cli/serve/serving.h"

bool cli_is_hybrid(const cli_session *session);

/* Sets the session's streams and kept states, once its other options are. If nothing fits, they are
 * the least, and the load says what those need. */
void cli_size_states(const cli_serving *serving, size_t pinned_count, const server_source *source,
                     cli_session *session);

#endif
