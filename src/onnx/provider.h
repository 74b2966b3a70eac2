/* The execution provider: the part of ONNX Runtime that computes on some kind of device. */
#ifndef TAKT_ONNX_PROVIDER_H
#define TAKT_ONNX_PROVIDER_H

#include "base/memory.h"
#include "onnx/ort.h"

typedef struct takt_provider {
    char name[64];     /* As users know it, such as "DirectML". */
    char choices[200]; /* All that the library has, for messages. */
} takt_provider;

/* `wanted` is in any letter case, and may be ONNX Runtime's long name. NULL is the CPU. */
takt_status takt_provider_choose(takt_provider *provider, const takt_ort *ort, const char *wanted,
                                 takt_error *error);

/* `name` is spelled as for takt_provider_choose(). */
bool takt_provider_is_cpu(const char *name);

/* Makes it the only provider of a session. `settings_json` may be NULL. */
takt_status takt_provider_apply(const takt_provider *provider, const takt_ort *ort,
                                const char *settings_json, takt_budget *budget,
                                ort_options *options, takt_error *error);

#endif
