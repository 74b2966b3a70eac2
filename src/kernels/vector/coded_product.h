/* Quantised inputs times a coded form.
 *
 * A few inputs wait on memory, and take codes straight from the tiles. For many, each group is
 * unpacked once into the first-level cache, and they pass over it a patch at a time. */
#ifndef TAKT_KERNELS_VECTOR_CODED_PRODUCT_H
#define TAKT_KERNELS_VECTOR_CODED_PRODUCT_H

#include "kernels/vector/coded_group.h"

enum { BATCH_INPUTS = 64 };

typedef floats stream_sums[TAKT_READ_STREAMS][DIRECT_INPUTS * TILE_SLICES];

TAKT_INLINE meeting tiles_later(meeting m, size_t offset) {
    m.at.first_tile += offset;
    return m;
}

/* With one input, Zen 3 follows the streams best unaided, and Ice Lake a sixth faster with help. */
TAKT_INLINE bool prefetches_for_one_input(void) {
#if defined(__x86_64__)
    return __builtin_cpu_is("intel");
#else
    return false;
#endif
}

TAKT_INLINE void prefetch_turn(meeting m, size_t offset, size_t size) {
    if (m.at.inputs > 1 || prefetches_for_one_input())
        prefetch_tiles(m.product, m.at, offset, size);
}

TAKT_INLINE void take_turns_by_group(meeting m, size_t tiles, stream_sums sums) {
    TAKT_KEEP_LOOP
    for (size_t tile = 0; tile < tiles; tile++) {
        /* One block of one input fits in registers from tile to tile. More would be spilled. */
        if (m.at.inputs * takt_group_blocks(m.form) > 1)
            TAKT_FORGET_LOADS();
        group_scales scales;
        meeting own = tiles_later(m, tile);
        own.scales = &scales;
        const size_t offset = takt_group_offset(m.form, m.group);
        prefetch_turn(own, offset, group_bytes(m.form));
        unpack_scales(m.form, m.product, own.at, m.group, &scales);
        add_group(own, sums[tile]);
    }
}

/* For groups so long that the prefetcher would lose the other streams meanwhile. */
TAKT_INLINE void take_turns_by_block(meeting m, size_t tiles, stream_sums sums) {
    group_scales scales[TAKT_READ_STREAMS];
    patch_ints levels[TAKT_READ_STREAMS];
    TAKT_KEEP_LOOP
    for (size_t tile = 0; tile < tiles; tile++) {
        prefetch_turn(tiles_later(m, tile), takt_group_offset(m.form, m.group),
                      takt_codes_offset(m.form));
        unpack_scales(m.form, m.product, tiles_later(m, tile).at, m.group, &scales[tile]);
        clear_sums(m, levels[tile]);
    }
    for (size_t block = 0; block < takt_group_blocks(m.form); block++) {
        TAKT_KEEP_LOOP
        for (size_t tile = 0; tile < tiles; tile++) {
            TAKT_FORGET_LOADS();
            m.scales = &scales[tile];
            prefetch_turn(tiles_later(m, tile), block_offset(m.form, m.group, block),
                          takt_block_bytes(m.form));
            add_blocks(tiles_later(m, tile), block, 1, levels[tile]);
        }
    }
    TAKT_KEEP_LOOP
    for (size_t tile = 0; tile < tiles; tile++) {
        m.scales = &scales[tile];
        finish_group(m, levels[tile], sums[tile]);
    }
}

/* The tiles take turns, so that memory serves them as separate streams. */
TAKT_INLINE void multiply_directly(const takt_form *form, const takt_product *product,
                                   size_t first_tile, size_t first_input, size_t inputs) {
    const size_t tiles = takt_min(TAKT_READ_STREAMS, product->tile_count - first_tile);
    meeting m = {form, product, {first_tile, TILE_SLICES, inputs}, .direct = true};
    stream_sums sums;
    for (size_t tile = 0; tile < tiles; tile++)
        begin_sums(tiles_later(m, tile), first_input, inputs, sums[tile]);
    for (; m.group < product->columns / form->group_columns; m.group++) {
        m.blocks = group_blocks(m, first_input);
        if (form->subscale_bits)
            take_turns_by_block(m, tiles, sums);
        else
            take_turns_by_group(m, tiles, sums);
    }
    for (size_t tile = 0; tile < tiles; tile++)
        store_sums(tiles_later(m, tile), first_input, inputs, sums[tile]);
}

