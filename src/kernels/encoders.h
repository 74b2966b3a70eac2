/* Each rounds one block of finite floats to a GGUF type. */
#ifndef TAKT_KERNELS_ENCODERS_H
#define TAKT_KERNELS_ENCODERS_H

#include "base/common.h"

/* These give the bytes that other GGUF writers give. */
void takt_encode_q8_0(const float *values, uint8_t *block);
void takt_encode_q5_0(const float *values, uint8_t *block);
void takt_encode_q4_0(const float *values, uint8_t *block);
void takt_encode_tq2_0(const float *values, uint8_t *block);

/* Takes levels of -1, 0 and +1. */
void takt_encode_i2_s(const float *levels, uint8_t *block);

/* These search for their scales, each writer in its own way. */
void takt_encode_q6_k(const float *values, uint8_t *block);
void takt_encode_q4_k(const float *values, uint8_t *block);

#endif
