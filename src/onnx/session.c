#include "onnx/session.h"

#include <limits.h>

/* ---- Threads. Ours take no signals, and on Windows too they keep their creator's CPUs. ---- */

typedef struct worker {
    takt_thread thread;
    void (*work)(void *);
    void *argument;
} worker;

static void *run_worker(void *argument) {
    const worker *self = argument;
    self->work(self->argument);
    return NULL;
}

static void *start_worker(void *arena, void (*work)(void *), void *argument) {
    worker *started = takt_arena_alloc(arena, 1, sizeof *started);
    if (!started)
        return NULL;
    *started = (worker){.work = work, .argument = argument};
    if (takt_thread_start(&started->thread, run_worker, started, NULL) != TAKT_OK)
        return NULL;
    return started;
}

static void join_worker(void *started) {
    takt_thread_join(((worker *)started)->thread);
}

/* ---- Loading ---- */

static takt_status set_options(const takt_ort *ort, ort_options *options, uint32_t threads,
                               takt_arena *arena, takt_error *error) {
    static const char *const entries[][2] = {
        {"session.intra_op.allow_spinning", "0"},
        {"session.use_env_allocators", "1"},
        /* Each weight is a block of its own, which is freed once it has been repacked. */
        {"session.use_device_allocator_for_initializers", "1"},
    };
    for (size_t i = 0; i < TAKT_COUNT(entries); i++)
        TAKT_ORT_TRY(ort, AddSessionConfigEntry(options, entries[i][0], entries[i][1]), error);
    /* It would keep a pattern for every length of text that it has seen. */
    TAKT_ORT_TRY(ort, DisableMemPattern(options), error);
    TAKT_ORT_TRY(ort, SetSessionLogSeverityLevel(options, TAKT_ORT_LOG_FATAL), error);
    TAKT_ORT_TRY(ort, SetIntraOpNumThreads(options, (int)threads), error);
    TAKT_ORT_TRY(ort, SessionOptionsSetCustomCreateThreadFn(options, start_worker), error);
    TAKT_ORT_TRY(ort, SessionOptionsSetCustomThreadCreationOptions(options, arena), error);
    TAKT_ORT_TRY(ort, SessionOptionsSetCustomJoinThreadFn(options, join_worker), error);
    return TAKT_OK;
}

/* The work has one region from the start, so that it cannot fragment as lengths vary. */
static takt_status register_arena(const takt_ort *ort, const takt_onnx_plan *plan,
                                  takt_error *error) {
    const char *const keys[] = {"max_mem", "initial_chunk_size_bytes"};
    const size_t values[] = {plan->weight_bytes + plan->work_bytes,
                             takt_min(plan->work_bytes, INT_MAX)};
    ort_arena_settings *settings = NULL;
    TAKT_ORT_TRY(ort, CreateArenaCfgV2(keys, values, TAKT_COUNT(keys), &settings), error);
    ort_fault *fault =
        ort->call->CreateAndRegisterAllocator(ort->environment, ort->main_memory, settings);
    ort->call->ReleaseArenaCfg(settings);
    return takt_ort_check(ort, fault, "bound its memory", error);
}

/* Only an arena of the environment can be capped. It is there just while the session is made, which
 * then keeps it for itself. */
static takt_status create(takt_onnx_session *session, const char *path, const ort_options *options,
                          const takt_onnx_plan *plan, takt_error *error) {
    const takt_ort *ort = &session->ort;
    takt_native_path native;
    TAKT_TRY(takt_path_to_native(&native, path, error));
    char doing[256];
    (void)snprintf(doing, sizeof doing, "load %.100s for %s", takt_path_name(path),
                   session->provider.name);

    TAKT_TRY(register_arena(ort, plan, error));
    ort_fault *fault =
        ort->call->CreateSession(ort->environment, native.text, options, &session->handle);
    ort->call->ReleaseStatus(ort->call->UnregisterAllocator(ort->environment, ort->main_memory));

    takt_error cause;
    if (takt_ort_check(ort, fault, doing, &cause) == TAKT_OK)
        return TAKT_OK;
    if (takt_provider_is_cpu(session->provider.name))
        return takt_fail(error, cause.status, "%s", cause.message);
    return takt_fail(error, cause.status, "%.300s; its providers are %s", cause.message,
                     session->provider.choices);
}

static takt_status load(takt_onnx_session *session, const char *path,
                        const takt_encoder_options *given, const takt_onnx_plan *plan,
                        takt_arena *arena, takt_error *error) {
    const takt_ort *ort = &session->ort;
    TAKT_TRY(takt_ort_open(&session->ort, given->library, error));
    TAKT_TRY(takt_provider_choose(&session->provider, ort, given->provider, error));

    ort_options *options = NULL;
    TAKT_ORT_TRY(ort, CreateSessionOptions(&options), error);
    takt_status status = set_options(ort, options, given->threads, arena, error);
    if (status == TAKT_OK)
        status = takt_provider_apply(&session->provider, ort, given->provider_options_json,
                                     arena->budget, options, error);
    if (status == TAKT_OK)
        status = create(session, path, options, plan, error);
    ort->call->ReleaseSessionOptions(options);
    return status;
}

takt_status takt_onnx_session_open(takt_onnx_session *session, const char *path,
                                   const takt_encoder_options *options, const takt_onnx_plan *plan,
                                   takt_arena *arena, takt_error *error) {
    /* All of a process's sessions share one environment, and so its place for an arena. */
    static takt_mutex loading = TAKT_STATIC_MUTEX;

    *session = (takt_onnx_session){0};
    takt_mutex_lock(&loading);
    const takt_status status = load(session, path, options, plan, arena, error);
    takt_mutex_unlock(&loading);
    takt_os_trim_heap();
    return status;
}

void takt_onnx_session_close(takt_onnx_session *session) {
    if (session->handle)
        session->ort.call->ReleaseSession(session->handle);
    takt_ort_close(&session->ort);
    takt_os_trim_heap();
    *session = (takt_onnx_session){0};
}
