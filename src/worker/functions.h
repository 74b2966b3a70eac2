/* The functions that a host can call. */
#ifndef TAKT_WORKER_FUNCTIONS_H
#define TAKT_WORKER_FUNCTIONS_H

#include "worker/wire.h"

/* Appends their names, each with its NUL, in the order of their numbers. */
void takt_functions_list(takt_buffer *names);

/* Leaves the result in the call's block, and attaches what that points to. */
void takt_functions_run(takt_call *call);

#endif
