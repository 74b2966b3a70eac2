/* The stubs for runtimes and GPUs. */
#include "worker/stubs/stubs.h"

#include "worker/heartbeat.h"

static void run_version(takt_call *call) {
    RESULT.constant = takt_version();
    attach_string(call, RESULT.constant);
}

static void run_status_text(takt_call *call) {
    RESULT.constant = takt_status_text(NUMBER(0));
    attach_string(call, RESULT.constant);
}

static void run_runtime_options_init(takt_call *call) {
    takt_runtime_options_init(POINTER(0), SIZE(1));
}

static void run_runtime_create(takt_call *call) {
    takt_runtime **runtime = POINTER(1);
    RESULT.number = takt_runtime_create(POINTER(0), runtime, POINTER(2));
    if (RESULT.number == TAKT_OK)
        takt_heartbeat_watch(*runtime);
}

static void run_runtime_free(takt_call *call) {
    takt_heartbeat_watch(NULL);
    takt_runtime_free(POINTER(0));
}

static void run_runtime_get_info(takt_call *call) {
    const takt_runtime_info *info = takt_runtime_get_info(POINTER(0));
    RESULT.constant = info;
    takt_wire_attach(call, info, sizeof *info);
    attach_string(call, info->isa);
    attach_string(call, info->cache_folder);
    attach_string(call, info->gpu);
}

static void run_runtime_wait(takt_call *call) {
    RESULT.number = takt_runtime_wait(POINTER(0), POINTER(1), NUMBER(2));
}

static void run_runtime_wake(takt_call *call) {
    takt_runtime_wake(POINTER(0));
}

static void run_runtime_stalled_ms(takt_call *call) {
    RESULT.number = takt_runtime_stalled_ms(POINTER(0));
}

static void run_gpu_info_init(takt_call *call) {
    takt_gpu_info_init(POINTER(0), SIZE(1));
}

static void run_gpu_describe(takt_call *call) {
    takt_gpu_info *info = POINTER(1);
    RESULT.number = takt_gpu_describe(NUMBER(0), info, POINTER(2));
    if (RESULT.number == TAKT_OK)
        attach_string(call, info->lacks);
}

static void run_runtime_device_status(takt_call *call) {
    RESULT.number = takt_runtime_device_status(POINTER(0), POINTER(1));
}

static const takt_stub stubs[] = {
    {"takt_version", run_version},
    {"takt_status_text", run_status_text},
    {"takt_runtime_options_init", run_runtime_options_init},
    {"takt_runtime_create", run_runtime_create},
    {"takt_runtime_free", run_runtime_free},
    {"takt_runtime_get_info", run_runtime_get_info},
    {"takt_runtime_wait", run_runtime_wait},
    {"takt_runtime_wake", run_runtime_wake},
    {"takt_runtime_stalled_ms", run_runtime_stalled_ms},
    {"takt_gpu_info_init", run_gpu_info_init},
    {"takt_gpu_describe", run_gpu_describe},
    {"takt_runtime_device_status", run_runtime_device_status},
};

const takt_stub_table takt_runtime_stubs = {stubs, TAKT_COUNT(stubs)};
