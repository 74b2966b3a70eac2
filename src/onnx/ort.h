/* ONNX Runtime's shared library, made quiet. */
#ifndef TAKT_ONNX_ORT_H
#define TAKT_ONNX_ORT_H

#include "onnx/ort_table.h"

typedef struct takt_ort {
    const ort_table *call;
    const char *version;
    ort_environment *environment; /* A reference to the one that the whole process shares. */
    ort_place *main_memory;
} takt_ort;

/* `library` is as in takt_encoder_options. Close it whether or not this succeeds. */
takt_status takt_ort_open(takt_ort *ort, const char *library, takt_error *error);
/* Does nothing to one that is zeroed. The library itself stays loaded. */
void takt_ort_close(takt_ort *ort);

/* Turns what a call returned into our error, and frees it. `doing` reads like "load the model". */
takt_status takt_ort_check(const takt_ort *ort, ort_fault *fault, const char *doing,
                           takt_error *error);

/* For a call that only a lack of memory can fail. */
#define TAKT_ORT_TRY(ort, invocation, error)                                                       \
    TAKT_TRY(takt_ort_check(ort, (ort)->call->invocation, "go on", error))

#endif
