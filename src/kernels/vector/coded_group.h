/* One group of a coded form times a few quantised inputs.
 *
 * The multiply takes codes as they are stored, unsigned. What that adds to a sum, the offset times
 * the sum of the inputs, is taken off before the sum starts. */
#ifndef TAKT_KERNELS_VECTOR_CODED_GROUP_H
#define TAKT_KERNELS_VECTOR_CODED_GROUP_H

#include "kernels/vector/unpack.h"

/* One group of some tiles, and the inputs that meet it. */
typedef struct meeting {
    const takt_form *form;
    const takt_product *product;
    patch at;
    bool direct;     /* Codes come from the tile, not from `unpacked`. */
    bool prefetches; /* The next group. */
    size_t group;
    const group_scales *scales;
    const group_codes *unpacked;
    const takt_input_block *blocks; /* The first input's first block of the group. */
} meeting;

typedef ints patch_ints[MAX_INPUTS][CODED_SLICES];
typedef dot_sums patch_dots[MAX_INPUTS][CODED_SLICES];

TAKT_INLINE const takt_input_block *input_block(meeting m, size_t input, size_t block) {
    return &m.blocks[block * m.product->input_stride + input];
}

TAKT_INLINE ints splat_four_bytes(const void *bytes) {
    int32_t word;
    memcpy(&word, bytes, sizeof word);
    return ints_splat(word);
}

TAKT_INLINE ints input_quad(meeting m, size_t input, size_t block, size_t quad) {
    return splat_four_bytes(&input_block(m, input, block)->codes[quad * TAKT_QUAD_COLUMNS]);
}

TAKT_INLINE ints negated_sums(meeting m, size_t input, size_t block, size_t part) {
    return splat_four_bytes(input_block(m, input, block)->negated_sums[part]);
}

TAKT_INLINE ints tile_codes(meeting m, size_t slice, size_t block, size_t quad) {
    const uint8_t *tile = slice_tile(m.product, m.at, slice);
    return unpack_codes(m.form, tile + block_offset(m.form, m.group, block), slice, quad);
}

#if defined(TAKT_MATRIX_DOTS)
#include "kernels/vector/matrix_dots.h"
#endif

TAKT_INLINE void sum_signed_block(meeting m, patch_ints levels) {
    FOR_EACH_INPUT (m.at) {
        const ints sums = negated_sums(m, input, 0, TAKT_WHOLE_BLOCK);
        FOR_EACH_SLICE (m.at)
            levels[input][slice] =
                signed_dots_start(m.direct ? NULL : &m.unpacked->signed_levels[slice], sums);
    }
#if defined(TAKT_MATRIX_DOTS)
    if (!m.direct) {
        add_paired_quads(m, 0, 0, TAKT_BLOCK_QUADS, levels);
        return;
    }
#endif
    TAKT_UNROLL
    for (size_t quad = 0; quad < TAKT_BLOCK_QUADS; quad++) {
        FOR_EACH_SLICE (m.at) {
            FOR_EACH_INPUT (m.at) {
                const ints four = input_quad(m, input, 0, quad);
                ints sum = levels[input][slice];
                sum = m.direct
                          ? signed_dots_add(sum, tile_codes(m, slice, 0, quad), four)
                          : signed_block_add(sum, &m.unpacked->signed_levels[slice], quad, four);
                levels[input][slice] = in_register(sum);
            }
        }
    }
}

/* A patch of several tiles keeps the CPU busy even with long runs, which save on starting. */
TAKT_INLINE size_t longest_run_quads(meeting m) {
    return CODED_TILES > 1 && !m.direct ? 4 * TAKT_BLOCK_QUADS : LONGEST_RUN_QUADS;
}

/* A run is the quads that one `dots` sums: they share a subscale, and their total fits. The sums on
 * the way there may wrap around. */
