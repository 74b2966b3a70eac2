/* Covers a product with patches, and gives each form and patch shape its own compiled loop. */
#ifndef TAKT_KERNELS_VECTOR_PRODUCT_H
#define TAKT_KERNELS_VECTOR_PRODUCT_H

#include "kernels/vector/coded_product.h"
#include "kernels/vector/dense_product.h"

TAKT_INLINE void multiply_patch(takt_form_id form, const takt_product *product, patch at) {
    if (takt_form_is_dense(&takt_forms[form]))
        multiply_dense_patch(form, product, at);
    else
        multiply_coded_patch(&takt_forms[form], product, at);
}

/* The most tiles in a patch. A dense sum is one long chain, so it takes many to keep the CPU busy.
 * A coded one has work enough, and memory serves one long stream best. */
TAKT_INLINE size_t patch_tiles(takt_form_id form, size_t inputs) {
    const bool dense = takt_form_is_dense(&takt_forms[form]);
    const size_t fitting = (dense ? DENSE_SUMS : CODED_SUMS) / (inputs * TILE_SLICES);
    if (dense && fitting >= 4)
        return 4;
    return fitting >= 2 && (dense || inputs > 2) ? 2 : 1;
}

/* All the tiles of a product whose `input_count` is the constant `inputs`. */
TAKT_INLINE void multiply_tiles(takt_form_id form, const takt_product *product, size_t inputs) {
    const size_t wide = patch_tiles(form, inputs);
    size_t tile = 0;
    for (; wide > 1 && tile + wide <= product->tile_count; tile += wide)
        multiply_patch(form, product, (patch){tile, 0, wide * TILE_SLICES, inputs});
    for (; tile < product->tile_count; tile++)
        multiply_patch(form, product, (patch){tile, 0, TILE_SLICES, inputs});
}

TAKT_INLINE size_t most_inputs(takt_form_id form) {
    return takt_form_is_dense(&takt_forms[form]) ? DENSE_INPUTS : CODED_INPUTS;
}

TAKT_INLINE void multiply_few_inputs(takt_form_id form, const takt_product *product) {
    /* A copy, which the compiler knows that no store can change. */
    const takt_product fixed = *product;
    TAKT_UNROLL
    for (size_t inputs = 1; inputs <= most_inputs(form); inputs++)
        if (fixed.input_count == inputs)
            multiply_tiles(form, &fixed, inputs);
}

#define SPECIALISE(function, form)                                                                 \
    static void function(const takt_product *product) {                                            \
        multiply_few_inputs(form, product);                                                        \
    }

SPECIALISE(multiply_f16, TAKT_FORM_F16)
SPECIALISE(multiply_bf16, TAKT_FORM_BF16)
SPECIALISE(multiply_i8, TAKT_FORM_I8)
SPECIALISE(multiply_q8, TAKT_FORM_Q8)
SPECIALISE(multiply_q6_k, TAKT_FORM_Q6_K)
SPECIALISE(multiply_q5, TAKT_FORM_Q5)
SPECIALISE(multiply_q5_min, TAKT_FORM_Q5_MIN)
SPECIALISE(multiply_q5_k, TAKT_FORM_Q5_K)
SPECIALISE(multiply_q4, TAKT_FORM_Q4)
SPECIALISE(multiply_q4_min, TAKT_FORM_Q4_MIN)
SPECIALISE(multiply_q4_table, TAKT_FORM_Q4_TABLE)
SPECIALISE(multiply_q4_k, TAKT_FORM_Q4_K)
SPECIALISE(multiply_q2_64, TAKT_FORM_Q2_64)
SPECIALISE(multiply_q2_256, TAKT_FORM_Q2_256)
SPECIALISE(multiply_q1, TAKT_FORM_Q1)

static void (*const multiply_by_form[TAKT_FORM_COUNT])(const takt_product *product) = {
    [TAKT_FORM_F16] = multiply_f16,
    [TAKT_FORM_BF16] = multiply_bf16,
    [TAKT_FORM_I8] = multiply_i8,
    [TAKT_FORM_Q8] = multiply_q8,
    [TAKT_FORM_Q6_K] = multiply_q6_k,
    [TAKT_FORM_Q5] = multiply_q5,
    [TAKT_FORM_Q5_MIN] = multiply_q5_min,
    [TAKT_FORM_Q5_K] = multiply_q5_k,
    [TAKT_FORM_Q4] = multiply_q4,
    [TAKT_FORM_Q4_MIN] = multiply_q4_min,
    [TAKT_FORM_Q4_TABLE] = multiply_q4_table,
    [TAKT_FORM_Q4_K] = multiply_q4_k,
    [TAKT_FORM_Q2_64] = multiply_q2_64,
    [TAKT_FORM_Q2_256] = multiply_q2_256,
    [TAKT_FORM_Q1] = multiply_q1,
};

/* With many inputs, a few tiles at a time meet them all, and so are read from memory once. */
static void multiply(const takt_product *product) {
    const size_t most = most_inputs(product->form);
    const size_t passes = takt_divide_up(product->input_count, most);
    const size_t tiles = passes == 1 ? product->tile_count : patch_tiles(product->form, most);

    takt_product part = *product;
    for (size_t tile = 0; tile < product->tile_count; tile += tiles) {
        part.tiles = product->tiles + tile * product->tile_stride;
        part.tile_count = takt_min(tiles, product->tile_count - tile);
        for (size_t input = 0, pass = 0; pass < passes; input += part.input_count, pass++) {
            /* Shared out evenly, since a last pass with one input would cost almost as much. */
            part.input_count = takt_divide_up(product->input_count - input, passes - pass);
            part.inputs = (const uint8_t *)product->inputs + input * product->input_stride;
            part.outputs = product->outputs + input * product->output_stride;
            part.outputs += tile * TAKT_TILE_ROWS;
            multiply_by_form[product->form](&part);
        }
    }
}

#endif
