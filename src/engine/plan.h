/* Works out from a model's headers alone where every byte will go. */
#ifndef TAKT_ENGINE_PLAN_H
#define TAKT_ENGINE_PLAN_H

#include "engine/blueprint.h"
#include "engine/model.h"

/* Plans within what the runtime has free, shrinking what was left open if need be. */
takt_status takt_plan_to_fit(const takt_blueprint *blueprint, takt_plan *plan, takt_error *error);

/* The draft model's own, within the plan of the model that it drafts for. */
takt_plan takt_plan_of_draft(const takt_blueprint *blueprint, const takt_plan *plan);

/* The part of a plan that is the model's own, not the runtime's or the host's. */
size_t takt_plan_model_bytes(const takt_plan *plan);

/* The room for rendering and tokenizing one prompt. */
size_t takt_text_scratch_bytes(size_t context_tokens);

#endif
