/* What ONNX Runtime will hold for a model, found without loading either. See docs/onnx.md. */
#ifndef TAKT_ONNX_MEMORY_PLAN_H
#define TAKT_ONNX_MEMORY_PLAN_H

#include "onnx/folder.h"

typedef struct takt_onnx_plan {
    /* Tensors. Together these two are a cap that ONNX Runtime enforces. */
    size_t weight_bytes;
    size_t work_bytes;

    size_t library_bytes; /* Its code, graph and stacks, and what another provider keeps. */
    size_t steady_bytes;  /* Those three. */
    size_t peak_bytes;    /* While it loads, and holds the weights more than once. */
} takt_onnx_plan;

takt_status takt_onnx_plan_memory(takt_onnx_plan *plan, const takt_onnx_folder *folder,
                                  size_t tokens, const takt_encoder_options *options,
                                  takt_error *error);

#endif
