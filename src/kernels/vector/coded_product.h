/* Quantised inputs times a coded form.
 *
 * The multiply takes codes as they are stored, unsigned. What that adds to a sum, the offset times
 * the sum of the inputs, is taken off before the sum starts.
 *
 * A lone input waits on memory, and takes codes straight from the tile. For several, each group is
 * unpacked once into the first-level cache, and they pass over it a patch at a time. */
#ifndef TAKT_KERNELS_VECTOR_CODED_PRODUCT_H
#define TAKT_KERNELS_VECTOR_CODED_PRODUCT_H

#include "kernels/vector/unpack.h"

enum { BATCH_INPUTS = 64 };

/* One group of some tiles, and the inputs that meet it. */
typedef struct meeting {
    const takt_form *form;
    const takt_product *product;
    patch at;
    bool lone;
    size_t group;
    const group_weights *weights;
    const takt_input_block *blocks; /* The first input's first block of the group. */
} meeting;

typedef ints patch_ints[MAX_INPUTS][CODED_SLICES];
typedef floats input_sums[CODED_SLICES];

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

TAKT_INLINE ints pair_sums(meeting m, size_t input, size_t block, size_t part) {
    return splat_four_bytes(input_block(m, input, block)->pair_sums[part]);
}

TAKT_INLINE ints tile_codes(meeting m, size_t slice, size_t block, size_t quad) {
    const uint8_t *tile = slice_tile(m.product, m.at, slice);
    return unpack_codes(m.form, tile + block_offset(m.form, m.group, block), slice, quad);
}

TAKT_INLINE void prefetch_block(meeting m, size_t block) {
    if (m.lone)
        prefetch_tiles(m.product, m.at, block_offset(m.form, m.group, block),
                       takt_block_bytes(m.form));
}

TAKT_INLINE void sum_signed_block(meeting m, patch_ints levels) {
    const signed_block *unpacked = m.weights->signed_levels;
    prefetch_block(m, 0);
    FOR_EACH_INPUT (m.at) {
        const ints sums = pair_sums(m, input, 0, TAKT_WHOLE_BLOCK);
        FOR_EACH_SLICE (m.at)
            levels[input][slice] = signed_dots_start(m.lone ? NULL : &unpacked[slice], sums);
    }
    TAKT_UNROLL
    for (size_t quad = 0; quad < TAKT_BLOCK_QUADS; quad++) {
        FOR_EACH_SLICE (m.at) {
            FOR_EACH_INPUT (m.at) {
                const ints four = input_quad(m, input, 0, quad);
                ints sum = levels[input][slice];
                sum = m.lone ? signed_dots_add(sum, tile_codes(m, slice, 0, quad), four)
                             : signed_block_add(sum, &unpacked[slice], quad, four);
                TAKT_PIN_TO_REGISTER(sum);
                levels[input][slice] = sum;
            }
        }
    }
}

/* A run is the quads that one `dots` sums: they share a subscale, and their total fits. The sums on
 * the way there may wrap around. */
TAKT_INLINE size_t run_quads(const takt_form *form) {
    const size_t largest_code = form->levels == TAKT_LEVELS_SIGN ? 2 : (1U << form->bits) - 1;
    const size_t largest_level = takt_max((size_t)form->offset, largest_code - (size_t)form->offset);
    size_t quads = takt_min(form->group_columns / TAKT_QUAD_COLUMNS, LONGEST_RUN_QUADS);
    if (form->subscale_bits)
        quads = form->subscale_bits == 8 ? TAKT_BLOCK_QUADS / 2 : TAKT_BLOCK_QUADS;
    return quads * 2 * largest_level * 127 > DOTS_LIMIT ? quads / 2 : quads;
}

TAKT_INLINE size_t run_blocks(const takt_form *form) {
    return takt_divide_up(run_quads(form), TAKT_BLOCK_QUADS);
}

TAKT_INLINE ints start_run(meeting m, size_t input, size_t block, size_t first_quad) {
    if (m.form->offset == 0)
        return ints_splat(0);
    const size_t part = run_quads(m.form) < TAKT_BLOCK_QUADS ? first_quad / 4 : TAKT_WHOLE_BLOCK;
    ints sums = pair_sums(m, input, block, part);
    TAKT_UNROLL
    for (size_t i = 1; i < run_blocks(m.form); i++)
        sums = pairs_add(sums, pair_sums(m, input, block + i, part));
    return dots_start(sums, m.form->offset);
}

