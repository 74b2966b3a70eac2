/* Tells the host that the process is alive, and whether its engine is too. */
#ifndef TAKT_WORKER_HEARTBEAT_H
#define TAKT_WORKER_HEARTBEAT_H

#include "base/common.h"

/* A host makes one runtime in each worker. Give NULL before it is freed. */
void takt_heartbeat_watch(const takt_runtime *runtime);
void takt_heartbeat_send(void);
/* Only a new runtime can use the GPU again, and the host makes one in the next worker. */
void takt_heartbeat_quit_if_gpu_is_lost(void);

#endif
