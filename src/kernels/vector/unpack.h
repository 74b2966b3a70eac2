/* Takes one group of a coded form out of its planes, into vectors that a multiply can use. */
#ifndef TAKT_KERNELS_VECTOR_UNPACK_H
#define TAKT_KERNELS_VECTOR_UNPACK_H

#include "kernels/vector/patch.h"

enum { CODED_SLICES = CODED_TILES * TILE_SLICES };

typedef struct group_scales {
    floats scales[CODED_SLICES];
    floats minimums[CODED_SLICES];
    ints subscales[TAKT_SUBSCALES][CODED_SLICES]; /* Each in both halves of its lane. */
} group_scales;

typedef struct group_codes {
    ints codes[TAKT_MAX_GROUP_COLUMNS / TAKT_QUAD_COLUMNS][CODED_SLICES];
    signed_block signed_levels[CODED_SLICES];
} group_codes;

/* Such a form has one block in a group. */
TAKT_INLINE bool has_signed_levels(const takt_form *form) {
    return form->levels == TAKT_LEVELS_SIGNED || form->levels == TAKT_LEVELS_TABLE;
}

TAKT_INLINE ints unpack_field(const uint8_t *planes, takt_field at) {
    ints plane = ints_load(planes + at.plane * TAKT_PLANE_BYTES);
    if (at.width == 8)
        return plane;
    if (at.from > at.to)
        plane = ints_shift_right(plane, (int)(at.from - at.to));
    if (at.from < at.to)
        plane = ints_shift_left(plane, (int)(at.to - at.from));
    return ints_and(plane, ints_splat((int)(((1U << at.width) - 1) << at.to) * 0x01010101));
}

/* One of the `quad_count` quads that start at `planes`. */
TAKT_INLINE ints unpack_quad(const uint8_t *planes, size_t quad_count, size_t bits, size_t quad) {
    ints codes = ints_splat(0);
    TAKT_UNROLL
    for (size_t i = 0; i < TAKT_MAX_FIELDS; i++) {
        const takt_field at = takt_field_of(bits, quad_count, quad, i);
        if (at.width > 0)
            codes = ints_or(codes, unpack_field(planes, at));
    }
    return codes;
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
        return unpack_field(planes, (takt_field){.from = quad, .to = 1, .width = 1});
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
                               size_t group, group_scales *out) {
    if (form->scales_rows)
        return;
    FOR_EACH_SLICE (at) {
        const uint8_t *packed = slice_tile(product, at, slice) + takt_group_offset(form, group);
        const uint8_t *halves = packed + 2 * slice_row(slice);
        out->scales[slice] = floats_load_f16(halves);
        if (form->has_minimum)
            out->minimums[slice] = floats_load_f16(halves + TAKT_SCALES_BYTES);

        const uint8_t *planes =
            packed + takt_subscales_offset(form) + slice_row(slice) * TAKT_QUAD_COLUMNS;
        const size_t count = form->subscale_bits ? TAKT_SUBSCALES : 0;
        TAKT_UNROLL
        for (size_t i = 0; i < count; i++)
            out->subscales[i][slice] = unpack_subscale(form, planes, i);
    }
}

TAKT_INLINE size_t group_bytes(const takt_form *form) {
    return takt_group_offset(form, 1) - takt_group_offset(form, 0);
}

/* Too long to prefetch at once without stalling, so that is spread over the arithmetic. */
TAKT_INLINE bool has_long_groups(const takt_form *form) {
    return takt_group_blocks(form) > 2;
}

TAKT_INLINE void unpack_blocks(const takt_form *form, const takt_product *product, patch at,
                               size_t group, group_codes *out) {
    if (!has_long_groups(form))
        prefetch_tiles(product, at, takt_group_offset(form, group), group_bytes(form));
    TAKT_KEEP_LOOP
    for (size_t block = 0; block < takt_group_blocks(form); block++) {
        const size_t offset = block_offset(form, group, block);
        FOR_EACH_SLICE (at) {
            TAKT_UNROLL
            for (size_t quad = 0; quad < TAKT_BLOCK_QUADS; quad++) {
                const ints codes =
                    unpack_codes(form, slice_tile(product, at, slice) + offset, slice, quad);
                if (has_signed_levels(form))
                    signed_block_put(&out->signed_levels[slice], quad, codes);
                else
                    out->codes[block * TAKT_BLOCK_QUADS + quad][slice] = codes;
            }
        }
    }
}

#endif