TAKT_INLINE void add_quad(meeting m, size_t block, size_t quad, patch_ints dots) {
    ints codes[CODED_SLICES];
    FOR_EACH_SLICE (m.at) {
        codes[slice] = m.lone ? tile_codes(m, slice, block, quad)
                              : m.weights->codes[block * TAKT_BLOCK_QUADS + quad][slice];
    }
    FOR_EACH_INPUT (m.at) {
        const ints four = input_quad(m, input, block, quad);
        FOR_EACH_SLICE (m.at) {
            ints sum = dots_add(dots[input][slice], codes[slice], four);
            TAKT_PIN_TO_REGISTER(sum);
            dots[input][slice] = sum;
        }
    }
}

TAKT_INLINE ints run_total(meeting m, size_t slice, size_t block, size_t first_quad, ints dots) {
    if (m.form->subscale_bits == 8)
        return dots_times(dots, m.weights->subscales[2 * block + first_quad / 4][slice]);
    if (m.form->subscale_bits == 6)
        return dots_times(dots, m.weights->subscales[block][slice]);
    return dots_total(dots);
}

TAKT_INLINE void add_run(meeting m, size_t block, size_t first_quad, patch_ints levels) {
    patch_ints dots;
    FOR_EACH_INPUT (m.at) {
        const ints start = start_run(m, input, block, first_quad);
        FOR_EACH_SLICE (m.at)
            dots[input][slice] = start;
    }
    TAKT_UNROLL
    for (size_t quad = first_quad; quad < first_quad + run_quads(m.form); quad++) {
        if (quad % TAKT_BLOCK_QUADS == 0)
            prefetch_block(m, block + quad / TAKT_BLOCK_QUADS);
        add_quad(m, block + quad / TAKT_BLOCK_QUADS, quad % TAKT_BLOCK_QUADS, dots);
    }
    FOR_EACH_INPUT (m.at) {
        FOR_EACH_SLICE (m.at) {
            const ints total = run_total(m, slice, block, first_quad, dots[input][slice]);
            levels[input][slice] = ints_add(levels[input][slice], total);
        }
    }
}

/* The sums of level * input. */
TAKT_INLINE void sum_levels(meeting m, patch_ints levels) {
    if (has_signed_levels(m.form)) {
        sum_signed_block(m, levels);
        return;
    }
    FOR_EACH_INPUT (m.at) {
        FOR_EACH_SLICE (m.at)
            levels[input][slice] = ints_splat(0);
    }
    TAKT_KEEP_LOOP
    for (size_t block = 0; block < takt_group_blocks(m.form); block += run_blocks(m.form)) {
        TAKT_UNROLL
        for (size_t quad = 0; quad < TAKT_BLOCK_QUADS; quad += run_quads(m.form))
            add_run(m, block, quad, levels);
    }
}

/* The sums of the minimum's share * input, which need only the sums of the inputs. */
TAKT_INLINE void sum_shares(meeting m, patch_ints shares) {
    TAKT_UNROLL
    for (size_t block = 0; block < takt_group_blocks(m.form); block++) {
        FOR_EACH_INPUT (m.at) {
            const ints sums = pair_sums(m, input, block, TAKT_WHOLE_BLOCK);
            FOR_EACH_SLICE (m.at) {
                const ints share = m.form->subscale_bits
                                       ? m.weights->subscales[TAKT_SUBSCALES / 2 + block][slice]
                                       : ints_splat(0x00010001);
                ints sum = ints_dot_pairs(sums, share);
                if (block > 0) {
                    sum = ints_add(sum, shares[input][slice]);
                    TAKT_PIN_TO_REGISTER(sum);
                }
                shares[input][slice] = sum;
            }
        }
    }
}

TAKT_INLINE floats add_scaled(floats sum, ints integers, floats scales, float input_scale) {
    const floats both_scales = floats_multiply(scales, floats_splat(input_scale));
    return floats_fma(floats_of_ints(integers), both_scales, sum);
}

/* For a form that scales rows, `sums` hold the bits of integers until the end. */
TAKT_INLINE void add_integers(meeting m, patch_ints integers, const floats *scales,
                              input_sums *sums) {
    FOR_EACH_INPUT (m.at) {
        const float input_scale = input_block(m, input, 0)->scale;
        FOR_EACH_SLICE (m.at) {
            floats *sum = &sums[input][slice];
            if (m.form->scales_rows)
                *sum = floats_of_bits(ints_add(bits_of_floats(*sum), integers[input][slice]));
            else
                *sum = add_scaled(*sum, integers[input][slice], scales[slice], input_scale);
        }
    }
}

