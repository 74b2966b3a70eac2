/* A ternary matrix is levels of -1, 0 and +1, and one magnitude. Files keep the two in different
 * ways: I2_S with the magnitude after the last row, Hugging Face's packed bytes with a scale beside
 * them, or floats that are yet to be rounded. */
#ifndef TAKT_MODEL_TERNARY_H
#define TAKT_MODEL_TERNARY_H

#include "model/convert.h"

/* True if the tensor is read through the functions below. Types with a scale in each block, such as
 * TQ2_0, need none of this. */
bool takt_has_magnitude(const takt_tensor *tensor);

/* Sets the converter's `magnitude` and `level_factor`. It may read the whole tensor. */
takt_status takt_ternary_begin(takt_converter *converter, const takt_tensor *tensor,
                               takt_error *error);

/* Leaves one of the source's rows in the converter's `values`, as levels. */
takt_status takt_ternary_read_levels(takt_converter *converter, const takt_tensor *tensor,
                                     size_t index, takt_error *error);

#endif
