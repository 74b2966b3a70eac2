/* Float inputs times a dense form. */
#ifndef TAKT_KERNELS_VECTOR_DENSE_PRODUCT_H
#define TAKT_KERNELS_VECTOR_DENSE_PRODUCT_H

#include "kernels/vector/patch.h"

TAKT_INLINE floats load_dense(takt_form_id form, const uint8_t *tile, size_t index) {
    if (form == TAKT_FORM_I8)
        return floats_load_i8(tile + index);
    if (form == TAKT_FORM_BF16)
        return floats_load_bf16(tile + 2 * index);
    return floats_load_f16(tile + 2 * index);
}

TAKT_INLINE void add_column(takt_form_id form, const takt_product *product, patch at, size_t column,
                            patch_floats sums) {
    TAKT_UNROLL
    for (size_t slice = 0; slice < at.slices; slice++) {
        const floats weights = load_dense(form, slice_tile(product, at, slice),
                                          column * TAKT_TILE_ROWS + slice_row(slice));
        TAKT_UNROLL
        for (size_t input = 0; input < at.inputs; input++) {
            const float *values = patch_input(product, at, input);
            sums[input][slice] =
                floats_fma(weights, floats_splat(values[column]), sums[input][slice]);
        }
    }
}

TAKT_INLINE void multiply_dense_patch(takt_form_id form, const takt_product *product, patch at) {
    enum { STRIDE = 4 };
    const size_t column_bytes = TAKT_TILE_ROWS * takt_forms[form].bits / 8;
    patch_floats sums;
    begin_sums(product, at, sums);

    size_t column = 0;
    for (; column + STRIDE <= product->columns; column += STRIDE) {
        prefetch_tiles(product, at, column * column_bytes, STRIDE * column_bytes);
        TAKT_UNROLL
        for (size_t i = 0; i < STRIDE; i++)
            add_column(form, product, at, column + i, sums);
    }
    for (; column < product->columns; column++)
        add_column(form, product, at, column, sums);
    store_sums(product, at, sums);
}

#endif
