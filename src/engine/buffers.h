/* Lays out a model's one block of buffers: once to measure it for the plan, and again at load. */
#ifndef TAKT_ENGINE_BUFFERS_H
#define TAKT_ENGINE_BUFFERS_H

#include "engine/blueprint.h"
#include "engine/model.h"

/* Its two parts. The model's `config` and the sizes in its `plan` are set. */
void takt_lay_out_scratch(takt_model *model, const takt_blueprint *blueprint, takt_kv_type kv_type,
                          takt_layout *layout);
void takt_lay_out_requests(takt_model *model, const takt_blueprint *blueprint, takt_layout *layout);

#endif
