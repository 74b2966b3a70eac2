/* The self-check's question to a model: which token follows a few fixed ones, by what logits. */
#ifndef TAKT_ENGINE_PROBE_H
#define TAKT_ENGINE_PROBE_H

#include "engine/model.h"

/* As a request, which takes its turn among the others. */
takt_status takt_probe_engine(takt_model *model, takt_known_answer *answer, takt_error *error);

/* With the reference kernels, on the calling thread alone. It borrows the model's scratch and one
 * of its pages, so it gives TAKT_ERR_BUSY if a request is in line, and later ones wait for it. */
takt_status takt_probe_reference(takt_model *model, takt_known_answer *answer, takt_error *error);

#endif