TAKT_INLINE void add_group(meeting m, input_sums *sums) {
    patch_ints integers;
    sum_levels(m, integers);
    add_integers(m, integers, m.weights->scales, sums);
    if (m.form->has_minimum) {
        sum_shares(m, integers);
        add_integers(m, integers, m.weights->minimums, sums);
    }
}

TAKT_INLINE void begin_sums(meeting m, size_t input, input_sums sums) {
    FOR_EACH_SLICE (m.at) {
        sums[slice] =
            m.form->scales_rows ? floats_splat(0) : first_sum(m.product, m.at, input, slice);
    }
}

TAKT_INLINE void store_sums(meeting m, size_t input, const input_sums sums) {
    FOR_EACH_SLICE (m.at) {
        floats sum = sums[slice];
        if (m.form->scales_rows) {
            const float *scales = (const float *)slice_tile(m.product, m.at, slice);
            sum = add_scaled(first_sum(m.product, m.at, input, slice), bits_of_floats(sum),
                             floats_load(scales + slice_row(slice)), m.product->blocks[input].scale);
        }
        floats_store(patch_output(m.product, m.at, input, slice), sum);
    }
}

TAKT_INLINE const takt_input_block *group_blocks(meeting m, size_t input) {
    const size_t block = m.group * takt_group_blocks(m.form);
    return &m.product->blocks[block * m.product->input_stride + input];
}

TAKT_INLINE void multiply_lone_input(const takt_form *form, const takt_product *product,
                                     size_t tile) {
    group_weights weights;
    meeting m = {form, product, {tile, TILE_SLICES, 1}, .lone = true, .weights = &weights};
    input_sums sums;
    begin_sums(m, 0, sums);
    for (; m.group < product->columns / form->group_columns; m.group++) {
        unpack_scales(form, product, m.at, m.group, &weights);
        m.blocks = group_blocks(m, 0);
        add_group(m, &sums);
    }
    store_sums(m, 0, sums);
}

/* A form whose group has several runs keeps two sets of sums in registers. */
TAKT_INLINE size_t patch_inputs(const takt_form *form) {
    if (has_signed_levels(form))
        return SIGNED_INPUTS;
    const bool one_run = run_quads(form) * TAKT_QUAD_COLUMNS == form->group_columns;
    return one_run ? ONE_RUN_INPUTS : MANY_RUN_INPUTS;
}

/* At most BATCH_INPUTS inputs, from `first`. */
TAKT_INLINE void multiply_batch(const takt_form *form, const takt_product *product, patch at,
                                size_t first, size_t count) {
    group_weights weights;
    meeting m = {form, product, at, .weights = &weights};
    input_sums sums[BATCH_INPUTS];
    for (size_t input = 0; input < count; input++)
        begin_sums(m, first + input, sums[input]);

    for (; m.group < product->columns / form->group_columns; m.group++) {
        unpack_scales(form, product, at, m.group, &weights);
        unpack_blocks(form, product, at, m.group, &weights);
        size_t input = 0;
        for (m.at.inputs = patch_inputs(form); input + m.at.inputs <= count; input += m.at.inputs) {
            TAKT_PIN_TO_MEMORY(weights);
            m.blocks = group_blocks(m, first + input);
            add_group(m, &sums[input]);
        }
        TAKT_KEEP_LOOP
        for (m.at.inputs = 1; input < count; input++) {
            TAKT_PIN_TO_MEMORY(weights);
            m.blocks = group_blocks(m, first + input);
            add_group(m, &sums[input]);
        }
    }
    for (size_t input = 0; input < count; input++)
        store_sums(m, first + input, sums[input]);
}

TAKT_INLINE void multiply_several_inputs(const takt_form *form, const takt_product *product,
                                         patch at) {
    for (size_t first = 0; first < product->input_count; first += BATCH_INPUTS)
        multiply_batch(form, product, at, first,
                       takt_min(BATCH_INPUTS, product->input_count - first));
}

TAKT_INLINE void multiply_coded(const takt_form *form, const takt_product *given) {
    /* A copy, which the compiler knows that no store can change. */
    const takt_product product = *given;
    size_t tile = 0;
    if (product.input_count == 1) {
        for (; tile < product.tile_count; tile++)
            multiply_lone_input(form, &product, tile);
        return;
    }
    for (; CODED_TILES > 1 && tile + CODED_TILES <= product.tile_count; tile += CODED_TILES)
        multiply_several_inputs(form, &product, (patch){tile, CODED_SLICES});
    for (; tile < product.tile_count; tile++)
        multiply_several_inputs(form, &product, (patch){tile, TILE_SLICES});
}

#endif
