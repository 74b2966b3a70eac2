/* From a model's output to what the caller gets. Each is false if that is not finite. */
#ifndef TAKT_ONNX_OUTPUTS_H
#define TAKT_ONNX_OUTPUTS_H

#include "base/common.h"

/* Pools rows of `width` values into one of length 1. */
bool takt_pool_rows(float *embedding, const float *rows, size_t row_count, size_t width,
                    takt_pooling pooling);

/* Independent labels each have a probability of their own, and the others' add up to 1. */
bool takt_label_probabilities(float *probabilities, const float *logits, size_t count,
                              bool are_independent);

#endif
