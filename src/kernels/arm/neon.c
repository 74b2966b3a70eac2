/* Armv8.0, which has no dot product: Cortex-A53 and A72. vector/narrow_dots.h says what each
 * function does. */
#include "kernels/arm/neon_lanes.h"

enum { DIRECT_INPUTS = 2, CODED_TILES = 1 };
enum { ONE_RUN_INPUTS = 3, MANY_RUN_INPUTS = 2, SIGNED_INPUTS = 4 };
enum { DOTS_LIMIT = INT16_MAX, LONGEST_RUN_QUADS = 32 };

/* The multiply widens, and can add as it does. So each of a quad's columns keeps a 16-bit sum of
 * its own until the run ends, which takes half the instructions of adding them in twos at once. */
typedef struct dot_sums {
    int16x8_t first_rows;
    int16x8_t last_rows;
} dot_sums;

TAKT_INLINE dot_sums dots_zero(void) {
    return (dot_sums){vdupq_n_s16(0), vdupq_n_s16(0)};
}

TAKT_INLINE dot_sums dots_start(ints negated_sums, int offset) {
    const ints pairs = pairs_multiply(negated_sums, ints_splat(offset * 0x00010001));
    const int16x8_t columns = vzip1q_s16(as_pairs(pairs), vdupq_n_s16(0));
    return (dot_sums){columns, columns};
}

TAKT_INLINE void dots_add(dot_sums *dots, const ints *codes, size_t count, ints inputs) {
    const int8x16_t quads = as_bytes(inputs);
    TAKT_UNROLL
    for (size_t i = 0; i < count; i++) {
        const int8x16_t rows = as_bytes(codes[i]);
        dots[i].first_rows =
            in_register(vmlal_s8(dots[i].first_rows, vget_low_s8(rows), vget_low_s8(quads)));
        dots[i].last_rows = in_register(vmlal_high_s8(dots[i].last_rows, rows, quads));
    }
}

TAKT_INLINE ints dots_total(dot_sums dots) {
    return vpaddlq_s16(vpaddq_s16(dots.first_rows, dots.last_rows));
}

TAKT_INLINE ints dots_times(dot_sums dots, ints factor) {
    return ints_multiply(dots_total(dots), ints_high_halves(factor));
}

/* Two products fit in 16 bits, since inputs stop at 127. */
TAKT_INLINE ints signed_dots_add(ints sums, ints levels, ints inputs) {
    const int8x16_t rows = as_bytes(levels);
    const int8x16_t quads = as_bytes(inputs);
    const int16x8_t first_rows = vmull_s8(vget_low_s8(rows), vget_low_s8(quads));
    return vpadalq_s16(sums, vpaddq_s16(first_rows, vmull_high_s8(rows, quads)));
}

#include "kernels/arm/signed_levels.h"

#include "kernels/vector/kernels.h"

const takt_kernels takt_kernels_neon = TAKT_KERNELS_TABLE("neon");
