/* What the host and the shaders both read. It is C and GLSL at once, so the two cannot drift. */
#ifndef TAKT_BACKEND_VULKAN_PARAMETERS_H
#define TAKT_BACKEND_VULKAN_PARAMETERS_H

#ifdef __STDC__
#include <stdint.h>
typedef uint64_t gpu_address;
typedef struct gpu_vectors gpu_vectors;
typedef struct gpu_inputs gpu_inputs;
typedef struct gpu_curve gpu_curve;
typedef struct gpu_kv gpu_kv;
typedef struct gpu_ring gpu_ring;
#else
#define uint32_t    uint
#define gpu_address uvec2 /* Some GPUs have no 64-bit integers. */
#endif

#define GPU_THREADS       128 /* In a workgroup. */
#define GPU_MOST_INPUTS   8   /* That a workgroup takes through a tile, with dot products. */
#define GPU_MATRIX_INPUTS 32  /* And with cooperative matrices. */
#define GPU_MOST_QUERIES  8   /* That a workgroup takes through a head's keys. */
#define GPU_SPAN_TOKENS   256
#define GPU_DELTA_COLUMNS 16 /* Of a DeltaNet's memory, for a workgroup. */
#define GPU_SHORTLIST     64
#define GPU_FLAT_OUT_DOTS 4096

/* ---- In memory ---- */

/* A list of these starts with their count, in 16 bytes. */
struct gpu_row {
    gpu_address pages; /* The address of each of its sequence's pages. */
    gpu_address state;
    gpu_address turns; /* For each RoPE, its cosines and then its sines. */
    uint32_t token;
    uint32_t position;
    uint32_t source; /* Its number in the step, before rows were dropped. */
    /* Of its sequence's rows: see takt_run. */
    uint32_t start;
    uint32_t drafts_start;
    uint32_t end;
    uint32_t unsettled_count;
    uint32_t padding;
};

/* With no `from`, it writes zeros. */
struct gpu_order {
    gpu_address to;
    gpu_address from;
    uint32_t quads; /* Of 16 bytes. */
    uint32_t padding;
};

/* ---- Parts of the push constants ---- */

struct gpu_vectors {
    gpu_address values;
    uint32_t width;
    uint32_t stride;
};

/* Quantised inputs: codes[row][block], then scales[block][row], then sums[block][row]. */
struct gpu_inputs {
    gpu_address codes;
    uint32_t blocks;
    uint32_t rows;
};

struct gpu_curve {
    uint32_t term_count;
    float terms[7];
    float most_square;
};

/* One layer of a takt_kv. */
struct gpu_kv {
    uint32_t layer_offset;
    uint32_t head_bytes;
    uint32_t page_bytes;
    uint32_t state_pages;
    uint32_t key_tile_bytes;
    uint32_t value_tile_bytes;
    uint32_t values_offset;
    uint32_t scales_offset;
    uint32_t window;
    uint32_t first;
};

/* One of a state's rings. */
struct gpu_ring {
    uint32_t offset;
    uint32_t rows;
    uint32_t width;
    uint32_t taps;
};

/* ---- Push constants. `rows` is the list that a shader works on. ---- */

struct gpu_embed {
    gpu_address rows;
    gpu_address tiles;
    gpu_vectors to;
    uint32_t tile_bytes;
    uint32_t columns;
};

#define GPU_ADD      0
#define GPU_MULTIPLY 1
#define GPU_SCALE    2
#define GPU_GATE     3
#define GPU_SPLIT    4 /* Takes every other run of `head_size` columns. */

struct gpu_columns {
    gpu_address rows;
    gpu_vectors to;
    gpu_vectors from;
    uint32_t operation;
    float factor;
    uint32_t head_size;
    gpu_curve curve;
};

struct gpu_gather {
    gpu_address rows;
    gpu_vectors to;
    gpu_vectors from;
};

struct gpu_norm {
    gpu_address rows;
    gpu_address weights;
    gpu_vectors to;
    gpu_vectors from;
    gpu_vectors gates; /* If there are any, the result is multiplied by their SiLU. */
    uint32_t size;     /* Columns that are normalised together. */
    float epsilon;
};

struct gpu_rope {
    gpu_address rows;
    gpu_vectors heads;
    uint32_t head_size;
    uint32_t pairs;
    uint32_t rope;
};

struct gpu_quantize {
    gpu_address rows;
    gpu_vectors from;
    gpu_inputs to;
    uint32_t span_blocks;  /* That share a scale. */
    uint32_t piece_blocks; /* For a workgroup: whole spans. */
};

/* What becomes of a product's sums. The last three multiply the output by their activation. */
#define GPU_STORE        0
#define GPU_ACCUMULATE   1
#define GPU_SILU         2
#define GPU_SQUARED_RELU 3
#define GPU_CURVE        4

struct gpu_product {
    gpu_address rows;
    gpu_address tiles;
    gpu_address bias;
    gpu_vectors to;
    gpu_vectors from;
    gpu_inputs inputs;
    uint32_t tile_bytes;
    uint32_t columns;
    uint32_t ending;
    gpu_curve curve;
};

struct gpu_append {
    gpu_address rows;
    gpu_vectors k;
    gpu_vectors v;
    gpu_kv kv;
};

struct gpu_attention {
    gpu_address rows;
    gpu_address spans; /* For each span's result, if workgroups share a row's spans out. */
    gpu_vectors to;
    gpu_vectors q;
    gpu_kv kv;
    uint32_t group; /* Query heads for each KV head. */
    uint32_t most_spans;
    float factor;
};

struct gpu_convolution {
    gpu_address rows;
    gpu_address weights;
    gpu_vectors to;
    gpu_vectors fresh;
    gpu_vectors gates;
    gpu_ring ring;
};

struct gpu_keep_inputs {
    gpu_address rows;
    gpu_vectors fresh;
    gpu_vectors decays; /* These two are a DeltaNet's. */
    gpu_vectors rates;
    gpu_ring ring;
};

struct gpu_delta_gates {
    gpu_address rows;
    gpu_address fades;
    gpu_address added_times;
    gpu_vectors times;
    gpu_vectors rates;
};

struct gpu_delta {
    gpu_address rows;
    gpu_address weights;
    gpu_vectors to;
    gpu_vectors fresh;
    gpu_vectors decays;
    gpu_vectors rates;
    gpu_ring ring;
    uint32_t memories_offset;
    uint32_t key_heads;
    float query_length;
};

struct gpu_hidden {
    gpu_address rows;
    gpu_vectors hidden;
    gpu_vectors recalled; /* With none, `hidden` is kept. */
    gpu_ring ring;
};

struct gpu_select {
    gpu_address rows;
    gpu_address shortlists;
    gpu_vectors logits;
};

struct gpu_rates {
    gpu_address bytes;
    gpu_address result;
    uint32_t quads; /* To read. With 0, each thread does GPU_FLAT_OUT_DOTS dot products. */
};

#endif
