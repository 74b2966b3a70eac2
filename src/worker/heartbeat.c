#include "worker/heartbeat.h"

#include "worker/system.h"
#include "worker/wire.h"

static const takt_runtime *watched;

void takt_heartbeat_watch(const takt_runtime *runtime) {
    takt_system_lock(TAKT_HEARTBEAT_LOCK);
    watched = runtime;
    takt_system_unlock(TAKT_HEARTBEAT_LOCK);
}

void takt_heartbeat_quit_if_gpu_is_lost(void) {
    takt_system_lock(TAKT_HEARTBEAT_LOCK);
    if (watched && takt_runtime_device_status(watched, NULL) != TAKT_OK) {
        takt_wire_send(TAKT_FRAME_GPU_LOST, 0, "", 0);
        takt_worker_quit("the GPU was lost: its driver reset it or failed");
    }
    takt_system_unlock(TAKT_HEARTBEAT_LOCK);
}

void takt_heartbeat_send(void) {
    takt_system_lock(TAKT_HEARTBEAT_LOCK);
    const uint64_t stalled_ms = watched ? takt_runtime_stalled_ms(watched) : 0;
    takt_system_unlock(TAKT_HEARTBEAT_LOCK);
    takt_wire_send(TAKT_FRAME_HEARTBEAT, 0, &stalled_ms, sizeof stalled_ms);
}