TAKT_INLINE void multiply_few_inputs(const takt_form *form, const takt_product *product,
                                     size_t tile) {
    for (size_t first = 0; first < product->input_count; first += DIRECT_INPUTS) {
        const size_t count = takt_min(DIRECT_INPUTS, product->input_count - first);
        TAKT_UNROLL
        for (size_t inputs = 1; inputs <= DIRECT_INPUTS; inputs++)
            if (count == inputs)
                multiply_directly(form, product, tile, first, inputs);
    }
}

/* A form whose group has several runs keeps two sets of sums in registers. */
TAKT_INLINE size_t patch_inputs(const takt_form *form) {
    if (has_signed_levels(form))
        return SIGNED_INPUTS;
    const meeting unpacked = {form, .direct = false};
    const bool one_run = run_quads(unpacked) * TAKT_QUAD_COLUMNS == form->group_columns;
    return one_run ? ONE_RUN_INPUTS : MANY_RUN_INPUTS;
}

/* The most inputs for which unpacking in every pass costs less than unpacking into memory. */
TAKT_INLINE size_t most_direct_inputs(const takt_form *form) {
    /* A patch of several tiles loads each input once for them all, so a full one always wins. */
    if (CODED_TILES > 1)
        return takt_max(DIRECT_INPUTS, patch_inputs(form) - 1);
    const bool is_cheap = 8 % form->bits == 0 && !form->has_minimum;
    return is_cheap ? 4 * DIRECT_INPUTS : DIRECT_INPUTS;
}

/* At most BATCH_INPUTS inputs, from `first`. */
TAKT_INLINE void multiply_batch(const takt_form *form, const takt_product *product, patch at,
                                size_t first, size_t count) {
    group_scales scales;
    group_codes codes;
    meeting m = {form, product, at, .scales = &scales, .unpacked = &codes};
    floats sums[BATCH_INPUTS * CODED_SLICES];
    begin_sums(m, first, count, sums);

    for (; m.group < product->columns / form->group_columns; m.group++) {
        unpack_scales(form, product, at, m.group, &scales);
        unpack_blocks(form, product, at, m.group, &codes);
#if defined(TAKT_MATRIX_DOTS)
        pair_quads(form, at, &codes);
#endif
        size_t input = 0;
        for (m.at.inputs = patch_inputs(form); input + m.at.inputs <= count; input += m.at.inputs) {
            TAKT_PIN_TO_MEMORY(scales);
            TAKT_PIN_TO_MEMORY(codes);
            m.blocks = group_blocks(m, first + input);
            m.prefetches = has_long_groups(form) && input == 0;
            add_group(m, &sums[input * m.at.slices]);
        }
        m.prefetches = false;
        TAKT_KEEP_LOOP
        for (m.at.inputs = 1; input < count; input++) {
            TAKT_PIN_TO_MEMORY(scales);
            TAKT_PIN_TO_MEMORY(codes);
            m.blocks = group_blocks(m, first + input);
            add_group(m, &sums[input * m.at.slices]);
        }
    }
    store_sums(m, first, count, sums);
}

TAKT_INLINE void multiply_many_inputs(const takt_form *form, const takt_product *product,
                                      patch at) {
    for (size_t first = 0; first < product->input_count; first += BATCH_INPUTS)
        multiply_batch(form, product, at, first,
                       takt_min(BATCH_INPUTS, product->input_count - first));
}

TAKT_INLINE void multiply_coded(const takt_form *form, const takt_product *given) {
    /* A copy, which the compiler knows that no store can change. */
    const takt_product product = *given;
    size_t tile = 0;
    if (product.input_count <= most_direct_inputs(form)) {
        for (; tile < product.tile_count; tile += TAKT_READ_STREAMS)
            multiply_few_inputs(form, &product, tile);
        return;
    }
    for (; CODED_TILES > 1 && tile + CODED_TILES <= product.tile_count; tile += CODED_TILES)
        multiply_many_inputs(form, &product, (patch){tile, CODED_SLICES});
    for (; tile < product.tile_count; tile++)
        multiply_many_inputs(form, &product, (patch){tile, TILE_SLICES});
}

#endif
