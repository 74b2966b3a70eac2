/* One step of one model, in four parts. All run on the engine thread, and none allocates. */
#ifndef TAKT_ENGINE_SCHEDULER_H
#define TAKT_ENGINE_SCHEDULER_H

#include "engine/model.h"

/* scheduler.c, under the runtime's mutex: hands out streams, pages and rows. False if none. */
bool takt_schedule_step(takt_model *model);

/* step.c, without the mutex: drafts, and lists the rows. */
void takt_prepare_step(takt_model *model);

/* Then the forward pass, and each request's use of its logits. */
void takt_run_step(takt_model *model);

/* publish.c, under the mutex again: shows the readers and the caches what is new. */
void takt_publish_step(takt_model *model);

#endif
