/* Takes one group of a coded form out of its planes, into vectors that a multiply can use. */
#ifndef TAKT_KERNELS_VECTOR_UNPACK_H
#define TAKT_KERNELS_VECTOR_UNPACK_H

#include "kernels/vector/patch.h"

enum { CODED_SLICES = CODED_TILES * TILE_SLICES };

typedef struct group_weights {
    floats scales[CODED_SLICES];
    floats minimums[CODED_SLICES];
    ints subscales[TAKT_SUBSCALES][CODED_SLICES]; /* Each in both halves of its lane. */

    /* These are filled only for several inputs. A lone one takes codes straight from the tile. */
    ints codes[TAKT_MAX_GROUP_COLUMNS / TAKT_QUAD_COLUMNS][CODED_SLICES];
    signed_block signed_levels[CODED_SLICES];
} group_weights;

/* Such a form has one block in a group. */
TAKT_INLINE bool has_signed_levels(const takt_form *form) {
    return form->levels == TAKT_LEVELS_SIGNED || form->levels == TAKT_LEVELS_TABLE;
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

TAKT_INLINE size_t block_offset(const takt_form *form, size_t group, size_t block) {
    return takt_group_offset(form, group) + takt_codes_offset(form) +
           block * takt_block_bytes(form);
}

/* The level plus the form's offset. */
TAKT_INLINE ints unpack_codes(const takt_form *form, const uint8_t *block, size_t slice,
                              size_t quad) {
    const uint8_t *planes = block + slice_row(slice) * TAKT_QUAD_COLUMNS;
    if (form->levels == TAKT_LEVELS_SIGN)
        return unpack_field(planes, 1, quad, 1);
    const ints codes = unpack_quad(planes, TAKT_BLOCK_QUADS, form->bits, quad);
    return form->levels == TAKT_LEVELS_TABLE ? ints_look_up(takt_level_table, codes) : codes;
}

TAKT_INLINE ints unpack_subscale(const takt_form *form, const uint8_t *planes, size_t index) {
    const ints quad = unpack_quad(planes, TAKT_SUBSCALES / 4, form->subscale_bits, index / 4);
    const uint32_t byte = index % 4;
    if (form->subscale_bits == 8)
        return pairs_shift_right(ints_pick_bytes(quad, byte * 0x01010101), 8);
    return ints_pick_bytes(quad, byte * 0x00010001 + 0x80008000);
}

TAKT_INLINE void unpack_scales(const takt_form *form, const takt_product *product, patch at,
                               size_t group, group_weights *weights) {
    if (form->scales_rows)
        return;
    prefetch_tiles(product, at, takt_group_offset(form, group), takt_codes_offset(form));
    FOR_EACH_SLICE (at) {
        const uint8_t *packed = slice_tile(product, at, slice) + takt_group_offset(form, group);
        const uint8_t *halves = packed + 2 * slice_row(slice);
        weights->scales[slice] = floats_load_f16(halves);
        if (form->has_minimum)
            weights->minimums[slice] = floats_load_f16(halves + TAKT_SCALES_BYTES);

        const uint8_t *planes =
            packed + takt_subscales_offset(form) + slice_row(slice) * TAKT_QUAD_COLUMNS;
        const size_t count = form->subscale_bits ? TAKT_SUBSCALES : 0;
        TAKT_UNROLL
        for (size_t i = 0; i < count; i++)
            weights->subscales[i][slice] = unpack_subscale(form, planes, i);
    }
}

TAKT_INLINE void unpack_blocks(const takt_form *form, const takt_product *product, patch at,
                               size_t group, group_weights *weights) {
    TAKT_KEEP_LOOP
    for (size_t block = 0; block < takt_group_blocks(form); block++) {
        const size_t offset = block_offset(form, group, block);
        prefetch_tiles(product, at, offset, takt_block_bytes(form));
        FOR_EACH_SLICE (at) {
            TAKT_UNROLL
            for (size_t quad = 0; quad < TAKT_BLOCK_QUADS; quad++) {
                const ints codes =
                    unpack_codes(form, slice_tile(product, at, slice) + offset, slice, quad);
                if (has_signed_levels(form))
                    signed_block_put(&weights->signed_levels[slice], quad, codes);
                else
                    weights->codes[block * TAKT_BLOCK_QUADS + quad][slice] = codes;
            }
        }
    }
}

#endif
