/* The arithmetic that a step spends its time in: one table of functions for each instruction set.
 * reference/definitions.h defines every result, and the others must match it bit for bit. */
#ifndef TAKT_KERNELS_KERNELS_H
#define TAKT_KERNELS_KERNELS_H

#include "base/error.h"
#include "kernels/forms.h"

/* A float sum runs in this many lanes, whatever the vector's width, and then folds in halves. */
enum { TAKT_SUM_LANES = 16 };

enum { TAKT_WHOLE_BLOCK = 2 };

/* 32 inputs as a coded form takes them: value = scale * code, with codes from -127 to 127. */
typedef struct takt_input_block {
    int8_t codes[TAKT_BLOCK_COLUMNS];
    float scale;
    /* For the first 16 codes, the last 16, and all: minus the sum of every quad's first two codes,
     * and the same of its last two. Kernels take a form's offset off with them. */
    int16_t negated_sums[TAKT_WHOLE_BLOCK + 1][2];
} takt_input_block;

/* Below this, 127 / largest could overflow, and a span of inputs is taken as zero. */
#define TAKT_LEAST_QUANTIZED 0x1p-100F

/* A core draws more from memory when it reads several distant streams than when it reads one. */
enum { TAKT_READ_STREAMS = 4 };

/* outputs[input * output_stride + tile * output_tile_stride + row] is the dot product of that row
 * and that input. */
typedef struct takt_product {
    takt_form_id form;
    const uint8_t *tiles;
    size_t tile_stride; /* In bytes. */
    size_t tile_count;
    size_t columns; /* Any number for a dense form; whole groups for a coded one. */

    /* A dense form takes values[input * input_stride + column]. A coded one takes
     * blocks[block * input_stride + input], so that all that meets one group lies together. */
    const float *values;
    const takt_input_block *blocks;
    size_t input_stride;
    size_t input_count;

    float *outputs;
    size_t output_stride; /* These two are in floats. */
    size_t output_tile_stride;
    bool accumulate; /* Each sum starts from its output, not from zero. */

    /* How far ahead a kernel prefetches, if it does, modulo 2^64. It cannot change the result. */
    size_t lookahead;
} takt_product;

/* A sigmoid whose argument is x * series(x * x), which makes GELU as well as the plain one. */
typedef struct takt_curve {
    size_t term_count;
    float terms[7];    /* From the highest power down. */
    float most_square; /* The series is taken at no more than this. */
} takt_curve;

static const takt_curve takt_sigmoid_curve = {1, {1}, 0};
static const takt_curve takt_tanh_gelu_curve = {2, {0.0713548163F, 1.59576912F}, 1e4F};
/* A fit to the normal distribution, with which GELU is within 2e-7 before rounding. */
static const takt_curve takt_gelu_curve = {
    7,
    {2.99557223e-9F, -2.4197351e-7F, 7.57763746e-6F, -1.08165899e-4F, -7.28660889e-5F,
     0.0726757497F, 1.59576678F},
    36,
};

/* A DeltaNet's memory is kept in strips: for each dimension of a key, so many of a value. */
enum { TAKT_STRIP_COLUMNS = 32 };

/* One token, as a DeltaNet's memory meets it. */
typedef struct takt_delta {
    const float *query;
    const float *key;
    size_t key_size;
    float overlap; /* query . key */
    float decay;
    float rate;
} takt_delta;

/* Every `count` is a multiple of 16. Buffers need no alignment. */
typedef struct takt_kernels {
    const char *name;

    void (*multiply)(const takt_product *product);

    /* Each `span` values, a multiple of 32, share a scale. One that is not finite, or that is
     * nearly zero, gets zero codes; its scale still carries a NaN through to the logits.
     * The blocks are written `stride` apart. */
    void (*quantize)(const float *values, size_t count, size_t span, takt_input_block *blocks,
                     size_t stride);

    void (*round_to_f16)(const float *values, size_t count, uint16_t *halves);

    /* out = values / sqrt(sum(values^2) / width + epsilon) * weights. Values past `width` are 0. */
    void (*rmsnorm)(float *out, const float *values, const float *weights, size_t width,
                    float epsilon);

    /* out = silu(gate) * up */
    void (*swiglu)(float *out, const float *gate, const float *up, size_t count);

    /* out = curve(gate) * up */
    void (*gate)(float *out, const float *gate, const float *up, size_t count,
                 const takt_curve *curve);

    /* next = strip * decay + key * change, where change = (values - key . strip * decay) * rate.
     * Then `values` become query . next. `next` may be the strip itself. */
    void (*delta_rule)(const takt_delta *token, const float *strip, float *next, float *values);

    /* Replaces each score by exp(score - largest), and returns their sum. */
    float (*exponentiate)(float *scores, size_t count, float *largest);

    /* For measuring the machine: each does nothing but read, or multiply bytes in registers. Sizes
     * are multiples of 4,096. The results mean nothing, but keep the work from being skipped. */
    uint32_t (*read_through)(const uint8_t *bytes, size_t size);
    uint32_t (*multiply_flat_out)(const uint8_t *bytes, size_t multiply_adds);
} takt_kernels;

/* For a file that has defined each kernel. */
#define TAKT_KERNELS_TABLE(isa_name)                                                               \
    {                                                                                              \
        .name = (isa_name),                                                                        \
        .multiply = multiply,                                                                      \
        .quantize = quantize,                                                                      \
        .round_to_f16 = round_to_f16,                                                              \
        .rmsnorm = rmsnorm,                                                                        \
        .swiglu = swiglu,                                                                          \
        .gate = gate_by_curve,                                                                     \
        .delta_rule = delta_rule,                                                                  \
        .exponentiate = exponentiate,                                                              \
        .read_through = read_through,                                                              \
        .multiply_flat_out = multiply_flat_out,                                                    \
    }

extern const takt_kernels takt_kernels_reference;
extern const takt_kernels takt_kernels_reference_nofma;
extern const takt_kernels takt_kernels_sse4;
extern const takt_kernels takt_kernels_avx2;
extern const takt_kernels takt_kernels_avxvnni;
extern const takt_kernels takt_kernels_avx512;
extern const takt_kernels takt_kernels_neon;
extern const takt_kernels takt_kernels_dotprod;
extern const takt_kernels takt_kernels_i8mm;

typedef struct takt_isa {
    const takt_kernels *kernels;
    const takt_kernels *reference; /* Whose bits it gives. */
    const char *needs;             /* For messages. */
    bool (*runs_here)(void);
} takt_isa;

/* Fastest first. The references come last. */
extern const takt_isa takt_isas[];
extern const size_t takt_isa_count;

/* The row of that name. */
const takt_isa *takt_isa_of(const takt_kernels *kernels);

/* With a NULL name, the fastest that this CPU runs. */
takt_status takt_kernels_choose(const char *name, const takt_kernels **kernels, takt_error *error);

#endif
