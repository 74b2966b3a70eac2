/* Quantised inputs times a coded form.
 *
 * The multiply takes codes as they are stored, unsigned. What that adds to a sum, offset times the
 * sum of the inputs, is taken off again in integers. */
#ifndef TAKT_KERNELS_VECTOR_CODED_PRODUCT_H
#define TAKT_KERNELS_VECTOR_CODED_PRODUCT_H

#include "kernels/vector/patch.h"

/* One group of a patch, and its integer sums. */
typedef struct group_sums {
    size_t tile_offset;
    size_t first_block;
    ints subscales[TAKT_SUBSCALES][MAX_SLICES]; /* Each in both halves of its lane. */
    patch_ints levels;                          /* Of level * input. */
    patch_ints shares;                          /* Of the minimum's share * input. */
} group_sums;

TAKT_INLINE ints splat_four_bytes(const void *bytes) {
    int32_t word;
    memcpy(&word, bytes, sizeof word);
    return ints_splat(word);
}

TAKT_INLINE ints splat_pair(int value) {
    const int16_t pair[2] = {(int16_t)value, (int16_t)value};
    return splat_four_bytes(pair);
}

/* Takes a quad's `bits` out of their plane, and leaves them at bit `to` of each byte. */
TAKT_INLINE ints unpack_field(const uint8_t *planes, size_t bits, size_t quad, size_t to) {
    ints plane = ints_load(planes + quad * bits / 8 * TAKT_PLANE_BYTES);
    if (bits == 8)
        return plane;
    const size_t from = quad * bits % 8;
    if (from > to)
        plane = ints_shift_right(plane, (int)(from - to));
    if (from < to)
        plane = ints_shift_left(plane, (int)(to - from));
    return ints_and(plane, ints_splat((int)(((1U << bits) - 1) << to) * 0x01010101));
}

/* One of the `quad_count` quads that start at `planes`. */
TAKT_INLINE ints unpack_quad(const uint8_t *planes, size_t quad_count, size_t bits, size_t quad) {
    const size_t low_bits = takt_low_bits(bits);
    const ints low = unpack_field(planes, low_bits, quad, 0);
    if (bits == low_bits)
        return low;
    const uint8_t *high_planes = planes + quad_count * low_bits / 8 * TAKT_PLANE_BYTES;
    return ints_or(low, unpack_field(high_planes, bits - low_bits, quad, low_bits));
}

TAKT_INLINE ints unpack_codes(const takt_form *form, const uint8_t *block, size_t quad) {
    if (form->levels == TAKT_LEVELS_SIGN)
        return unpack_field(block, 1, quad, 1);
    const ints codes = unpack_quad(block, TAKT_BLOCK_QUADS, form->bits, quad);
    return form->levels == TAKT_LEVELS_TABLE ? ints_look_up(takt_level_table, codes) : codes;
}

TAKT_INLINE const uint8_t *slice_group(const takt_product *product, patch at, size_t slice,
                                       const group_sums *group) {
    return slice_tile(product, at, slice) + group->tile_offset;
}

TAKT_INLINE const takt_input_block *input_block(const takt_product *product, patch at, size_t input,
                                                size_t block) {
    const takt_input_block *blocks = patch_input(product, at, input);
    return &blocks[block];
}

TAKT_INLINE void unpack_subscales(const takt_form *form, const takt_product *product, patch at,
                                  group_sums *group) {
    TAKT_UNROLL
    for (size_t slice = 0; slice < at.slices; slice++) {
        const uint8_t *planes = slice_group(product, at, slice, group) +
                                takt_subscales_offset(form) + slice_row(slice) * TAKT_QUAD_COLUMNS;
        TAKT_UNROLL
        for (size_t i = 0; i < TAKT_SUBSCALES; i++) {
            const ints quad = unpack_quad(planes, TAKT_SUBSCALES / 4, form->subscale_bits, i / 4);
            group->subscales[i][slice] = ints_byte_as_pair(quad, (int)(i % 4));
        }
    }
}

TAKT_INLINE bool has_signed_levels(const takt_form *form) {
    return form->levels == TAKT_LEVELS_SIGNED || form->levels == TAKT_LEVELS_TABLE;
}