TAKT_INLINE size_t run_quads(meeting m) {
    const takt_form *form = m.form;
    const size_t largest_code = form->levels == TAKT_LEVELS_SIGN ? 2 : (1U << form->bits) - 1;
    const size_t largest_level =
        takt_max((size_t)form->offset, largest_code - (size_t)form->offset);
    size_t quads = takt_min(form->group_columns / TAKT_QUAD_COLUMNS, longest_run_quads(m));
    if (form->subscale_bits)
        quads = form->subscale_bits == 8 ? TAKT_BLOCK_QUADS / 2 : TAKT_BLOCK_QUADS;
    return quads * 2 * largest_level * 127 > DOTS_LIMIT ? quads / 2 : quads;
}

TAKT_INLINE size_t run_blocks(meeting m) {
    return takt_divide_up(run_quads(m), TAKT_BLOCK_QUADS);
}

TAKT_INLINE dot_sums start_run(meeting m, size_t input, size_t block, size_t first_quad) {
    if (m.form->offset == 0)
        return dots_zero();
    const size_t part = run_quads(m) < TAKT_BLOCK_QUADS ? first_quad / 4 : TAKT_WHOLE_BLOCK;
    ints sums = negated_sums(m, input, block, part);
    TAKT_UNROLL
    for (size_t i = 1; i < run_blocks(m); i++)
        sums = pairs_add(sums, negated_sums(m, input, block + i, part));
    return dots_start(sums, m.form->offset);
}

TAKT_INLINE ints quad_codes(meeting m, size_t slice, size_t block, size_t quad) {
    return m.direct ? tile_codes(m, slice, block, quad)
                    : m.unpacked->codes[block * TAKT_BLOCK_QUADS + quad][slice];
}

TAKT_INLINE void add_quad(meeting m, size_t block, size_t quad, patch_dots dots) {
    ints codes[CODED_SLICES];
    FOR_EACH_SLICE (m.at)
        codes[slice] = quad_codes(m, slice, block, quad);
    FOR_EACH_INPUT (m.at)
        dots_add(dots[input], codes, m.at.slices, input_quad(m, input, block, quad));
}

TAKT_INLINE void add_run_quads(meeting m, size_t block, size_t first_quad, patch_dots dots) {
#if defined(TAKT_MATRIX_DOTS)
    if (!m.direct) {
        add_paired_quads(m, block, first_quad, run_quads(m), dots);
        return;
    }
#endif
    TAKT_UNROLL
    for (size_t quad = first_quad; quad < first_quad + run_quads(m); quad++)
        add_quad(m, block + quad / TAKT_BLOCK_QUADS, quad % TAKT_BLOCK_QUADS, dots);
}

TAKT_INLINE ints run_total(meeting m, size_t slice, size_t block, size_t first_quad,
                           dot_sums dots) {
    if (m.form->subscale_bits == 8)
        return dots_times(dots, m.scales->subscales[2 * block + first_quad / 4][slice]);
    if (m.form->subscale_bits == 6)
        return dots_times(dots, m.scales->subscales[block][slice]);
    return dots_total(dots);
}

TAKT_INLINE void add_run(meeting m, size_t block, size_t first_quad, patch_ints levels) {
    patch_dots dots;
    FOR_EACH_INPUT (m.at) {
        const dot_sums start = start_run(m, input, block, first_quad);
        FOR_EACH_SLICE (m.at)
            dots[input][slice] = start;
    }
    add_run_quads(m, block, first_quad, dots);
    FOR_EACH_INPUT (m.at) {
        FOR_EACH_SLICE (m.at) {
            const ints total = run_total(m, slice, block, first_quad, dots[input][slice]);
            levels[input][slice] = ints_add(levels[input][slice], total);
        }
    }
}

TAKT_INLINE void clear_sums(meeting m, patch_ints sums) {
    FOR_EACH_INPUT (m.at) {
        FOR_EACH_SLICE (m.at)
            sums[input][slice] = ints_splat(0);
    }
}

/* One run's share of it. */
TAKT_INLINE void prefetch_next_group(meeting m, size_t block) {
    const size_t share = takt_divide_up(group_bytes(m.form), takt_group_blocks(m.form));
    TAKT_UNROLL
    for (size_t slice = 0; slice < m.at.slices; slice += TILE_SLICES)
        prefetch(slice_tile(m.product, m.at, slice) + takt_group_offset(m.form, m.group + 1),
                 block * share, run_blocks(m) * share);
}

