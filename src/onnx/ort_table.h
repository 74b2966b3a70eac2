/* The entries that takt calls of ONNX Runtime's table of functions, so that a build needs none of
 * its files. The table only ever grows at the end. Its objects are opaque, and its enums are ints.
 * tests/test_onnx_table.py checks this file against the real header. */
#ifndef TAKT_ONNX_ORT_TABLE_H
#define TAKT_ONNX_ORT_TABLE_H

#include "base/os.h"

/* The table's version is the minor number of the release that first had it. */
enum { TAKT_ORT_VERSION = 17 };

enum {
    TAKT_ORT_LOG_ERROR = 3,
    TAKT_ORT_LOG_FATAL = 4,
    TAKT_ORT_ARENA_ALLOCATOR = 1,
    TAKT_ORT_DEFAULT_MEMORY = 0,
    TAKT_ORT_FLOAT = 1,
    TAKT_ORT_INT32 = 6,
    TAKT_ORT_INT64 = 7,
};

typedef struct ort_allocator ort_allocator;
typedef struct ort_arena_settings ort_arena_settings;
typedef struct ort_environment ort_environment;
typedef struct ort_fault ort_fault; /* What a call returns. NULL is success. */
typedef struct ort_options ort_options;
typedef struct ort_place ort_place; /* A kind of memory. */
typedef struct ort_provider_settings ort_provider_settings;
typedef struct ort_session ort_session;
typedef struct ort_shape ort_shape;
typedef struct ort_tensor ort_tensor;
typedef struct ort_type ort_type;

typedef void ort_log_fn(void *user, int severity, const char *category, const char *log_name,
                        const char *code_line, const char *message);
typedef void *ort_start_thread_fn(void *user, void (*work)(void *), void *argument);
typedef void ort_join_thread_fn(void *thread);

typedef ort_fault *ort_count_fn(const ort_session *, size_t *count);
typedef ort_fault *ort_name_fn(const ort_session *, size_t index, ort_allocator *, char **name);

/* NVIDIA's providers each have an object for their settings. */
typedef struct ort_provider_calls {
    ort_fault *(*append)(ort_options *, const ort_provider_settings *);
    ort_fault *(*create)(ort_provider_settings **out);
    ort_fault *(*update)(ort_provider_settings *, const char *const *keys,
                         const char *const *values, size_t count);
    takt_function unused;
    void (*release)(ort_provider_settings *);
} ort_provider_calls;

#define UNUSED(first, last) takt_function unused_##first[(last) - (first) + 1]

