/* For CPUs that multiply two inputs by two rows, over two quads, in one instruction. Its four sums
 * are a square: the first input's for both rows, then the second's. Integer sums are exact in any
 * order, so the result is that of the dot products. */
#ifndef TAKT_KERNELS_VECTOR_MATRIX_DOTS_H
#define TAKT_KERNELS_VECTOR_MATRIX_DOTS_H

TAKT_INLINE void pair_two_quads(ints *first, ints *second) {
    const ints first_rows = ints_interleave_first(*first, *second);
    *second = ints_interleave_last(*first, *second);
    *first = first_rows;
}

/* Makes each two quads of a slice into one vector for its first two rows, and one for its last. */
TAKT_INLINE void pair_quads(const takt_form *form, patch at, group_codes *unpacked) {
    TAKT_KEEP_LOOP
    for (size_t quad = 0; quad < form->group_columns / TAKT_QUAD_COLUMNS; quad += 2) {
        FOR_EACH_SLICE (at) {
            ints *levels = unpacked->signed_levels[slice].levels;
            if (has_signed_levels(form))
                pair_two_quads(&levels[quad], &levels[quad + 1]);
            else
                pair_two_quads(&unpacked->codes[quad][slice], &unpacked->codes[quad + 1][slice]);
        }
    }
}

TAKT_INLINE ints paired_rows(meeting m, size_t slice, size_t block, size_t quad) {
    return has_signed_levels(m.form) ? m.unpacked->signed_levels[slice].levels[quad]
                                     : m.unpacked->codes[block * TAKT_BLOCK_QUADS + quad][slice];
}

/* An odd last input is paired with itself. */
TAKT_INLINE size_t partner(meeting m, size_t input) {
    return takt_min(input + 1, m.at.inputs - 1);
}

#define FOR_EACH_FIRST_INPUT(at)                                                                   \
    TAKT_UNROLL                                                                                    \
    for (size_t input = 0; input < (at).inputs; input += 2)

/* Adds `count` quads of one block, from `first`, once pair_quads() has arranged them. */
TAKT_INLINE void add_paired_quads(meeting m, size_t block, size_t first, size_t count,
                                  patch_ints sums) {
    ints squares[MAX_INPUTS][CODED_SLICES];
    FOR_EACH_FIRST_INPUT (m.at) {
        FOR_EACH_SLICE (m.at) {
            const ints other = sums[partner(m, input)][slice];
            squares[input][slice] = ints_join_first(sums[input][slice], other);
            squares[input + 1][slice] = ints_join_last(sums[input][slice], other);
        }
    }
    TAKT_UNROLL
    for (size_t quad = first; quad < first + count; quad += 2) {
        const size_t column = quad * TAKT_QUAD_COLUMNS;
        FOR_EACH_FIRST_INPUT (m.at) {
            const ints inputs =
                load_two_inputs(&input_block(m, input, block)->codes[column],
                                &input_block(m, partner(m, input), block)->codes[column]);
            FOR_EACH_SLICE (m.at) {
                squares[input][slice] = in_register(matrix_dots_add(
                    squares[input][slice], inputs, paired_rows(m, slice, block, quad)));
                squares[input + 1][slice] = in_register(matrix_dots_add(
                    squares[input + 1][slice], inputs, paired_rows(m, slice, block, quad + 1)));
            }
        }
    }
    FOR_EACH_FIRST_INPUT (m.at) {
        FOR_EACH_SLICE (m.at) {
            const ints last_rows = squares[input + 1][slice];
            sums[partner(m, input)][slice] = ints_join_last(squares[input][slice], last_rows);
            sums[input][slice] = ints_join_first(squares[input][slice], last_rows);
        }
    }
}

#endif
