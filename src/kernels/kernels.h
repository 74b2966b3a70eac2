/* The arithmetic that a step spends its time in: one table of functions for each instruction set.
 * reference.c defines every result, and the others must match it bit for bit. */
#ifndef TAKT_KERNELS_KERNELS_H
#define TAKT_KERNELS_KERNELS_H

#include "base/error.h"
#include "kernels/forms.h"

/* A float sum runs in this many lanes, whatever the vector's width, and then folds in halves. */
enum { TAKT_SUM_LANES = 16 };

/* 32 inputs as a coded form takes them: value = scale * code, with codes from -127 to 127. */
typedef struct takt_input_block {
    int8_t codes[TAKT_BLOCK_COLUMNS];
    float scale;
    int16_t half_sums[2]; /* Of the first 16 codes, and of the last. */
} takt_input_block;

/* Below this, 127 / largest could overflow, and a span of inputs is taken as zero. */
#define TAKT_LEAST_QUANTIZED 0x1p-100F

/* outputs[input][16 * tile + row] is the dot product of that row and that input. */
typedef struct takt_product {
    takt_form_id form;
    const uint8_t *tiles;
    size_t tile_stride; /* In bytes. */
    size_t tile_count;
    size_t columns; /* Any number for a dense form; whole groups for a coded one. */

    const void *inputs;  /* Floats for a dense form; takt_input_block for a coded one. */
    size_t input_stride; /* In bytes. */
    size_t input_count;

    float *outputs;
    size_t output_stride; /* In floats. */
    bool accumulate;      /* Each sum starts from its output, not from zero. */

    /* Tiles are prefetched this many bytes ahead, modulo 2^64. It cannot change the result. */
    size_t lookahead;
} takt_product;

/* Every `count` is a multiple of 16. Buffers need no alignment. */
typedef struct takt_kernels {
    const char *name;

    void (*multiply)(const takt_product *product);

    /* Each `span` values, a multiple of 32, share a scale. One that is not finite, or that is
     * nearly zero, gets zero codes; its scale still carries a NaN through to the logits. */
    void (*quantize)(const float *values, size_t count, size_t span, takt_input_block *blocks);

    void (*round_to_f16)(const float *values, size_t count, uint16_t *halves);

    /* out = values / sqrt(sum(values^2) / width + epsilon) * weights. Values past `width` are 0. */
    void (*rmsnorm)(float *out, const float *values, const float *weights, size_t width,
                    float epsilon);

    /* out = silu(gate) * up */
    void (*swiglu)(float *out, const float *gate, const float *up, size_t count);

    /* Replaces each score by exp(score - largest), and returns their sum. */
    float (*exponentiate)(float *scores, size_t count, float *largest);
} takt_kernels;

extern const takt_kernels takt_kernels_reference;
extern const takt_kernels takt_kernels_avx2;
extern const takt_kernels takt_kernels_avx512;

typedef struct takt_isa {
    const takt_kernels *kernels;
    const char *needs; /* For messages. */
    bool (*runs_here)(void);
} takt_isa;

/* Fastest first. The last is the reference. */
extern const takt_isa takt_isas[];
extern const size_t takt_isa_count;

/* With a NULL name, the fastest that this CPU runs. */
takt_status takt_kernels_choose(const char *name, const takt_kernels **kernels, takt_error *error);

#endif
