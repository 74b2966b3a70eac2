/* The language model's rung: a thread that makes requests of jobs, and findings of events. */
#ifndef TAKT_TASKS_MODEL_RUNG_H
#define TAKT_TASKS_MODEL_RUNG_H

#include "tasks/task.h"

/* Sets the task's `model`. Close it either way. */
takt_status takt_model_rung_open(takt_task *task, takt_error *error);
/* Once the task is stopping. */
void takt_model_rung_close(takt_task *task);

#endif