/* Adds level * input for `count` of the group's blocks. */
TAKT_INLINE void add_blocks(meeting m, size_t first, size_t count, patch_ints levels) {
    TAKT_KEEP_LOOP
    for (size_t block = 0; block < count; block += run_blocks(m)) {
        if (m.prefetches)
            prefetch_next_group(m, block);
        TAKT_UNROLL
        for (size_t quad = 0; quad < TAKT_BLOCK_QUADS; quad += run_quads(m))
            add_run(m, first + block, quad, levels);
    }
}

/* The sums of the minimum's share * input, which need only the sums of the inputs. */
TAKT_INLINE void sum_shares(meeting m, patch_ints shares) {
    clear_sums(m, shares);
    TAKT_UNROLL
    for (size_t block = 0; block < takt_group_blocks(m.form); block++) {
        FOR_EACH_INPUT (m.at) {
            const ints sums = negated_sums(m, input, block, TAKT_WHOLE_BLOCK);
            FOR_EACH_SLICE (m.at) {
                const ints share = m.form->subscale_bits
                                       ? m.scales->subscales[TAKT_SUBSCALES / 2 + block][slice]
                                       : ints_splat(0x00010001);
                const ints negated = ints_dot_pairs(sums, share);
                shares[input][slice] = in_register(ints_subtract(shares[input][slice], negated));
            }
        }
    }
}

TAKT_INLINE floats add_scaled(floats sum, ints integers, floats scales, float input_scale) {
    const floats both_scales = floats_multiply(scales, floats_splat(input_scale));
    return floats_fma(floats_of_ints(integers), both_scales, sum);
}

/* For a form that scales rows, `sums` hold the bits of integers until the end. */
TAKT_INLINE void add_integers(meeting m, patch_ints integers, const floats *scales, floats *sums) {
    FOR_EACH_INPUT (m.at) {
        const float input_scale = input_block(m, input, 0)->scale;
        FOR_EACH_SLICE (m.at) {
            floats *sum = &sums[input * m.at.slices + slice];
            if (m.form->scales_rows)
                *sum = floats_of_bits(ints_add(bits_of_floats(*sum), integers[input][slice]));
            else
                *sum = add_scaled(*sum, integers[input][slice], scales[slice], input_scale);
        }
    }
}

TAKT_INLINE void finish_group(meeting m, patch_ints levels, floats *sums) {
    add_integers(m, levels, m.scales->scales, sums);
    if (m.form->has_minimum) {
        patch_ints shares;
        sum_shares(m, shares);
        add_integers(m, shares, m.scales->minimums, sums);
    }
}

TAKT_INLINE void add_group(meeting m, floats *sums) {
    patch_ints levels;
    if (has_signed_levels(m.form)) {
        sum_signed_block(m, levels);
    } else {
        clear_sums(m, levels);
        add_blocks(m, 0, takt_group_blocks(m.form), levels);
    }
    finish_group(m, levels, sums);
}

/* These two are for `count` inputs from `first`. */
TAKT_INLINE void begin_sums(meeting m, size_t first, size_t count, floats *sums) {
    for (size_t input = first; input < first + count; input++) {
        FOR_EACH_SLICE (m.at) {
            *sums++ =
                m.form->scales_rows ? floats_splat(0) : first_sum(m.product, m.at, input, slice);
        }
    }
}

TAKT_INLINE void store_sums(meeting m, size_t first, size_t count, const floats *sums) {
    for (size_t input = first; input < first + count; input++) {
        FOR_EACH_SLICE (m.at) {
            floats sum = *sums++;
            if (m.form->scales_rows) {
                const float *scales = (const float *)slice_tile(m.product, m.at, slice);
                sum = add_scaled(first_sum(m.product, m.at, input, slice), bits_of_floats(sum),
                                 floats_load(scales + slice_row(slice)),
                                 m.product->blocks[input].scale);
            }
            floats_store(patch_output(m.product, m.at, input, slice), sum);
        }
    }
}

TAKT_INLINE const takt_input_block *group_blocks(meeting m, size_t input) {
    const size_t block = m.group * takt_group_blocks(m.form);
    return &m.product->blocks[block * m.product->input_stride + input];
}

#endif
