/* What the CPUs with SDOT share. */
#ifndef TAKT_KERNELS_ARM_DOT_PRODUCT_H
#define TAKT_KERNELS_ARM_DOT_PRODUCT_H

#include "kernels/arm/neon_lanes.h"

enum { DIRECT_INPUTS = 4, CODED_TILES = 1 };
enum { ONE_RUN_INPUTS = 4, MANY_RUN_INPUTS = 4, SIGNED_INPUTS = 4 };

TAKT_INLINE ints signed_dots_add(ints sums, ints levels, ints inputs) {
    return vdotq_s32(sums, as_bytes(levels), as_bytes(inputs));
}

/* Unsigned codes have at most 6 bits, so they are the same as signed bytes. */
#define bytes_dot_quads signed_dots_add

#include "kernels/arm/signed_levels.h"
#include "kernels/vector/wide_dots.h"

#endif