typedef struct ort_table {
    UNUSED(0, 1);
    const char *(*GetErrorMessage)(const ort_fault *);
    UNUSED(3, 3);
    ort_fault *(*CreateEnvWithCustomLogger)(ort_log_fn *log, void *user, int least_severity,
                                            const char *log_name, ort_environment **out);
    UNUSED(5, 5);
    ort_fault *(*DisableTelemetryEvents)(const ort_environment *);
    ort_fault *(*CreateSession)(const ort_environment *, const takt_native_character *path,
                                const ort_options *, ort_session **out);
    UNUSED(8, 8);
    ort_fault *(*Run)(ort_session *, const void *run_options, const char *const *input_names,
                      const ort_tensor *const *inputs, size_t input_count,
                      const char *const *output_names, size_t output_count, ort_tensor **outputs);
    ort_fault *(*CreateSessionOptions)(ort_options **out);
    UNUSED(11, 16);
    ort_fault *(*DisableMemPattern)(ort_options *);
    UNUSED(18, 21);
    ort_fault *(*SetSessionLogSeverityLevel)(ort_options *, int least_severity);
    UNUSED(23, 23);
    ort_fault *(*SetIntraOpNumThreads)(ort_options *, int threads);
    UNUSED(25, 29);
    ort_count_fn *SessionGetInputCount;
    ort_count_fn *SessionGetOutputCount;
    UNUSED(32, 32);
    ort_fault *(*SessionGetInputTypeInfo)(const ort_session *, size_t index, ort_type **out);
    UNUSED(34, 35);
    ort_name_fn *SessionGetInputName;
    ort_name_fn *SessionGetOutputName;
    UNUSED(38, 48);
    ort_fault *(*CreateTensorWithDataAsOrtValue)(const ort_place *, void *data, size_t bytes,
                                                 const int64_t *lengths, size_t rank,
                                                 int element_type, ort_tensor **out);
    UNUSED(50, 50);
    ort_fault *(*GetTensorMutableData)(ort_tensor *, void **data);
    UNUSED(52, 54);
    ort_fault *(*CastTypeInfoToTensorInfo)(const ort_type *, const ort_shape **borrowed);
    UNUSED(56, 59);
    ort_fault *(*GetTensorElementType)(const ort_shape *, int *element_type);
    ort_fault *(*GetDimensionsCount)(const ort_shape *, size_t *rank);
    ort_fault *(*GetDimensions)(const ort_shape *, int64_t *lengths, size_t capacity);
    UNUSED(63, 64);
    ort_fault *(*GetTensorTypeAndShape)(const ort_tensor *, ort_shape **out);
    UNUSED(66, 68);
    ort_fault *(*CreateCpuMemoryInfo)(int allocator_kind, int memory_kind, ort_place **out);
    UNUSED(70, 75);
    ort_fault *(*AllocatorFree)(ort_allocator *, void *block);
    UNUSED(77, 77);
    ort_fault *(*GetAllocatorWithDefaultOptions)(ort_allocator **borrowed);
    UNUSED(79, 91);
    void (*ReleaseEnv)(ort_environment *);
    void (*ReleaseStatus)(ort_fault *);
    void (*ReleaseMemoryInfo)(ort_place *);
    void (*ReleaseSession)(ort_session *);
    void (*ReleaseValue)(ort_tensor *);
    UNUSED(97, 97);
    void (*ReleaseTypeInfo)(ort_type *);
    void (*ReleaseTensorTypeAndShapeInfo)(ort_shape *);
    void (*ReleaseSessionOptions)(ort_options *);
    UNUSED(101, 124);
    ort_fault *(*GetAvailableProviders)(char ***names, int *count);
    ort_fault *(*ReleaseAvailableProviders)(char **names, int count);
    UNUSED(127, 129);
    ort_fault *(*AddSessionConfigEntry)(ort_options *, const char *key, const char *value);
    UNUSED(131, 143);
    ort_fault *(*CreateAndRegisterAllocator)(ort_environment *, const ort_place *,
                                             const ort_arena_settings *);
    UNUSED(145, 156);
    void (*ReleaseArenaCfg)(ort_arena_settings *);
    UNUSED(158, 163);
    ort_fault *(*CreateArenaCfgV2)(const char *const *keys, const size_t *values, size_t count,
                                   ort_arena_settings **out);
    UNUSED(165, 169);
    ort_provider_calls tensorrt;
    UNUSED(175, 176);
    ort_fault *(*UnregisterAllocator)(ort_environment *, const ort_place *);
    UNUSED(178, 195);
    ort_fault *(*SessionOptionsSetCustomCreateThreadFn)(ort_options *, ort_start_thread_fn *start);
    ort_fault *(*SessionOptionsSetCustomThreadCreationOptions)(ort_options *, void *user);
    ort_fault *(*SessionOptionsSetCustomJoinThreadFn)(ort_options *, ort_join_thread_fn *join);
    UNUSED(199, 203);
    ort_provider_calls cuda;
    UNUSED(209, 215);
    ort_fault *(*SessionOptionsAppendExecutionProvider)(ort_options *, const char *name,
                                                        const char *const *keys,
                                                        const char *const *values, size_t count);
} ort_table;

#undef UNUSED

/* What the library's one exported function returns. */
typedef struct ort_entry {
    const ort_table *(*GetApi)(uint32_t version);
    const char *(*GetVersionString)(void);
} ort_entry;

#endif
