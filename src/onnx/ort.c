#include "onnx/ort.h"

#include <stdlib.h>

#include "engine/options.h"

#if defined(_WIN32)
#define USUAL_LIBRARY "onnxruntime.dll"
#else
#define USUAL_LIBRARY "libonnxruntime.so.1"
#endif

#define LIBRARY_VARIABLE "TAKT_ONNXRUNTIME"

/* Official builds start to upload events before any call can tell them not to. */
static takt_status forbid_telemetry(takt_error *error) {
    static const char variable[] = "ORT_DISABLE_TELEMETRY";
    if (takt_text_is(takt_text_of(takt_os_environment(variable)), "1"))
        return TAKT_OK;
    return takt_os_set_environment(variable, "1", error);
}

static takt_status find_table(takt_ort *ort, const char *library, takt_error *error) {
    takt_error cause;
    takt_function get_entry = NULL;
    const takt_status status = takt_library_find(library, "OrtGetApiBase", &get_entry, &cause);
    if (status != TAKT_OK)
        return takt_fail(error, status,
                         "%s; an ONNX model needs ONNX Runtime 1.%d or later, whose library "
                         "the variable " LIBRARY_VARIABLE " can name",
                         cause.message, TAKT_ORT_VERSION);
    const ort_entry *entry = ((const ort_entry *(*)(void))get_entry)();
    ort->version = entry->GetVersionString();

    /* Asked for a table that it lacks, the library would print. */
    const bool is_old = strncmp(ort->version, "1.", 2) == 0 &&
                        strtol(ort->version + 2, NULL, 10) < TAKT_ORT_VERSION;
    ort->call = is_old ? NULL : entry->GetApi(TAKT_ORT_VERSION);
    if (!ort->call)
        return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                         "%s is ONNX Runtime %s, but takt needs 1.%d or later, whose library "
                         "the variable " LIBRARY_VARIABLE " can name",
                         library, ort->version, TAKT_ORT_VERSION);
    return TAKT_OK;
}

/* Its messages may end in a line break. */
static int trimmed_size(const char *message) {
    size_t size = takt_min(strlen(message), sizeof(takt_error));
    while (size > 0 && strchr("\r\n ", message[size - 1]))
        size--;
    return (int)size;
}

/* When a provider fails to start, only the log tells why. The process has one log. */
typedef struct complaint {
    char text[320];
} complaint;

static complaint exchange_complaint(const char *text) {
    static takt_mutex mutex = TAKT_STATIC_MUTEX;
    static complaint latest;
    takt_mutex_lock(&mutex);
    const complaint earlier = latest;
    (void)snprintf(latest.text, sizeof latest.text, "%.*s", trimmed_size(text), text);
    takt_mutex_unlock(&mutex);
    return earlier;
}

static void keep_message(void *user, int severity, const char *category, const char *log_name,
                         const char *code_line, const char *message) {
    (void)user;
    (void)severity;
    (void)category;
    (void)log_name;
    (void)code_line;
    exchange_complaint(message);
}

takt_status takt_ort_open(takt_ort *ort, const char *library, takt_error *error) {
    *ort = (takt_ort){0};
    if (!library)
        library = takt_os_environment(LIBRARY_VARIABLE);
    exchange_complaint("");
    TAKT_TRY(forbid_telemetry(error));
    TAKT_TRY(find_table(ort, library && *library ? library : USUAL_LIBRARY, error));

    ort_fault *fault = ort->call->CreateEnvWithCustomLogger(keep_message, NULL, TAKT_ORT_LOG_ERROR,
                                                            "takt", &ort->environment);
    TAKT_TRY(takt_ort_check(ort, fault, "start", error));
    /* For builds that trace to Windows, which do not read the variable. */
    TAKT_ORT_TRY(ort, DisableTelemetryEvents(ort->environment), error);
    fault = ort->call->CreateCpuMemoryInfo(TAKT_ORT_ARENA_ALLOCATOR, TAKT_ORT_DEFAULT_MEMORY,
                                           &ort->main_memory);
    return takt_ort_check(ort, fault, "start", error);
}

void takt_ort_close(takt_ort *ort) {
    if (ort->main_memory)
        ort->call->ReleaseMemoryInfo(ort->main_memory);
    if (ort->environment)
        ort->call->ReleaseEnv(ort->environment);
    *ort = (takt_ort){0};
}

takt_status takt_onnxruntime_version(const char *library, const char **version, takt_error *error) {
    TAKT_REQUIRE(version, error);
    takt_ort ort;
    const takt_status status = takt_ort_open(&ort, library, error);
    *version = status == TAKT_OK ? ort.version : NULL;
    takt_ort_close(&ort);
    return status;
}

takt_status takt_ort_check(const takt_ort *ort, ort_fault *fault, const char *doing,
                           takt_error *error) {
    if (!fault)
        return TAKT_OK;
    const complaint logged = exchange_complaint("");
    /* Its codes do not tell these apart, so its words must. */
    const char *message = ort->call->GetErrorMessage(fault);
    takt_status status = TAKT_ERR_UNSUPPORTED;
    if (strstr(message, "is smaller than requested bytes"))
        status = takt_fail(error, TAKT_ERR_BUDGET,
                           "ONNX Runtime cannot %s: it needs more memory than was planned from "
                           "the sizes in config.json",
                           doing);
    else if (strstr(message, "fallback to CPU EP"))
        takt_error_set(error, status,
                       "ONNX Runtime cannot %s: it would leave some or all of the work to the CPU",
                       doing);
    else
        takt_error_set(error, status, "ONNX Runtime cannot %s: %.*s%s%s", doing,
                       trimmed_size(message), message, logged.text[0] ? "; its log says: " : "",
                       logged.text);
    ort->call->ReleaseStatus(fault);
    return status;
}
