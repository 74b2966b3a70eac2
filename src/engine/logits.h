/* From a forward pass to each request's next events. For the engine thread. */
#ifndef TAKT_ENGINE_LOGITS_H
#define TAKT_ENGINE_LOGITS_H

#include "engine/model.h"

void takt_deliver_logits(takt_model *model);

/* Its next event is a token that its format has a say in. */
static inline bool takt_is_masked(const takt_request *request) {
    return request->progress.cursor.format && request->progress.position >= request->prompt_count;
}

/* Takes the slot of logits behind the request's next event: scores its token if that is in the
 * prompt, and otherwise picks it. If it is masked, the sampler has the mask. Logits outside that
 * may then be anything. */
void takt_request_take_logits(takt_request *request, size_t slot);

#endif
