/* A product is computed in patches: a few slices by a few inputs, whose sums stay in registers.
 * A slice is the rows of a tile that one vector covers. */
#ifndef TAKT_KERNELS_VECTOR_PATCH_H
#define TAKT_KERNELS_VECTOR_PATCH_H

enum { TILE_SLICES = TAKT_TILE_ROWS / LANES, MAX_SLICES = 8, MAX_INPUTS = 8 };

typedef struct patch {
    size_t first_tile;
    size_t slices; /* These two are constants wherever a patch is computed. */
    size_t inputs;
} patch;

/* The first of a slice's rows within its tile. */
TAKT_INLINE size_t slice_row(size_t slice) {
    return slice % TILE_SLICES * LANES;
}

TAKT_INLINE const uint8_t *slice_tile(const takt_product *product, patch at, size_t slice) {
    return product->tiles + (at.first_tile + slice / TILE_SLICES) * product->tile_stride;
}

TAKT_INLINE float *patch_output(const takt_product *product, patch at, size_t input, size_t slice) {
    float *outputs = product->outputs + input * product->output_stride;
    const size_t tile = at.first_tile + slice / TILE_SLICES;
    return outputs + tile * product->output_tile_stride + slice_row(slice);
}

TAKT_INLINE floats first_sum(const takt_product *product, patch at, size_t input, size_t slice) {
    return product->accumulate ? floats_load(patch_output(product, at, input, slice))
                               : floats_splat(0);
}

/* Prefetches what lies `lookahead` beyond some bytes of each of the patch's tiles. */
TAKT_INLINE void prefetch_tiles(const takt_product *product, patch at, size_t offset, size_t size) {
    TAKT_UNROLL
    for (size_t slice = 0; slice < at.slices; slice += TILE_SLICES)
        prefetch(slice_tile(product, at, slice) + offset, product->lookahead, size);
}

/* Each of these is unrolled, so that its counters are constants. */
#define FOR_EACH_SLICE(at)                                                                         \
    TAKT_UNROLL                                                                                    \
    for (size_t slice = 0; slice < (at).slices; slice++)
#define FOR_EACH_INPUT(at)                                                                         \
    TAKT_UNROLL                                                                                    \
    for (size_t input = 0; input < (at).inputs; input++)

#endif
