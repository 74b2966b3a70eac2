/* The ONNX rung: a thread that gives jobs to an encoder, one at a time. */
#ifndef TAKT_TASKS_ONNX_RUNG_H
#define TAKT_TASKS_ONNX_RUNG_H

#include "tasks/task.h"

/* Sets the task's `onnx`, and adds the encoder's memory to its info. Close it either way. */
takt_status takt_onnx_rung_open(takt_task *task, const char *library, takt_error *error);
/* Once the task is stopping. */
void takt_onnx_rung_close(takt_task *task);

#endif
