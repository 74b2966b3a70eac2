/* A request's pages and its state, taken and given up together. Under the runtime's mutex. */
#ifndef TAKT_ENGINE_HOLDINGS_H
#define TAKT_ENGINE_HOLDINGS_H

#include "engine/model.h"

/* Where a request that holds nothing would go on from. */
size_t takt_cached_tokens(const takt_request *request);

/* Gives it pages for all its tokens, and a state, with as much as is cached already in them once
 * the step's copies are made. False, with nothing changed, if there are too few. */
bool takt_holdings_take(takt_request *request);

/* Pins a completed prompt's pages, and the state that was kept at its mark. */
void takt_holdings_pin(takt_request *request, uint64_t now_ns);

/* What has been computed stays in the caches. */
void takt_holdings_release(takt_request *request, uint64_t now_ns);

/* Whether the request's next rows would come after a copy of a state. */
bool takt_will_copy_state(const takt_request *request);

/* Whether it is to pin its state now, and others hold all the room. */
bool takt_pin_lacks_state(const takt_request *request);

/* Before a prompt's next rows: keeps a copy of its state if it has come to a place that later
 * prompts may share. Returns how many rows it can have before the next such place. */
size_t takt_holdings_pass_mark(takt_request *request);

void takt_caches_expire(takt_model *model, uint64_t now_ns);

#endif