/* The quads of a run are summed in `dots`: as many as share a subscale and cannot overflow. */
TAKT_INLINE size_t run_quads(const takt_form *form) {
    if (has_signed_levels(form))
        return TAKT_BLOCK_QUADS;
    const size_t largest_code = form->levels == TAKT_LEVELS_SIGN ? 2 : (1U << form->bits) - 1;
    size_t quads = takt_min(form->group_columns, 128) / TAKT_QUAD_COLUMNS;
    if (form->subscale_bits)
        quads = form->subscale_bits == 8 ? TAKT_BLOCK_QUADS / 2 : TAKT_BLOCK_QUADS;
    TAKT_UNROLL
    for (int halvings = 0; halvings < 2; halvings++)
        quads /= quads * 2 * largest_code * 127 > DOTS_LIMIT ? 2 : 1;
    return quads;
}

/* `quad` counts from the start of `block`, and may run on into later blocks. */
TAKT_INLINE void add_quad(const takt_form *form, const takt_product *product, patch at,
                          const group_sums *group, size_t block, size_t quad, patch_ints dots) {
    block += quad / TAKT_BLOCK_QUADS;
    quad %= TAKT_BLOCK_QUADS;
    const size_t block_offset = takt_codes_offset(form) + block * takt_block_bytes(form);
    ints codes[MAX_SLICES];
    TAKT_UNROLL
    for (size_t slice = 0; slice < at.slices; slice++) {
        const uint8_t *planes = slice_group(product, at, slice, group) + block_offset;
        codes[slice] = unpack_codes(form, planes + slice_row(slice) * TAKT_QUAD_COLUMNS, quad);
    }
    TAKT_UNROLL
    for (size_t input = 0; input < at.inputs; input++) {
        const takt_input_block *values =
            input_block(product, at, input, group->first_block + block);
        const ints four = splat_four_bytes(&values->codes[quad * TAKT_QUAD_COLUMNS]);
        TAKT_UNROLL
        for (size_t slice = 0; slice < at.slices; slice++) {
            ints sum = has_signed_levels(form)
                           ? signed_dots_add(dots[input][slice], codes[slice], four)
                           : dots_add(dots[input][slice], codes[slice], four);
            TAKT_KEEP_IN_ORDER(sum);
            dots[input][slice] = sum;
        }
    }
}

TAKT_INLINE ints run_total(const takt_form *form, const group_sums *group, size_t slice,
                           size_t block, size_t first_quad, ints dots) {
    if (has_signed_levels(form))
        return dots;
    if (form->subscale_bits == 8)
        return dots_times(dots, group->subscales[2 * block + first_quad / 4][slice]);
    if (form->subscale_bits == 6)
        return dots_times(dots, group->subscales[block][slice]);
    return dots_total(dots);
}

TAKT_INLINE void clear_sums(patch at, patch_ints sums) {
    TAKT_UNROLL
    for (size_t input = 0; input < at.inputs; input++) {
        TAKT_UNROLL
        for (size_t slice = 0; slice < at.slices; slice++)
            sums[input][slice] = ints_splat(0);
    }
}

TAKT_INLINE void add_run(const takt_form *form, const takt_product *product, patch at,
                         group_sums *group, size_t block, size_t first_quad) {
    patch_ints dots;
    clear_sums(at, dots);
    TAKT_UNROLL
    for (size_t quad = 0; quad < run_quads(form); quad++)
        add_quad(form, product, at, group, block, first_quad + quad, dots);

    TAKT_UNROLL
    for (size_t input = 0; input < at.inputs; input++) {
        TAKT_UNROLL
        for (size_t slice = 0; slice < at.slices; slice++) {
            const ints total = run_total(form, group, slice, block, first_quad, dots[input][slice]);
            group->levels[input][slice] = ints_add(group->levels[input][slice], total);
        }
    }
}

