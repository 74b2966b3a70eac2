/* Float inputs times a dense form. */
#ifndef TAKT_KERNELS_VECTOR_DENSE_PRODUCT_H
#define TAKT_KERNELS_VECTOR_DENSE_PRODUCT_H

#include "kernels/vector/patch.h"

typedef floats dense_sums[MAX_INPUTS][MAX_SLICES];

TAKT_INLINE floats load_dense(takt_form_id form, const uint8_t *tile, size_t index) {
    if (form == TAKT_FORM_I8)
        return floats_load_i8(tile + index);
    if (form == TAKT_FORM_BF16)
        return floats_load_bf16(tile + 2 * index);
    return floats_load_f16(tile + 2 * index);
}

TAKT_INLINE void add_column(takt_form_id form, const takt_product *product, patch at, size_t column,
                            dense_sums sums) {
    floats weights[MAX_SLICES];
    FOR_EACH_SLICE (at) {
        weights[slice] = load_dense(form, slice_tile(product, at, slice),
                                    column * TAKT_TILE_ROWS + slice_row(slice));
    }
    FOR_EACH_INPUT (at) {
        const floats value = floats_splat(product->values[input * product->input_stride + column]);
        FOR_EACH_SLICE (at)
            sums[input][slice] = in_register(floats_fma(weights[slice], value, sums[input][slice]));
    }
}

TAKT_INLINE void multiply_dense_patch(takt_form_id form, const takt_product *product, patch at) {
    enum { STRIDE = 4 };
    const size_t column_bytes = TAKT_TILE_ROWS * takt_forms[form].bits / 8;
    dense_sums sums;
    FOR_EACH_INPUT (at) {
        FOR_EACH_SLICE (at)
            sums[input][slice] = first_sum(product, at, input, slice);
    }

    size_t column = 0;
    for (; column + STRIDE <= product->columns; column += STRIDE) {
        prefetch_tiles(product, at, column * column_bytes, STRIDE * column_bytes);
        TAKT_UNROLL
        for (size_t i = 0; i < STRIDE; i++)
            add_column(form, product, at, column + i, sums);
    }
    TAKT_KEEP_LOOP
    for (; column < product->columns; column++)
        add_column(form, product, at, column, sums);

    FOR_EACH_INPUT (at) {
        FOR_EACH_SLICE (at)
            floats_store(patch_output(product, at, input, slice), sums[input][slice]);
    }
}

/* A dense sum is one long chain, so it takes many of them to keep the CPU busy. */
TAKT_INLINE size_t dense_patch_tiles(size_t inputs) {
    const size_t fitting = DENSE_SUMS / (inputs * TILE_SLICES);
    if (fitting >= 4)
        return 4;
    return fitting >= 2 ? 2 : 1;
}

/* All the tiles of a product whose `input_count` is the constant `inputs`. */
TAKT_INLINE void multiply_dense_tiles(takt_form_id form, const takt_product *product,
                                      size_t inputs) {
    const size_t wide = dense_patch_tiles(inputs);
    size_t tile = 0;
    for (; wide > 1 && tile + wide <= product->tile_count; tile += wide)
        multiply_dense_patch(form, product, (patch){tile, wide * TILE_SLICES, inputs});
    for (; tile < product->tile_count; tile++)
        multiply_dense_patch(form, product, (patch){tile, TILE_SLICES, inputs});
}

/* With many inputs, a few tiles at a time meet them all, and so are read from memory once. */
TAKT_INLINE void multiply_dense(takt_form_id form, const takt_product *product) {
    const size_t passes = takt_divide_up(product->input_count, DENSE_INPUTS);
    const size_t tiles = passes == 1 ? product->tile_count : dense_patch_tiles(DENSE_INPUTS);

    takt_product part = *product;
    for (size_t tile = 0; tile < product->tile_count; tile += tiles) {
        part.tiles = product->tiles + tile * product->tile_stride;
        part.tile_count = takt_min(tiles, product->tile_count - tile);
        for (size_t input = 0, pass = 0; pass < passes; input += part.input_count, pass++) {
            /* Shared out evenly, since a last pass with one input would cost almost as much. */
            part.input_count = takt_divide_up(product->input_count - input, passes - pass);
            part.values = product->values + input * product->input_stride;
            part.outputs = product->outputs + input * product->output_stride;
            part.outputs += tile * product->output_tile_stride;
            TAKT_UNROLL
            for (size_t inputs = 1; inputs <= DENSE_INPUTS; inputs++)
                if (part.input_count == inputs)
                    multiply_dense_tiles(form, &part, inputs);
        }
    }
}

#endif
