/* Dot products for CPUs whose byte multiply gives 16-bit sums. A lane of `dots` is a pair of them:
 * one for each quad's first two columns, and one for its last two. */
#ifndef TAKT_KERNELS_VECTOR_NARROW_DOTS_H
#define TAKT_KERNELS_VECTOR_NARROW_DOTS_H

enum { DOTS_LIMIT = INT16_MAX, LONGEST_RUN_QUADS = 32 };

typedef ints dot_sums;

TAKT_INLINE ints dots_zero(void) {
    return ints_splat(0);
}

/* What cancels the codes' offset. */
TAKT_INLINE ints dots_start(ints negated_sums, int offset) {
    return pairs_multiply(negated_sums, ints_splat(offset * 0x00010001));
}

/* To each of `count` vectors, adds the products of each lane's four unsigned codes and the four
 * signed inputs. The multiplies come first: in turn with the additions they run 7% slower on Zen.
 */
TAKT_INLINE void dots_add(ints *dots, const ints *codes, size_t count, ints inputs) {
    ints products[CODED_TILES * TAKT_TILE_ROWS / LANES];
    TAKT_UNROLL
    for (size_t i = 0; i < count; i++)
        products[i] = in_register(bytes_dot_pairs(codes[i], inputs));
    TAKT_UNROLL
    for (size_t i = 0; i < count; i++)
        dots[i] = in_register(pairs_add(dots[i], products[i]));
}

/* The lane's whole sum times `factor`, which is in both halves of the lane. */
TAKT_INLINE ints dots_times(ints dots, ints factor) {
    return ints_dot_pairs(dots, factor);
}

TAKT_INLINE ints dots_total(ints dots) {
    return dots_times(dots, ints_splat(0x00010001));
}

/* Levels of 8 bits would saturate the multiply if they were offset. With their signs moved to the
 * inputs they cannot, since 2 * 128 * 127 fits. The sums are 32 bits wide. */
TAKT_INLINE ints signed_dots_add(ints sums, ints levels, ints inputs) {
    const ints dots = bytes_dot_pairs(bytes_abs(levels), bytes_copy_sign(inputs, levels));
    return ints_add(sums, dots_total(dots));
}

/* The same, made ready for many inputs. Negating an input would take a multiplier's turn, so its
 * bits are only flipped. That makes it one too low, which the block's `shortfall` makes good. */
typedef struct signed_block {
    ints magnitudes[TAKT_BLOCK_QUADS];
    ints flips[TAKT_BLOCK_QUADS];
    ints shortfall;
} signed_block;

/* Call it for each quad, in order. */
TAKT_INLINE void signed_block_put(signed_block *block, size_t quad, ints levels) {
    const ints magnitudes = bytes_abs(levels);
    const ints flips = bytes_greater(ints_splat(0), levels);
    block->magnitudes[quad] = magnitudes;
    block->flips[quad] = flips;
    block->shortfall =
        pairs_add(quad == 0 ? ints_splat(0) : block->shortfall, bytes_dot_pairs(magnitudes, flips));
    if (quad == TAKT_BLOCK_QUADS - 1)
        block->shortfall = dots_times(block->shortfall, ints_splat(-1));
}

/* `block` is NULL for a sum of signed_dots_add(). */
TAKT_INLINE ints signed_dots_start(const signed_block *block, ints negated_sums) {
    (void)negated_sums;
    return block ? block->shortfall : ints_splat(0);
}

TAKT_INLINE ints signed_block_add(ints sums, const signed_block *block, size_t quad, ints inputs) {
    const ints flipped = ints_xor(inputs, block->flips[quad]);
    return ints_add(sums, dots_total(bytes_dot_pairs(block->magnitudes[quad], flipped)));
}

#endif