/* What each half of a block's inputs is multiplied by, to take the offset off or for the share. */
TAKT_INLINE ints half_sum_factors(const takt_form *form, const group_sums *group, size_t slice,
                                  size_t block) {
    if (form->subscale_bits == 6)
        return group->subscales[TAKT_SUBSCALES / 2 + block][slice];
    if (form->subscale_bits == 8) {
        const ints first = ints_shift_right(group->subscales[2 * block][slice], 16);
        const ints second = ints_shift_left(group->subscales[2 * block + 1][slice], 16);
        return pairs_multiply(ints_or(first, second), splat_pair(-form->offset));
    }
    if (form->has_minimum)
        return splat_pair(1);
    return splat_pair(has_signed_levels(form) ? -SIGNED_DOTS_OFFSET : -form->offset);
}

/* The part of a block's sums that needs only the sums of its inputs. */
TAKT_INLINE void add_half_sums(const takt_form *form, const takt_product *product, patch at,
                               group_sums *group, size_t block) {
    if (has_signed_levels(form) && SIGNED_DOTS_OFFSET == 0)
        return;
    TAKT_UNROLL
    for (size_t input = 0; input < at.inputs; input++) {
        const takt_input_block *values =
            input_block(product, at, input, group->first_block + block);
        const ints half_sums = splat_four_bytes(values->half_sums);
        ints *sums = form->has_minimum ? group->shares[input] : group->levels[input];
        TAKT_UNROLL
        for (size_t slice = 0; slice < at.slices; slice++) {
            const ints factors = half_sum_factors(form, group, slice, block);
            sums[slice] = ints_add(sums[slice], ints_dot_pairs(half_sums, factors));
        }
    }
}

TAKT_INLINE void sum_group(const takt_form *form, const takt_product *product, patch at,
                           group_sums *group) {
    /* The loop's body is a block or a run, whichever is longer. */
    const size_t stride = takt_divide_up(run_quads(form), TAKT_BLOCK_QUADS);
    const size_t stride_bytes = stride * takt_block_bytes(form);
    prefetch_tiles(product, at, group->tile_offset, takt_codes_offset(form));
    if (form->subscale_bits)
        unpack_subscales(form, product, at, group);
    clear_sums(at, group->levels);
    clear_sums(at, group->shares);

    _Pragma("GCC unroll 1") for (size_t block = 0; block < form->group_columns / TAKT_BLOCK_COLUMNS;
                                 block += stride) {
        const size_t offset = takt_codes_offset(form) + block * takt_block_bytes(form);
        prefetch_tiles(product, at, group->tile_offset + offset, stride_bytes);
        TAKT_UNROLL
        for (size_t quad = 0; quad < stride * TAKT_BLOCK_QUADS; quad += run_quads(form))
            add_run(form, product, at, group, block, quad);
        TAKT_UNROLL
        for (size_t i = 0; i < stride; i++)
            add_half_sums(form, product, at, group, block + i);
    }
}

/* sums += integers * (the halves at `scales_offset` * the inputs' scale) */
TAKT_INLINE void add_scaled(const takt_product *product, patch at, const group_sums *group,
                            size_t scales_offset, patch_ints integers, patch_floats sums) {
    TAKT_UNROLL
    for (size_t slice = 0; slice < at.slices; slice++) {
        const uint8_t *halves = slice_group(product, at, slice, group) + scales_offset;
        const floats scales = floats_load_f16(halves + 2 * slice_row(slice));
        TAKT_UNROLL
        for (size_t input = 0; input < at.inputs; input++) {
            const float input_scale = input_block(product, at, input, group->first_block)->scale;
            sums[input][slice] =
                floats_fma(floats_of_ints(integers[input][slice]),
                           floats_multiply(scales, floats_splat(input_scale)), sums[input][slice]);
        }
    }
}

TAKT_INLINE void multiply_coded_patch(const takt_form *form, const takt_product *product,
                                      patch at) {
    patch_floats sums;
    begin_sums(product, at, sums);
    for (size_t index = 0; index < product->columns / form->group_columns; index++) {
        group_sums group;
        group.tile_offset = index * takt_group_bytes(form);
        group.first_block = index * (form->group_columns / TAKT_BLOCK_COLUMNS);
        sum_group(form, product, at, &group);
        add_scaled(product, at, &group, 0, group.levels, sums);
        if (form->has_minimum)
            add_scaled(product, at, &group, TAKT_SCALES_BYTES, group.shares, sums);
    }
    store_sums(product, at, sums);
}

#endif
